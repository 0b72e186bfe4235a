"""The schema's formulas, on a backend with or without a language."""

import math
import os

import pytest
import torch
import torch_acme  # noqa: F401
from torch.testing import assert_close

ops = torch.ops.acme
torch.acme.fallback("error")


def on_device(values, dtype=None, grad=False):
    return torch.tensor(values, dtype=dtype, device="acme", requires_grad=grad)


@pytest.mark.parametrize(("dtype", "scale"), [(torch.float32, 2.0), (torch.float16, 1e5)])
def test_the_formula_serves_the_call(dtype, scale):
    x = torch.linspace(-3, 3, 300_000).to(dtype)
    there = x.acme()
    before = torch.acme.device_kernel_counts().get("acme::scaled_tanh", 0)
    result = ops.scaled_tanh(there, scale)
    launches = torch.acme.device_kernel_counts().get("acme::scaled_tanh", 0) - before
    assert launches == bool(os.environ["LANGUAGE_OF_KERNELS"])
    assert_close(result.cpu(), (scale * x.float().tanh()).to(dtype))


@pytest.mark.parametrize(
    ("call", "dtype", "expected"),
    [
        (lambda: ops.scaled_tanh(on_device([0])), torch.float32, [0]),
        (lambda: ops.scaled_tanh(on_device([0], torch.bfloat16)), torch.bfloat16, [0]),
        (lambda: ops.shifted(on_device([100], torch.int8), 25, 2), torch.int8, [-106]),
        (lambda: ops.shifted(on_device([1]), 0.25, 2, True), torch.float32, [0.5]),
        (lambda: ops.shifted(on_device([True]), True, 3), torch.int64, [4]),
        (
            lambda: ops.affine(on_device([True]), on_device([True]), on_device([True])),
            torch.bool,
            [True],
        ),
        (lambda: ops.affine(on_device([[2], [3]]), on_device([1.5])), torch.float32, [[3], [4.5]]),
        (lambda: ops.capped(on_device([1, 9]), 5), torch.int64, [1, 5]),
        (lambda: ops.capped(on_device([1.0, 9.0])), torch.float32, [1, 9]),
        (lambda: ops.capped(on_device([1, 9]), None, on_device([4])), torch.int64, [4, 9]),
        (lambda: ops.curve(on_device([2]), '*/ " cube'), torch.int64, [8]),
        (lambda: ops.curve(on_device([2.0]), "other"), torch.float32, [2]),
        (lambda: ops.parts(on_device([-1, 1]))[1], torch.bool, [False, True]),
        (lambda: ops.dropped(on_device([1.0, 1.0]), on_device([0, 7]), 0.5), torch.float32, [0, 2]),
        (lambda: ops.dropped(on_device([1.0]), on_device([True]), 1.0), torch.float32, [math.inf]),
        (lambda: ops.either(on_device([True, False]), 7), torch.int64, [7, 0]),
        (lambda: ops.either(on_device([True, False]), 0.5), torch.float32, [0.5, 0]),
        (lambda: ops.finite(on_device([-math.inf], torch.half)), torch.half, [-65504]),
        (lambda: ops.finite(on_device([255], torch.uint8)), torch.uint8, [255]),
        (lambda: ops.safe_quotient(on_device([7, -7]), on_device([0, 2])), torch.int64, [1, -4]),
    ],
)
def test_values_and_dtypes_are_also_those_of_the_fake_kernel(call, dtype, expected):
    result = call()
    assert (result.dtype, result.tolist()) == (dtype, expected)
    with torch._subclasses.FakeTensorMode():
        fake = call()
    assert (fake.dtype, fake.shape) == (dtype, result.shape)


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16, torch.float, torch.double])
def test_the_limits_are_those_of_the_stored_dtype(dtype):
    x = on_device([math.inf, 1], dtype, grad=True)
    ops.finite(x).sum().backward()
    assert ops.finite(x).tolist() == [torch.finfo(dtype).max, 1]
    assert x.grad.tolist() == [0, 1]


def test_a_tensor_of_no_dimensions_keeps_its_precision_and_the_limits_stay():
    result = ops.saturated(on_device([0.5, 1], torch.float16), on_device(65536.0))
    assert result.tolist() == [32768, 65504]


def test_only_a_division_that_is_reached_raises():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        ops.safe_quotient(on_device([1]), on_device([0])).cpu()
    assert ops.safe_quotient(on_device([1]), on_device([1])).item() == 1


@pytest.mark.parametrize(
    ("dtype", "factor"), [(torch.half, 2), (torch.double, 3), (torch.bfloat16, 4), (torch.float, 4)]
)
def test_each_dtype_has_its_own_case_and_gradient(dtype, factor):
    x = on_device([1], dtype, grad=True)
    ops.by_precision(x).backward()
    assert (ops.by_precision(x).item(), x.grad.item()) == (factor, factor)


def test_a_branch_that_is_not_taken_gives_no_nan_at_any_order():
    x = on_device([-1.0, 0.0, 4.0], grad=True)
    (first,) = torch.autograd.grad(ops.safe_log(x).sum(), x, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), x)
    _, tangent = torch.func.jvp(ops.safe_log, (x.detach(),), (torch.ones_like(x),))
    assert first.tolist() == tangent.tolist() == [0, 0, 0.25]
    assert second.tolist() == [0, 0, -1 / 16]
    x = on_device([-1.0, 4.0], grad=True)
    assert torch.autograd.grad(ops.safe_root(x).sum(), x)[0].tolist() == [0, 0.5]


def test_gradients_broadcast_and_take_operands_of_any_dtype():
    x = on_device([[1], [2]], torch.half, grad=True)
    bias = on_device([0, 0, 0], torch.double, grad=True)
    ops.affine(x, on_device([200, 100, 1], torch.uint8), bias).sum().backward()
    assert (x.grad.tolist(), bias.grad.tolist()) == ([[301], [301]], [2, 2, 2])
    weight = torch.tensor(3.0, requires_grad=True)
    ops.affine(x, weight).sum().backward()
    assert weight.grad.item() == 3


def test_a_gradient_is_computed_in_float32_for_the_half_types():
    x = on_device([300], torch.half, grad=True)
    ops.curve(x, '*/ " cube').backward(on_device([2**-10], torch.half))
    assert_close(x.grad.cpu(), torch.tensor([3 * 300**2 / 1024]).half())


def test_stated_derivatives_win():
    x = on_device([0.5], grad=True)
    ops.straight_through(x).backward()
    assert x.grad.item() == 1


def test_a_complex_call_of_the_expr_gets_no_real_gradient():
    result = ops.with_expr(on_device([2j], grad=True))
    assert result.item() == -4
    with pytest.raises(NotImplementedError, match="no gradient for complex"):
        result.backward(torch.ones_like(result))


def test_it_compiles_with_its_gradient():
    x = on_device([-1.0, 0.0, 4.0], grad=True)
    compiled = torch.compile(
        lambda x: ops.safe_log(x) + ops.parts(x)[0], backend="aot_eager", fullgraph=True
    )
    compiled(x).sum().backward()
    assert_close(x.grad.cpu(), x.detach().cpu().cos() + torch.tensor([0, 0, 0.25]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.nn.functional.silu(x.half()),
        lambda x: x.t().add_(x[0, 0].clone(), alpha=2),
        lambda x: torch.add(x.abs().byte(), x.abs().byte(), alpha=-2),
        lambda x: torch.add(x > 0, x < -2, alpha=False),
        lambda x: x.char() < 1.5,
        lambda x: x.int().masked_fill(x > 0, x[0, 0]),
    ],
)
def test_an_aten_operator_matches_the_cpu(function):
    x = torch.linspace(-4, 4, 12).view(3, 4)
    assert_close(function(x.acme()).cpu(), function(x))


def test_an_imaginary_part_is_not_dropped():
    with pytest.raises(RuntimeError, match="cannot be converted"):
        on_device([1.0]).masked_fill(on_device([True]), on_device(1j))
