"""Special functions over each of their methods' ranges, against the CPU's in double precision."""

import pytest
import torch
from parity import on_device
from torch import special

POSITIVE = torch.cat([torch.logspace(-18, 4, 500), torch.linspace(0, 30, 3001)])
ANY = torch.cat([POSITIVE, -POSITIVE, torch.tensor([torch.nan])])


def assert_accurate(function, *args, rtol=1e-6, atol=1e-37):
    expected = function(*(arg.double() for arg in args)).to(args[0].dtype)
    actual = on_device(function, *args)
    torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=True)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (special.erfinv, ANY / 30),
        (special.ndtri, ANY / 30),
        (special.erfcx, ANY),
        (special.i0, ANY),
        (special.i1e, ANY),
        (special.modified_bessel_k0, ANY),
        (special.scaled_modified_bessel_k1, ANY),
        (lambda x: x.polygamma(3), ANY),
    ],
)
def test_relative_error(function, x):
    assert_accurate(function, x)


@pytest.mark.parametrize("function", [special.erfinv, special.erfcx, special.i1, special.digamma])
def test_float64_has_its_own_precision(function):
    assert_accurate(function, ANY.double(), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("function", [special.digamma, special.bessel_j0, special.bessel_y1])
def test_functions_with_roots(function):
    assert_accurate(function, ANY, atol=2e-6)


@pytest.mark.parametrize("function", [torch.igamma, torch.igammac])
def test_the_incomplete_gamma_function_about_its_rise(function):
    a, deviations = torch.cartesian_prod(torch.logspace(-4, 6, 101), torch.linspace(-4, 4, 33)).T
    assert_accurate(function, a, (a + deviations * a.sqrt()).abs(), rtol=2e-5)


@pytest.mark.parametrize("kind", "tuvw")
def test_chebyshev_polynomials_at_their_ends_and_of_high_degrees(kind):
    x = torch.tensor([[-1], [0.3], [1], [1.5], [torch.nan]])
    degrees = torch.tensor([-1, 0, 1, 2.9, 8, 9, 20])
    assert_accurate(getattr(special, f"chebyshev_polynomial_{kind}"), x, degrees, atol=1e-5)
