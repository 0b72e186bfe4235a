"""What the runtime does for every kernel: the three forms, promotion, strides and overlap."""

import itertools

import pytest
import torch
from torch.testing import assert_close, make_tensor

DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
]
LAYOUTS = {
    "plain": lambda x: x[:2, :3, :4, :5].contiguous(),
    "offset": lambda x: x.flatten()[7:127].view(2, 3, 4, 5),
    "strided": lambda x: x[::2, 1:4, ::2, 1::2],
    "permuted": lambda x: x[:4, :5, :3, :2].contiguous().permute(3, 2, 0, 1),
    "expanded": lambda x: x[:1, :3, :1, :5].expand(2, 3, 4, 5),
    "channels_last": lambda x: x[:2, :3, :4, :5].contiguous(memory_format=torch.channels_last),
    "negated": lambda x: torch._neg_view(x[:2, :3, :4, :5]),
    "empty": lambda x: x[:2, :0, :4, :5],
}


def values(*shape, dtype=torch.float32):
    return make_tensor(shape, dtype=dtype, device="cpu", low=1, high=6)


def cpu_has(function, *operands):
    """The CPU lacks some kernels for complex half types, which leaves nothing to compare with."""
    try:
        function(*operands)
    except NotImplementedError as error:
        assert "ComplexHalf" in str(error) or "BComplex32" in str(error)
        return False
    return True


def same_as_cpu(function, *tensors, strides=True):
    expected = function(*(tensor.clone() for tensor in tensors))
    actual = function(*(tensor.to("npy") for tensor in tensors))
    assert actual.device.type == "npy"
    assert_close(actual.cpu(), expected, equal_nan=True)
    assert not strides or actual.numel() == 0 or actual.stride() == expected.stride()


@pytest.mark.parametrize("function", [torch.add, torch.mul, torch.div, torch.eq])
def test_promotion_of_tensors(function):
    for left, right in itertools.product(DTYPES, DTYPES):
        # Twice, since the second call may take its shape and dtype from a cache.
        for shape in [(5,), (5,), (), (3, 1)]:
            operands = values(5, dtype=left), values(*shape, dtype=right)
            if cpu_has(function, *operands):
                same_as_cpu(function, *operands)


@pytest.mark.parametrize("number", [True, 3, -1, 2.5, 1 + 2j])
@pytest.mark.parametrize("function", [torch.add, torch.mul, torch.div, torch.ne])
def test_promotion_of_numbers(function, number):
    for dtype, shape in itertools.product(DTYPES, [(4,), (4,), ()]):
        operand = values(*shape, dtype=dtype)
        if cpu_has(function, operand, number):
            same_as_cpu(lambda x: function(x, number), operand)


def test_recalled_dtype_follows_the_default_dtype():
    x = torch.ones(3, dtype=torch.int64, device="npy")
    assert (x / x).dtype == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        assert (x / x).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_equals_the_number_it_was_made_from(dtype):
    assert (torch.tensor([0.1], dtype=dtype, device="npy") == 0.1).item()


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    "function",
    [lambda x: x * x, torch.relu, torch.abs, lambda x: x.sum(1), lambda x: x.cumsum(2)],
    ids=["structured", "unstructured", "out_only", "reduction", "scan"],
)
def test_layouts(function, layout):
    same_as_cpu(lambda x: function(layout(x)), values(4, 5, 8, 10))


def test_lazy_conjugates():
    z = values(3, 3, dtype=torch.complex64)
    same_as_cpu(lambda z: z.conj() @ z.mH, z)
    same_as_cpu(lambda z: z.conj().mul_(2j).resolve_conj(), z)
    same_as_cpu(lambda z: torch.mm(z, z, out=torch.empty_like(z).conj()).resolve_conj(), z)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(
    "write",
    [
        lambda x, out: torch.add(x, 1, out=out),
        lambda x, out: torch.abs(x, out=out),
        lambda x, out: torch.mm(x, x, out=out),
        lambda x, out: out.mul_(x),
        lambda x, out: out.fill_(7),
    ],
)
def test_writing_to_a_view_leaves_the_rest(write, dtype):
    def run(x, base):
        write(x, base[1::2, ::3].t())
        return base

    same_as_cpu(run, values(3, 3, dtype=dtype), values(6, 9, dtype=dtype))


def test_out_is_resized_and_cast():
    x = values(4, dtype=torch.int64)
    for function in (lambda x, out: torch.add(x, 2**40, out=out), torch.sin):
        same_as_cpu(lambda x, f=function: f(x, out=x.new_empty(0, dtype=torch.float64)), x)
    big = torch.full((3,), 100, dtype=torch.int8)
    same_as_cpu(lambda x: torch.add(x, x, out=x.new_empty(0, dtype=torch.float32)), big)
    same_as_cpu(lambda x: torch.sum(x, 0, out=x.new_empty((), dtype=torch.int64)), big)


def test_output_may_be_an_input():
    same_as_cpu(lambda x: x.add_(x, alpha=3), values(5))
    same_as_cpu(lambda x, y: torch.addcmul(x, x, y, out=y), values(5), values(5))
    same_as_cpu(lambda x: torch.cumsum(x, 0, out=x), values(5))


BAD_CALLS = {
    "must match the size|should be broadcastable": lambda x: x + x[:2],
    "alpha must not be a floating": lambda x: torch.add(x.long(), x.long()[:1], alpha=0.5),
    "doesn't match the broadcast shape": lambda x: x[:1].clone().add_(x),
    r"output with shape \[4, 1\]": lambda x: x.view(4, 1).clone().logical_and_(x),
    "can't be cast": lambda x: x.long().mul_(x),
    "more than one element": lambda x: x[:1].expand(4).add_(1),
    "single memory location": lambda x: x[1:].add_(x[:-1]),
    "some elements of the input": lambda x: torch.abs(x[:-1], out=x[1:]),
    "same dtype": lambda x: x.view(2, 2) @ x.view(2, 2).double(),
    "cannot be multiplied": lambda x: x.view(1, 4) @ x.view(2, 2),
    "not implemented for|no kernel": lambda x: x & x,
}


@pytest.mark.parametrize("device", ["cpu", "npy"])
@pytest.mark.parametrize("message", BAD_CALLS)
def test_errors_are_pytorchs(message, device):
    with pytest.raises(RuntimeError, match=message):
        BAD_CALLS[message](torch.ones(4, device=device))


@pytest.mark.parametrize("other", ["cpu", "npy:1"])
@pytest.mark.parametrize(
    "function",
    [
        torch.add,
        torch.mm,
        lambda a, b: torch.cat([a, b]),
        lambda a, b: torch.neg(a, out=b),
        lambda a, b: torch.nn.functional.layer_norm(a, (2,), b[0]),
    ],
)
def test_mixed_devices_are_refused(function, other):
    a, b = torch.ones(2, 2, device="npy"), torch.ones(2, 2, device=other)
    for pair in [(a, b), (b, a)]:
        with pytest.raises(RuntimeError, match="same device"):
            function(*pair)


def test_host_scalars_and_indices_are_accepted():
    x = torch.arange(4.0, device="npy:1")
    assert (torch.tensor(2.0) * x).device == x.device
    assert x[torch.tensor([3, 1])].tolist() == [3.0, 1.0]
    with pytest.raises(RuntimeError, match="same device"):
        torch.tensor(2.0).add_(x[0])


@pytest.mark.filterwarnings("ignore:.*(prototype|deprecated)")
@pytest.mark.parametrize(
    "make",
    [
        lambda x: torch.quantize_per_tensor(x.to("npy"), 0.1, 0, torch.qint8),
        lambda x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8).to("npy"),
        lambda x: torch.empty(2, dtype=torch.quint8, device="npy"),
        lambda x: torch.nested.nested_tensor([x, x[:1]], device="npy"),
        lambda x: torch.nested.nested_tensor([x, x[:1]]).to("npy"),
        lambda x: torch.nested.as_nested_tensor(x.to("npy")),
    ],
)
def test_quantized_and_strided_nested_tensors_are_refused_when_they_are_made(make):
    with torch.npy.fallback("allow"), pytest.raises(NotImplementedError, match="supported on npy"):
        make(torch.eye(2))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
@pytest.mark.parametrize("number", [0.1, torch.tensor(0.1)])
def test_comparisons_round_a_number_in_every_form(dtype, name, number):
    tenths = torch.tensor([0.05, 0.1, 0.2], dtype=dtype)
    same_as_cpu(lambda x: getattr(x, f"{name}_")(number), tenths)
    same_as_cpu(lambda x: getattr(torch, name)(x, number, out=torch.empty_like(x)), tenths)


def test_a_refused_layout_that_needs_a_gradient_raises(python):
    finished = python("""
        import torch, torch_npy
        from torch.nested import as_nested_tensor, nested_tensor

        for make in (
            lambda: as_nested_tensor([torch.ones(2, device="npy", requires_grad=True)]),
            lambda: as_nested_tensor(torch.ones(2, 3, device="npy", requires_grad=True)),
            lambda: nested_tensor([torch.ones(2)], requires_grad=True).to("npy"),
        ):
            try:
                make()
            except RuntimeError:
                print("refused")
    """)
    assert finished.stdout.split() == ["refused"] * 3
