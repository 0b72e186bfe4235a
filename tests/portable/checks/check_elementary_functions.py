"""The error of float32's elementary functions, against the CPU's in double precision."""

import math

import pytest
import torch
from parity import on_device

EDGES = torch.tensor([0, 1e-45, 0.5, 1, 2, 3, 2**24 - 1, 2**24 + 2, 3.4e38, math.inf, math.nan])
EDGES = torch.cat([EDGES, -EDGES])
# Argument reduction loses the most digits near multiples of pi / 2. The last number is the float32
# that is nearest to such a multiple.
NEAR_QUARTER_TURNS = torch.cat(
    [torch.arange(1, 20_000).double().mul(math.pi / 2).float(), torch.tensor([16367173 * 2.0**72])]
)
BIT_PATTERNS = torch.arange(-(2**31), 2**31, 8191).int().view(torch.float32)
NUMBERS = torch.cat([BIT_PATTERNS, EDGES, NEAR_QUARTER_TURNS, torch.linspace(-2, 2, 40_001)])

MOST_ULPS = {
    **dict.fromkeys(["exp", "exp2", "expm1", "log", "log1p", "log2", "log10"], 2),
    **dict.fromkeys(["sin", "cos", "tanh", "erf", "atan"], 2),
    **dict.fromkeys(["asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh"], 3),
    "tan": 4,
    "erfc": 6,
}


def assert_within_ulps(function, most, *args):
    actual, exact = on_device(function, *args), function(*(arg.double() for arg in args))
    rounded = exact.float()
    assert torch.equal(actual.isnan(), exact.isnan())
    is_number = ~exact.isnan()
    assert torch.equal(actual[is_number].signbit(), exact[is_number].signbit())
    size = rounded.abs().clamp(max=3e38)
    error = (actual - exact).abs() / (size.nextafter(size + math.inf) - size)
    assert error[is_number & (actual != rounded)].max() <= most


@pytest.mark.parametrize("name", MOST_ULPS)
def test_error_over_all_of_float32(name):
    assert_within_ulps(getattr(torch, name), MOST_ULPS[name], NUMBERS)


def test_error_of_powers_from_underflow_to_overflow():
    torch.manual_seed(0)
    exponents = torch.empty_like(NUMBERS).uniform_(-155, 130) / NUMBERS.abs().log2()
    exponents[::2].round_()
    edges = torch.cartesian_prod(EDGES, EDGES).T
    assert_within_ulps(torch.pow, 3, *torch.cat([torch.stack([NUMBERS, exponents]), edges], 1))


def test_error_of_angles_in_every_quadrant():
    torch.manual_seed(0)
    edges = torch.cartesian_prod(EDGES, EDGES).T
    assert_within_ulps(torch.atan2, 3, *torch.cat([torch.randn(2, 100_000), edges], 1))


def test_hypot_neither_overflows_nor_underflows():
    torch.manual_seed(0)
    edges = torch.cartesian_prod(EDGES, EDGES).T
    sides = torch.stack([NUMBERS, NUMBERS * torch.randn_like(NUMBERS)])
    assert_within_ulps(torch.hypot, 2, *torch.cat([sides, edges], 1))


@pytest.mark.parametrize("largest_quotient", [10, 1e7, 1e12])
def test_fmod_is_exact_about_the_multiples_of_the_divisor(largest_quotient):
    torch.manual_seed(0)
    y = torch.randn(20_000)
    x = y * torch.empty_like(y).uniform_(-largest_quotient, largest_quotient).round()
    x = torch.stack([x, x.nextafter(2 * x), x.nextafter(0 * x)])
    assert torch.equal(on_device(torch.fmod, x, y), torch.fmod(x, y))


def test_whole_logarithms_and_powers_are_exact():
    whole = torch.arange(-149.0, 128)
    assert torch.equal(on_device(torch.log2, whole.double().exp2().float()), whole)
    assert torch.equal(on_device(torch.exp2, whole), whole.double().exp2().float())
    whole = torch.arange(11.0)
    assert torch.equal(on_device(torch.log10, (10 ** whole.double()).float()), whole)
    pairs = torch.cartesian_prod(torch.arange(-15.0, 16), torch.arange(7.0)).T
    assert torch.equal(on_device(torch.pow, *pairs), torch.pow(*pairs.long()).float())
