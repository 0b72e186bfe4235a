"""Special functions that are more than one call to SciPy."""

import math

import numpy as np
import scipy

from ._elementwise import zero_where
from ._fitting import interpolated
from ._types import Array

# erfinv(x) / x is approximated by a polynomial in -log(1 - x**2), up to this value. SciPy computes
# the remaining 0.3% of (-1, 1).
_ERFINV_DEPTH = 5
# The even Bernoulli numbers B2, B4 and so on.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def logit(x: Array, eps: float | None) -> Array:
    if eps is not None and eps >= 0:
        low = x.dtype.type(eps)
        x = np.where(x < low, low, np.minimum(x, 1 - low))
    return np.log(x / (1 - x))


def logit_backward(grad: Array, x: Array, eps: float | None, *, out: Array) -> None:
    spread = np.subtract(1, x, np.empty_like(out))
    spread *= x
    # This makes a negative zero positive.
    spread += 0
    if eps is None or eps < 0:
        # For x in [0, 1] the minimum is `spread` itself. For any other x the root makes it NaN.
        np.divide(grad, np.minimum(spread, np.sqrt(spread, out), out=out), out)
    else:
        low = x.dtype.type(eps)
        zero_where((x < low) | (x > 1 - low), np.divide(grad, spread, spread), out)


def lgamma(x: Array) -> Array:
    return np.where(np.isinf(x), np.inf, scipy.special.gammaln(x))


def mvlgamma(x: Array, p: int) -> Array:
    # Sums in the same order as PyTorch's composite, so that eager and compiled code round alike.
    total = sum(lgamma(x - term / 2) for term in reversed(range(p)))
    return np.asarray(total + p * (p - 1) * math.log(math.pi) / 4)


def digamma(x: Array) -> Array:
    mirrored = (x < 0) & (x != np.floor(x))
    if not mirrored.any():
        return scipy.special.digamma(x)
    # The reflection formula, as on the CPU. SciPy uses a slow series near the first negative root.
    wide = x.astype(np.float64)
    correction = np.where(mirrored, np.pi / np.tan(np.pi * (wide - np.rint(wide))), 0)
    return scipy.special.digamma(np.where(mirrored, 1 - wide, wide)) - correction


def polygamma(n: int, x: Array) -> Array:
    if n == 0:
        return digamma(x)
    if n == 1:
        mirrored = x < 0.5
        tail = _trigamma(np.maximum(x, 1 - x))
        if not mirrored.any():
            return tail
        return np.where(mirrored, np.square(np.pi / np.sin(np.pi * x)) - tail, tail)
    return (-1) ** (n + 1) * scipy.special.gamma(n + 1) * scipy.special.zeta(n + 1, x)


def _trigamma(x: Array) -> Array:
    """For x >= 0.5: the first terms of the sum of 1 / (x + k)**2, and a series for the rest."""
    terms = 4 if x.dtype == np.float32 else len(_BERNOULLI)
    inverse = 1 / (x + (terms + 1))
    square, total = inverse * inverse, np.zeros_like(x)
    for number in reversed(_BERNOULLI[:terms]):
        total += number
        total *= square
    total *= inverse
    total += square / 2 + inverse
    for k in range(terms, -1, -1):
        total += 1 / np.square(x + k)
    return total


def igammac(a: Array, x: Array) -> Array:
    # SciPy's gammaincc is ten times slower than gammainc for small arguments, so it is used only
    # where 1 - gammainc would leave too few digits.
    result = np.asarray(1 - scipy.special.gammainc(a, x, dtype=np.float64))
    small = result < (1e-6 if a.dtype == np.float32 else 1e-2)
    result[small] = scipy.special.gammaincc(
        *(np.broadcast_to(v, small.shape)[small] for v in (a, x))
    )
    return result


def erfc(x: Array) -> Array:
    if x.dtype != np.float32:
        return scipy.special.erfc(x)
    # The exponential would magnify the rounding of a square in float32.
    gaussian = np.exp(-np.square(x, dtype=np.float64)).astype(np.float32)
    t = 2 / (2 + np.abs(x))
    tail = _scaled_erfc(t) * t * gaussian
    return np.copysign(tail, x) + np.signbit(x) * np.float32(2)


@interpolated(0, 1, 12)
def _scaled_erfc(t: Array) -> Array:
    return scipy.special.erfcx(2 / t - 2) / t


def erfinv(x: Array) -> Array:
    if x.dtype != np.float32:
        return scipy.special.erfinv(x)
    depth = -np.log((1 - x) * (1 + x))
    result = np.asarray(_erfinv_over_x(depth) * x)
    tails = depth > _ERFINV_DEPTH
    result[tails] = scipy.special.erfinv(x[tails])
    return result


@interpolated(0, _ERFINV_DEPTH, 10)
def _erfinv_over_x(depth: Array) -> Array:
    x = np.sqrt(-np.expm1(-depth))
    return scipy.special.erfinv(x) / x


def i1e(x: Array) -> Array:
    if x.dtype != np.float32:
        return scipy.special.i1e(x)
    t = 4 / (4 + np.abs(x, dtype=np.float64))
    return _scaled_i1e(t) * np.sqrt(t) * np.where(t == 0, np.sign(x), x * t)


@interpolated(0, 1, 20)
def _scaled_i1e(t: Array) -> Array:
    x = 4 / t - 4
    return scipy.special.i1e(x) / (x * t**1.5)


def spherical_bessel_j0(x: Array) -> Array:
    return np.where(x == 0, 1, np.where(np.isinf(x), 0, np.sin(x) / x))
