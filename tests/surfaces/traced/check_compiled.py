"""The schema's operators, eager and compiled. COMPILE_BACKEND names the way to compile."""

import os

import pytest
import torch
import torch_acme  # noqa: F401
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

ops = torch.ops.acme
BACKEND = os.environ["COMPILE_BACKEND"]


def compiled(function, fullgraph=True, **options):
    torch.compiler.reset()
    return torch.compile(function, backend=BACKEND, fullgraph=fullgraph, **options)


def matrix():
    return torch.arange(6.0, device="acme").view(2, 3)


def assert_gives(function, reference, **options):
    expected = reference(matrix().cpu())
    for way in (function, compiled(function, **options)):
        assert_close(way(matrix()), expected, check_device=False)


def test_each_spelling_of_a_write():
    def function(x):
        a, b, c, d = (x * 1 for _ in range(4))
        ops.double_into(out=a, x=x)
        ops.bump(b[:1], b[1:])
        ops.bump(b, None)
        ops.add_to_all([c], [d], x)
        return a, b, c, ops.negate_into(c, out=d)

    assert_gives(function, lambda x: (2 * x, x + torch.tensor([[2], [11]]), 2 * x, -2 * x))


def test_an_expression_that_writes_serves_every_size():
    def function(x):
        ops.add_length(x, len(x))
        return x * 1

    optimized = compiled(function, dynamic=True)
    assert optimized(torch.zeros(2, device="acme")).tolist() == [2, 2]
    with torch.compiler.set_stance("fail_on_recompile"):
        assert optimized(torch.zeros(3, device="acme")).tolist() == [3, 3, 3]
    assert function(torch.zeros(2)).tolist() == [2, 2]


def test_an_operator_with_no_policy_keeps_its_dtypes_under_autocast():
    with torch.autocast("acme", torch.bfloat16):
        assert_gives(lambda x: ops.gram(x), lambda x: x @ x.T)


def test_a_tensor_that_is_passed_twice_is_one_in_the_kernel():
    def function(x):
        a, b = x * 1, x * 1
        ops.bump(a, a[...])
        ops.add_to_all([b], [b], b)
        return a, b

    assert_gives(function, lambda x: (x + 11, 4 * x))


def test_writes_that_partly_overlap_run_outside_the_graph():
    def function(x):
        ops.bump(x[:, :2], x[:, 1:])
        return x * 1

    assert_gives(function, lambda x: x + torch.tensor([1, 11, 10]), fullgraph=False)


def test_writes_to_equal_tensors_and_to_interleaved_ones_stay_apart():
    def function(x):
        first, second, both = x + 0, x + 0, x + 0
        ops.bump(first, second)
        ops.bump(both[:, :1], both[:, 1:])
        return first, second, both

    assert_gives(function, lambda x: (x + 1, x + 10, x + torch.tensor([1, 10, 10])), dynamic=True)


def test_a_pointwise_result_has_its_kernel_s_dtype():
    def using(halve, above_two, split):
        return lambda x: (
            halve(x.int()),
            halve(x.int()).int(),
            above_two(x).float(),
            [each.float() for each in split(x.t())],
        )

    reference = using(lambda x: x / 2, lambda x: x > 2, torch.frexp)
    assert_gives(using(ops.halve, ops.above_two, ops.split_float), reference, dynamic=True)
    assert ops.halve(torch.ones(2, dtype=torch.int32, device="meta")).dtype == torch.float32


def test_pointwise_over_a_list():
    assert_gives(lambda x: ops.total([x[0], x]), lambda x: x[0] + x)


def test_what_no_rule_describes_runs_outside_the_graph():
    def function(x):
        return ops.each_doubled([x, x[0, :2]]), x + ops.count(x)

    assert_gives(function, lambda x: ([2 * x, 2 * x[0, :2]], x + 6), fullgraph=False)


def test_sizes_and_strides_that_only_the_kernel_knows():
    def function(x):
        return ops.above_one(x) * 2, ops.by_columns(x).reshape(-1), ops.ones(None, 2)

    assert_gives(function, lambda x: (x[x > 1] * 2, x.reshape(-1), torch.ones(2)))
    assert ops.ones(None, 2, torch.device("acme:1")).device.index == 1


@pytest.mark.parametrize(
    ("call", "eager", "message"),
    [
        (lambda x: ops.wrong_dtype(x.int()).int()[0], [0, 0, 1], "float32 .* traced .*int32"),
        (lambda x: ops.wrong_shape(x.view(1, 6))[0], [0, 1, 2], r"\[1, 3\].* traced .*\[1, 6\]"),
        (lambda x: ops.root(-x[1, 1]), 2j, "complex64 .* traced .*float32"),
    ],
)
def test_a_result_that_is_not_as_traced_is_an_error(call, eager, message):
    assert call(matrix()).tolist() == eager
    with pytest.raises(RuntimeError, match=f"acme::.* gave .*{message}"):
        compiled(call)(matrix())


def test_a_view_of_one_element():
    def function(x):
        x = x * 1
        ops.second(x[1]).add_(10)
        return x, ops.rows(x[0])

    assert_gives(function, lambda x: (x + 10 * (x == 4), list(x[0])))


def test_a_view_of_a_lazily_conjugated_or_negated_tensor():
    z = (matrix() * 1j)[:, ::2]
    assert ops.second(z.conj()).tolist() == [-3j, -5j]
    assert ops.second(z.conj().imag).tolist() == [-3, -5]
    ops.second(z.conj()).fill_(1j)
    assert z[1].tolist() == [-1j, -1j]


def test_a_view_with_a_second_tensor():
    assert_gives(lambda x: ops.cut_like(x[1], x), lambda x: x[1, :2])
    assert_gives(lambda x: ops.cut_at(x, x[0, 1]), lambda x: x[1:], fullgraph=False)
    base = torch.zeros(3, device="acme")
    assert ops.cut_like(base, base[:2]).add_(1)._base is base
    assert base.tolist() == [1, 1, 0]


RANDOM = [
    ops.by_expr,
    ops.by_kernel,
    ops.by_argument,
    ops.by_dispatch,
    ops.by_another,
    lambda x: ops.by_write_(x * 1),
]


def test_equal_calls_of_a_random_operator_draw_anew():
    x = torch.ones(8, device="acme", requires_grad=True)
    differences = compiled(lambda x: torch.stack([draw(x) - draw(x) for draw in RANDOM]))(x)
    assert differences.ne(0).all()


@pytest.mark.parametrize("is_checkpointed", [True, False])
def test_backward_sees_the_draws_of_forward(is_checkpointed):
    def layer(x):
        return sum(draw(x) ** 2 for draw in RANDOM) + torch.dropout(x, 0.5, True) ** 2

    def function(x):
        return checkpoint(layer, x, use_reentrant=False) if is_checkpointed else layer(x)

    x = torch.ones(8, device="acme:1", requires_grad=True)
    optimized = compiled(function)
    result = optimized(x)
    result.sum().backward()
    assert_close(x.grad, 2 * result.detach())
    assert optimized(x).ne(result).all()


def test_no_budget_for_activations_makes_backward_draw_anew():
    x = torch.ones(8, device="acme", requires_grad=True)
    with torch._functorch.config.patch(activation_memory_budget=0.0):
        result = compiled(lambda x: ops.by_kernel(x) ** 2)(x)
        if BACKEND == "inductor":
            with pytest.raises(Exception, match="other random numbers"):
                result.sum().backward()
        else:
            assert_close(torch.autograd.grad(result.sum(), x)[0], 2 * result.detach())


def test_tracing_draws_nothing():
    state = torch.acme.get_rng_state()
    ops.by_expr(torch.ones(2, device="meta"))
    assert torch.equal(torch.acme.get_rng_state(), state)


@pytest.mark.parametrize("draw", RANDOM)
def test_vmap_follows_its_randomness(draw):
    x = torch.ones(3, 4, device="acme")
    for function in (draw, lambda row: row * draw(x[0] * (row if draw is RANDOM[-1] else 1))):
        assert len(torch.vmap(function, randomness="different")(x).cpu().unique()) == 12
        same = [torch.vmap(function, randomness="same")(x).cpu() for _ in range(2)]
        assert [len(each.unique()) for each in (*same, torch.cat(same))] == [4, 4, 8]
        with pytest.raises(RuntimeError, match="draws random numbers"):
            torch.vmap(function)(x)


def test_vmap_takes_a_call_that_draws_nothing():
    assert_close(torch.vmap(ops.maybe_dropped)(matrix()), matrix())


def test_metadata_is_the_tensor_s_or_an_error():
    x = torch.zeros(1, 1, device="acme")
    torch.acme.set_metadata(x, bank=3)
    assert compiled(lambda x: ops.plus_bank(x), fullgraph=False)(x).item() == 3
    assert torch.func.grad_and_value(lambda x: ops.plus_bank(x).sum())(x)[1].item() == 3
    with pytest.raises(Exception, match="being traced has no metadata"):
        compiled(lambda x: ops.plus_bank(x))(x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_kernel_for_a_composite_with_formulas_keeps_its_gradient(dtype):
    def function(x, weight, scale, bias):
        normalized = torch.rms_norm(x, (3,), scale, 1e-3) + torch.rms_norm(x, (2, 3), None, 1e-3)
        return torch.nn.functional.linear(normalized, weight, bias)

    def with_gradients(way, device):
        torch.manual_seed(0)
        shapes = (2, 3), (4, 3), (3,), (4,)
        inputs = [torch.randn(each).to(device, dtype).requires_grad_() for each in shapes]
        result = way(*inputs)
        return [each.cpu() for each in (result, *torch.autograd.grad(result.sin().sum(), inputs))]

    expected = with_gradients(function, "cpu")
    bounds = {"atol": 0.1, "rtol": 0.03} if dtype == torch.bfloat16 else {}
    with torch.acme.fallback("error"):
        assert_close(with_gradients(function, "acme"), expected, **bounds)
        if dtype == torch.float32:
            assert_close(with_gradients(compiled(function), "acme"), expected)
        hot = torch.nn.functional.one_hot(torch.tensor([1], device="acme"), 2)
    assert (hot.tolist(), hot.dtype) == ([[0, 1]], torch.int64)
    served = {each.operator for each in torch.acme._served() if each.kind == "kernel"}
    assert served >= {"aten::_fused_rms_norm", "aten::linear", "aten::one_hot"}
