import pytest
import torch
from parity import assert_both_refuse, assert_matches_cpu, on_device

# Multiples of half a step, so that there are ties, and values beyond both ends of the grid.
X = torch.arange(-30, 30).reshape(4, 3, 5) / 8
SCALES = torch.tensor([0.25, 0.5, 0.3])


def with_gradients(function, *args):
    count = 3 if "learnable" in function.__name__ else 1
    leaves = [arg.clone().requires_grad_() for arg in args[:count]]
    result = function(*leaves, *args[count:])
    result.backward(args[0].cos())
    return result.detach(), [leaf.grad for leaf in leaves]


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (torch.fake_quantize_per_tensor_affine, (0.25, 1)),
        (torch.fake_quantize_per_tensor_affine, (SCALES[:1], torch.tensor([1]).int())),
        (torch.fake_quantize_per_channel_affine, (SCALES, torch.tensor([1, 0, -2]).int(), 1)),
        (torch.fake_quantize_per_channel_affine, (SCALES, torch.tensor([1.3, 0, -2.5]), 1)),
        (torch._fake_quantize_learnable_per_tensor_affine, (SCALES[:1], torch.tensor([-2.2]))),
        (torch._fake_quantize_learnable_per_tensor_affine, (SCALES[:1], torch.tensor([0.7]))),
        (
            torch._fake_quantize_learnable_per_channel_affine,
            (SCALES, torch.tensor([1.2, 9, -2.6]), 1),
        ),
    ],
)
def test_values_and_gradients(function, args):
    assert_matches_cpu(with_gradients, function, X, *args, -4, 7)


def test_a_zero_point_off_the_grid_is_refused():
    assert_both_refuse("must be between", torch.fake_quantize_per_tensor_affine, X, 0.1, 8, -4, 7)


@pytest.mark.parametrize(
    ("error", "message", "zero_point"),
    [(IndexError, "zero_point, which is empty", []), (RuntimeError, "but got nan", [torch.nan])],
)
def test_a_learned_zero_point_must_be_a_number(error, message, zero_point):
    arguments = (X, SCALES[:1], torch.tensor(zero_point), -4, 7)
    with pytest.raises(error):
        torch._fake_quantize_learnable_per_tensor_affine(*arguments)
    with pytest.raises(error, match=message):
        on_device(torch._fake_quantize_learnable_per_tensor_affine, *arguments)


def observed(batches, *options, observe=1, quantize=1):
    """Each batch as the fused observer rounds it, with its gradient and the observer's state."""
    new = batches.new_tensor
    extremes = ([], []) if options[3] else (torch.inf, -torch.inf)
    state = [*map(new, extremes), new([1.0]), new([0], dtype=torch.int32)]
    switches = [new([value], dtype=torch.int64) for value in (observe, quantize)]
    steps = []
    for batch in batches:
        x = batch.mT.detach().requires_grad_()
        y = torch.fused_moving_avg_obs_fake_quant(x, *switches, *state, 0.3, *options)
        kept = state if quantize else state[:2]
        steps.append([y, torch.autograd.grad(y.sum(), x), [each.clone() for each in kept]])
    return steps


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("levels", [(0, 255), (-128, 127), (0, 15), (-7, 7)])
def test_the_fused_observer_gives_the_cpus_very_bits(levels, symmetric):
    random = torch.Generator().manual_seed(0)
    # Channels of mixed signs, of one sign or all zero, with ranges from below the least scale to
    # wide.
    x = torch.randn(3, 4, 40, 2, 5, generator=random) * torch.logspace(-6, 3, 40)[:, None, None]
    x = torch.cat([x[:, 0], x[:, 1].abs(), -x[:, 2].abs(), 0 * x[:, 3]], 1)
    for batches, *channels in [
        (x, 0, True),
        *((x[:, row], -1, False) for row in range(0, 160, 23)),
    ]:
        arguments = (batches, *levels, *channels, symmetric)
        actual, expected = on_device(observed, *arguments), observed(*arguments)
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("channels", [(0, True), (-1, False)])
@pytest.mark.parametrize("switch", ["observe", "quantize"])
def test_the_fused_observer_with_one_half_switched_off(channels, switch):
    assert_matches_cpu(observed, X, 0, 255, *channels, False, **{switch: 0})


def test_the_fused_observer_with_bad_input():
    assert_both_refuse("ch_axis must be < self.dim", observed, X, 0, 255, 2, True)
    assert_both_refuse("`zero_point` must be between", observed, X * torch.nan, 0, 255, 0, True)
    assert_matches_cpu(lambda x: observed(x, 0, 255, -1, False)[-1][0], X * torch.nan)


@pytest.mark.filterwarnings("ignore:.*(deprecated|reduce_range)")
def test_quantization_aware_training():
    from torch.ao import quantization

    def train(x):
        torch.manual_seed(0)
        layers = [torch.nn.Conv1d(3, 4, 2), torch.nn.ReLU(), torch.nn.Linear(4, 2)]
        model = torch.nn.Sequential(quantization.QuantStub(), *layers)
        model.qconfig = quantization.get_default_qat_qconfig("x86")
        model = quantization.prepare_qat(model).to(x.device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        for _ in range(4):
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()
        return dict(model.state_dict())

    assert_matches_cpu(train, X)
