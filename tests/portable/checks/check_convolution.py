"""Convolutions that take several blocks of scratch, or several work items for each plane."""

import pytest
import torch
from parity import assert_matches_cpu, on_device


def whole(*shape):
    """Small integers, whose sums are exact in any order."""
    return torch.randint(-2, 3, shape).float()


def with_gradients(x, weight, bias, stride, padding, dilation, transposed, groups):
    leaves = [each.detach().requires_grad_() for each in (x, weight, bias)]
    extra = [(step - 1) * transposed for step in stride]
    y = torch.convolution(*leaves, stride, padding, dilation, transposed, extra, groups)
    grad = (y.detach().flip(-1) > 0).to(y.dtype)
    return y.detach(), *torch.autograd.grad(y, leaves, grad)


# The shapes of the input and the weight, then the stride, padding, dilation and groups.
CASES = {
    "blocks of samples": ((9, 16, 30, 30), (12, 16, 3, 3), [1, 1], [1, 1], [1, 1], 1),
    "blocks of rows": ((2, 32, 150, 70), (8, 16, 5, 3), [2, 1], [3, 0], [1, 2], 2),
    "blocks in a row": ((2, 4, 20_000), (6, 4, 65), [2], [40], [3], 1),
    "blocks of padding alone": ((1, 64, 40), (2, 64, 33), [1], [1200], [1], 1),
    "volumes": ((2, 6, 20, 21, 22), (4, 3, 3, 4, 5), [1, 2, 1], [1, 0, 2], [2, 1, 1], 2),
    "one tap": ((3, 600, 31, 31), (20, 600, 1, 1), [1, 1], [0, 0], [1, 1], 1),
    "patches": ((2, 3, 35, 35), (10, 3, 8, 8), [8, 8], [0, 0], [1, 1], 1),
    "depthwise": ((2, 5, 90, 101), (5, 1, 3, 5), [1, 1], [1, 2], [1, 1], 5),
    "depthwise, narrow": ((2, 3, 4, 150, 33), (3, 1, 2, 3, 5), [1, 1, 1], [1, 0, 3], [1, 2, 1], 3),
    "depthwise, wide padding": ((2, 3, 9, 8), (3, 1, 2, 3), [1, 1], [3, 4], [1, 1], 3),
    "depthwise, long": ((2, 3, 19_000), (3, 1, 7), [3], [2], [2], 3),
    "two filters a channel": ((2, 5, 20, 21), (10, 1, 3, 3), [2, 2], [1, 1], [1, 1], 5),
}


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_forward_and_backward(case, transposed):
    x_shape, weight_shape, *window, groups = CASES[case]
    x, weight = whole(*x_shape), whole(*weight_shape)
    if transposed:
        x = torch.convolution(x, weight, None, *window, False, [0], groups).sign()
    bias = whole(weight_shape[1] * groups if transposed else len(weight))
    assert_matches_cpu(with_gradients, x, weight, bias, *window, transposed, groups)


def test_channels_last_halves_round_once():
    x_shape, weight_shape, *window, groups = CASES["blocks of samples"]
    x, weight = (whole(*each).abs() for each in (x_shape, weight_shape))
    operands = x.contiguous(memory_format=torch.channels_last), weight, whole(len(weight))
    actual = on_device(with_gradients, *(t.bfloat16() for t in operands), *window, False, groups)
    expected = with_gradients(*operands, *window, False, groups)
    torch.testing.assert_close(actual, [each.bfloat16() for each in expected], rtol=0, atol=0)


def test_a_long_filter_stays_accurate():
    taps = 1_000_000
    actual = on_device(torch.conv1d, torch.ones(1, 1, taps + 2), torch.full((1, 1, taps), 0.1))
    torch.testing.assert_close(actual, torch.full((1, 1, 3), 0.1 * taps), rtol=2e-5, atol=0)


def test_unfold_and_fold_large_planes():
    window = {"kernel_size": (3, 2), "dilation": (1, 2), "padding": (2, 1), "stride": (1, 2)}

    def there_and_back(x):
        columns = torch.nn.functional.unfold(x.mT, **window)
        return columns, torch.nn.functional.fold(columns.mT.contiguous().mT, (90, 130), **window)

    assert_matches_cpu(there_and_back, whole(2, 3, 130, 90))
