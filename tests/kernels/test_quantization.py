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
