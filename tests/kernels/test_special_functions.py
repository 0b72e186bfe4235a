"""The float32 special functions that are not SciPy's, against the CPU's in double precision."""

import math

import pytest
import torch
from parity import on_device

MAGNITUDES = torch.cat(
    [
        torch.logspace(-37, 37, 2001),
        torch.linspace(0, 12, 20_001),
        torch.tensor([math.inf, math.nan]),
    ]
)
NUMBERS = torch.cat([MAGNITUDES, -MAGNITUDES])


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (torch.erfc, NUMBERS),
        (torch.erfinv, NUMBERS / 12),
        (torch.special.i1e, NUMBERS),
        (torch.digamma, NUMBERS),
        (lambda x: x.polygamma(1), MAGNITUDES),
        (lambda x: torch.igammac(torch.full_like(x, 0.25), 4 * x), MAGNITUDES),
        (lambda x: torch.logaddexp(x, x.abs()), NUMBERS),
        (lambda x: torch.logaddexp2(x, x.abs()), NUMBERS),
    ],
)
def test_relative_error_over_the_whole_range(function, x):
    for each in x, x[4000]:
        expected = function(each.double()).float()
        actual = on_device(function, each)
        torch.testing.assert_close(actual, expected, rtol=6e-7, atol=1e-37, equal_nan=True)
