"""Special functions that are more than one call to SciPy."""

import math

import numpy as np
import scipy

from ._types import Array


def logit(x: Array, eps: float | None) -> Array:
    if eps is not None and eps >= 0:
        low = x.dtype.type(eps)
        x = np.where(x < low, low, np.minimum(x, 1 - low))
    return np.log(x / (1 - x))


def logit_backward(grad: Array, x: Array, eps: float | None) -> Array:
    slope = grad / (x * (1 - x))
    if eps is None or eps < 0:
        return np.where((x < 0) | (x > 1), np.nan, slope)
    low = x.dtype.type(eps)
    return np.where((x < low) | (x > 1 - low), 0, slope)


def lgamma(x: Array) -> Array:
    return np.where(np.isinf(x), np.inf, scipy.special.gammaln(x))


def mvlgamma(x: Array, p: int) -> Array:
    terms = lgamma(x[..., None] - np.arange(p, dtype=x.dtype) / 2)
    return terms.sum(axis=-1) + p * (p - 1) * math.log(math.pi) / 4


def polygamma(n: int, x: Array) -> Array:
    if n == 0:
        return scipy.special.digamma(x)
    if n == 1:
        # By reflection, since zeta takes one step for each integer between x and zero.
        mirrored = x < 0.5
        tail = scipy.special.zeta(2, np.where(mirrored, 1 - x, x))
        return np.where(mirrored, np.square(np.pi / np.sin(np.pi * x)) - tail, tail)
    return (-1) ** (n + 1) * scipy.special.gamma(n + 1) * scipy.special.zeta(n + 1, x)


def spherical_bessel_j0(x: Array) -> Array:
    return np.select([x == 0, np.isinf(x)], [1, 0], np.sin(x) / x)
