import pytest
import torch
from parity import assert_matches_cpu, on_device


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int16, torch.uint8])
@pytest.mark.parametrize("function", [torch.fmod, torch.remainder])
@pytest.mark.parametrize("largest_quotient", [1e1, 1e8, 1e12])
def test_remainders_are_exact(function, dtype, largest_quotient):
    torch.manual_seed(0)
    y = torch.empty(20_000).uniform_(1, 100) * (torch.randint(2, (20_000,)) * 2 - 1)
    # At and around the multiples of y, where a rounded quotient is off by one.
    x = y * torch.empty_like(y).uniform_(-largest_quotient, largest_quotient).round()
    x = torch.stack([x, x.nextafter(2 * x), x.nextafter(0 * x)])
    if not dtype.is_floating_point:
        x, y = x.long(), y.long()
    x, y = x.to(dtype), y.to(dtype)
    actual, expected = on_device(function, x, y), function(x, y)
    assert torch.equal(actual, expected)
    assert torch.equal(actual.signbit(), expected.signbit())


def test_the_lowest_alpha_wraps():
    assert_matches_cpu(torch.sub, torch.arange(4), torch.arange(4), alpha=-(2**63))
