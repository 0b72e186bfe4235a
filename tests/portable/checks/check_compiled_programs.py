"""Plain torch.compile on generated kernels, for each kind of fault that fused loops can have."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from compiling import afresh, assert_eager_bits, assert_follows_cpu, compiled, kernels  # noqa: F401
from parity import DEVICE, module, nothing_staged, on_device
from torch import nn
from torch._higher_order_ops import scan
from torch._inductor.utils import run_and_get_code
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def test_reductions_along_any_dimensions():
    def function(x):
        y = x.transpose(0, 2)[1:] + 1
        results = [
            y.sum(0),
            y.mean((0, 2)),
            y.amax(1, keepdim=True),
            y.min(),
            y.var(2),
            y.std((1, 2)),
        ]
        return torch.cat([each.flatten() for each in (*results, (y / 2).prod(2))])

    assert_follows_cpu(function, torch.randn(3, 17, 301), rtol=1e-4, atol=1e-4)


def test_reductions_of_integers_truths_and_special_values():
    def function(n, x):
        of_integers = n.sum(1), n.sum(0, dtype=torch.int8), n.amin(1), n.prod(1), (n > 99).sum()
        of_floats = x.sum(1), x.amax(1), x.amin(0), x.any(1), (x < 2).all(0), x.isinf().any()
        return *of_integers, *of_floats

    x = torch.ones(4, 40)
    x[0, 3], x[1, 39], x[2, :2], x[3] = torch.nan, torch.inf, -torch.inf, 0
    assert set(assert_eager_bits(function, torch.randint(-128, 128, (4, 40)).char(), x)) == {
        "fused"
    }


def test_a_sum_stays_accurate_at_a_length_that_it_was_not_compiled_for():
    optimized = compiled(lambda x, y: (x.sum(0), y.sum(1)), dynamic=True)
    on_device(optimized, torch.ones(5, 2), torch.ones(2, 5))
    x = torch.full((3_000_000, 2), 0.1)
    with torch.compiler.set_stance("fail_on_recompile"), kernels() as counts:
        sums = on_device(optimized, x, x.t().contiguous())
    assert set(counts) == {"fused"}
    assert_close(torch.cat(sums), x.double().sum(0).float().repeat(2))


def test_a_norm_with_very_long_lines_stays_whole():
    def function(x):
        return F.batch_norm(x, None, None, training=True).log_softmax(0)

    with kernels() as counts:
        assert_follows_cpu(function, torch.randn(70_000, 2), rtol=1e-4, atol=1e-4)
    assert {"native_batch_norm_backward", "_log_softmax"} <= set(counts) and "fused" not in counts


def test_a_large_mean_costs_a_norm_no_digits():
    x = torch.stack([torch.randn(1000) + 1e5, torch.full((1000,), 1000.1)])
    norm, variance = on_device(compiled(lambda x: (F.layer_norm(x, (1000,)), x.var(1))), x)
    assert_close(variance, x.double().var(1).float())
    assert not norm[1].any()


def test_reads_under_a_condition_in_a_short_loop():
    # GCC 12 miscompiles this if it may unroll the inner loop.
    assert_eager_bits(
        lambda x, y: torch.diff(x, 2, 0, append=y), torch.randn(5, 5), torch.randn(2, 5)
    )


def test_integers_that_come_from_truths_or_floats():
    # GCC 12 miscompiles each of these if it can see how the integer was computed.
    def function(table, x):
        return table[(x > 0).long()] * 2, x[:, [1, 0]].sum(1), 1 / x.long().float()

    assert_eager_bits(function, torch.randn(4)[1:], torch.randn(40, 32))


def test_a_repeated_element_is_written_to_each_of_its_places_in_any_thread():
    def function(x):
        return x.exp().repeat_interleave(2) * 2

    with ThreadPoolExecutor() as pool:
        pool.submit(assert_eager_bits, function, torch.randn(4)).result()


def test_a_cache_is_updated_in_place_after_its_earlier_readers():
    def function(cache, totals, places, new):
        before = cache * 2
        cache.index_copy_(0, places, new + 1)
        totals[places] = new
        return before + cache, (totals.cumsum(0) + 1).cumsum(1) * 2

    def run(function, device):
        inputs = (
            torch.arange(12.0).view(4, 3),
            torch.ones(4, 3),
            torch.tensor([2]),
            torch.ones(1, 3),
        )
        inputs = [each.to(device) for each in inputs]
        return [each.cpu() for each in (*function(*inputs), *function(*inputs), *inputs)]

    actual, (code,) = run_and_get_code(run, compiled(function), DEVICE)
    assert_close(actual, run(function, "cpu"))
    assert "aten.index_copy_.default(" in code and "aten.index_put_.default(" in code


def test_a_scatter_stays_apart_from_an_input_that_is_still_needed():
    def function(x, y, z, places):
        x.copy_(x.index_add(0, places, x[:2]))
        new_y, new_z = y.index_fill(0, places, 5), z.index_fill(0, places, 5)
        difference = new_y - y
        y.copy_(new_y)
        z.copy_(new_z)
        return difference, new_z

    inputs = [*(torch.arange(1.0, 5) for _ in range(3)), torch.tensor([1, 2])]
    placed = [each.to(DEVICE) for each in inputs]
    results = compiled(function)(*placed)
    assert_close([*results, *placed], [*function(*inputs), *inputs], check_device=False)
    assert results[1].untyped_storage() is not placed[2].untyped_storage()


def test_the_body_of_a_scan_is_fused_as_any_graph():
    def function(x):
        return scan(lambda total, row: ((total + row).tanh(), total.sum()), x[0] * 0, x)

    x = torch.randn(4, 3)
    with kernels() as counts:
        assert_close(on_device(compiled(function), x), function(x))
    assert "tanh" not in counts


def test_strided_offset_expanded_and_transposed_operands():
    def function(x, y, z):
        return F.pad(x * y, (1, -1, 2, 0), value=3) + z.repeat(1, 70)[:, 1:2], x.t().contiguous()

    x = torch.randn(70, 131, device=DEVICE)
    assert_eager_bits(function, x[:, 1::2], x.t()[3:68].t()[:1].expand(70, 65), torch.randn(72, 1))


def test_results_that_are_views_of_one_tensor_share_its_memory():
    def function(x):
        y = (x + 1).squeeze(-1)
        view = y.squeeze(-1)
        return view, y.chunk(1, -1)[0], view.cumsum(0)

    first, second, _ = compiled(function)(torch.ones(2, 3, device=DEVICE))
    assert first.untyped_storage() is second.untyped_storage()


def test_host_scalars_and_numbers_that_change():
    def function(x, scale, count, rate):
        return (x * scale.sqrt() + count) * rate * x.size(0) ** -0.5 + (x.size(0) > 4)

    optimized = compiled(function, dynamic=True)
    for size, count, rate in [(3, 2, 0.1), (5, 7, 0.3)]:
        inputs = torch.randn(size, device=DEVICE), torch.tensor(size + 0.1).double(), count, rate
        with kernels() as counts:
            actual = optimized(*inputs)
        assert counts == {"fused": 1}
        assert_close(actual, function(*inputs))


def test_the_host_computes_its_own_scalars_even_from_sizes_alone():
    def function(x):
        size = torch.scalar_tensor(x.size(0), dtype=torch.float64)
        return x * ((size + 1e10) - 1e10).sqrt(), x * torch.arange(9).exp()[2], x.std()

    x = torch.randn(5, 5)
    assert_close(on_device(compiled(function, dynamic=True), x), function(x))


def test_a_float64_number_reaches_a_kernel_that_stores_no_float64():
    def function(n, scale):
        return (n.double() * scale * (n.size(0) / 7)).long()

    inputs = torch.arange(5) * 10**9, torch.tensor(0.1, dtype=torch.float64)
    actual = compiled(function, dynamic=True)(inputs[0].to(DEVICE), inputs[1])
    assert torch.equal(actual.cpu(), function(*inputs))


def test_resizing_at_any_size():
    def function(x):
        return F.interpolate(x, [4, 3], mode="bilinear") + F.interpolate(x, [4, 3])

    optimized = compiled(function, dynamic=True)
    assert_follows_cpu(function, torch.randn(1, 2, 7, 3).double(), optimized=optimized)


def test_a_number_that_the_dtype_cannot_hold_is_treated_as_in_eager_mode():
    x = torch.arange(4).byte()
    assert_eager_bits(lambda x: (x + 300, x * -1, x < 256, x + 1), x)
    with pytest.raises(RuntimeError, match="overflow"):
        compiled(lambda x: torch.add(x, x, alpha=300))(x.to(DEVICE))


@pytest.mark.parametrize(
    ("function", "bad", "error"),
    [
        (lambda x, n: x[n] + 1, -5, "index -5 is out of bounds for a dimension of size 4"),
        (lambda x, n: F.embedding(n, x) * 2, -1, "index -1 is out of bounds"),
        (lambda x, n: x.gather(1, n[None]).sum(1), 2**40, f"index {2**40} is out of bounds"),
        (lambda x, n: 7 // n + 1, 0, "ZeroDivisionError"),
    ],
    ids=["index", "embedding", "gather", "division"],
)
def test_a_bad_value_raises(function, bad, error):
    x, optimized = torch.randn(4, 3), compiled(function)
    good = torch.tensor([2, 1])
    assert_close(on_device(optimized, x, good), function(x, good))
    with pytest.raises((IndexError, RuntimeError), match=error):
        on_device(optimized, x, torch.tensor([1, bad]))


def test_an_assertion_on_the_device_is_kept():
    def function(x):
        torch._assert_async((x > 0).all(), "not all positive")
        return F.one_hot(x.long(), 4) * 2

    optimized, x = compiled(function), torch.tensor([1.0, 3.0])
    assert_close(on_device(optimized, x), function(x))
    for bad, error in [(x - 1, "not all positive"), (x + 1, "smaller than num_classes")]:
        with pytest.raises(RuntimeError, match=error):
            on_device(optimized, bad)


def test_a_graph_fuses_in_its_usual_precision_and_calls_operators_for_the_other():
    def function(x, y):
        return (x.exp() / 3 + x.sum()).sqrt(), torch.nextafter(y, y + 1)

    x, y = torch.rand(4).double() // 0.25, torch.rand(4)
    assert set(assert_eager_bits(function, x, y)) == {"fused", "nextafter", "add.Tensor"}


def test_what_no_loop_can_hold_is_left_to_the_operators():
    def function(x, z, empty):
        packed = (x + 1).to(torch.float8_e4m3fn).float()
        return (
            packed * 2,
            z.conj().imag * 3 + x,
            torch.cat([empty + 1, x]),
            (x * 2).view(torch.int32),
        )

    inputs = torch.randn(4), torch.randn(4, dtype=torch.complex64), torch.empty(0)
    with module.staging("allow"):
        placed = [each.to(DEVICE) for each in inputs]
        assert_close(compiled(function)(*placed), function(*placed), rtol=0, atol=0)
    with pytest.raises(NotImplementedError, match="stag"):
        on_device(compiled(lambda z: (z * z).real + 1), inputs[1])


def test_a_kernel_never_takes_more_tensors_than_a_launch_can_pass():
    def function(*xs):
        return torch.cat([sum(xs[first::3]) for first in range(3)]).abs(), sum(xs)

    assert set(assert_eager_bits(function, *torch.randn(64, 3).unbind())) == {"fused"}


def test_a_size_that_depends_on_values_may_be_zero():
    def function(x):
        chosen = x[x > 0] * 2
        return chosen + 1, chosen.sum(), (chosen > 100).any()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        for x in (torch.arange(-2.0, 3), -torch.ones(5)):
            assert_close(on_device(compiled(function), x), function(x))


def test_a_checkpoint_draws_the_same_numbers_again():
    def linear(x):
        return x * torch.randn_like(x) + 1000 * x * (torch.rand_like(x) < 0.5)

    x = torch.ones(20_000, device=DEVICE, requires_grad=True)
    with nothing_staged():
        result = compiled(lambda x: checkpoint(linear, x, use_reentrant=False))(x)
        result.sum().backward()
    assert_close(x.grad, result.detach())
    is_raised = x.grad.cpu() > 500
    normal = x.grad.cpu() - 1000 * is_raised
    assert abs(is_raised.float().mean() - 0.5) < 0.02
    assert abs(normal.mean()) < 0.04 and abs(normal.std() - 1) < 0.04
    assert abs(normal[is_raised].mean()) < 0.05


def test_the_second_device_forward_and_backward():
    x = torch.randn(3, 20, device=f"{DEVICE}:{module.device_count() - 1}", requires_grad=True)
    with kernels() as counts:
        result = compiled(lambda x: (x * x + torch.ones(20, device=x.device)).sum(1))(x)
        result.sum().backward()
    assert counts["fused"] >= 2 and result.device == x.device and module.current_device() == 0
    assert_close((result, x.grad), ((x * x + 1).sum(1), 2 * x))


def test_under_verify_each_operator_runs_by_itself():
    x = torch.randn(5, device=DEVICE)

    def function(x):
        return x.tanh() * x

    assert assert_eager_bits(function, x) == {"fused": 1}
    torch.compiler.reset()
    with module.verify():
        assert assert_eager_bits(function, x) == {"tanh": 1, "mul.Tensor": 1}


def test_a_driver_that_compiles_nothing_new_gets_calls_and_a_warning(monkeypatch):
    launching = __import__(f"torch_{DEVICE}._runtime.compile.inductor.launching", fromlist=["_"])
    monkeypatch.setattr(launching, "_TRIAL", f"{launching._TRIAL}#error no compiler\n")
    launching.can_print.cache_clear()
    try:
        with pytest.warns(UserWarning, match="cannot compile fused kernels"):
            counts = assert_eager_bits(lambda x: x.softmax(0) * 2, torch.randn(5))
    finally:
        launching.can_print.cache_clear()
    assert counts == {"_softmax": 1, "mul.Tensor": 1}


def losses_of(model, inputs, wrap, half=False):
    model = copy.deepcopy(model).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
    forward, update, losses = wrap(model), wrap(optimizer.step), []
    for _ in range(4):
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=half):
            loss = F.cross_entropy(forward(inputs.to(DEVICE)), torch.arange(4, device=DEVICE))
        loss.backward()
        update()
        losses.append(loss.item())
    return torch.tensor(losses), [*model.buffers()]


@pytest.mark.parametrize("half", [False, True], ids=["float32", "autocast"])
def test_a_network_and_its_optimizer_follow_eager_mode(half):
    layers = nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(36, 4))
    inputs = torch.randn(4, 2, 8, 8)
    with kernels() as counts:
        actual = losses_of(model, inputs, torch.compile, half)
    assert not {"native_batch_norm", "addcdiv_", "sqrt"} & set(counts)
    tolerance = 2e-2 if half else 1e-4
    expected = losses_of(model, inputs, lambda each: each, half)
    assert_close(actual, expected, rtol=tolerance, atol=tolerance)
