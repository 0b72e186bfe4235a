"""The error function, and the GELU activation that is built on it.

SciPy's erf is a scalar loop, and NumPy's tanh is vectorised. So in float32, erf(x / sqrt(2)) is
computed as tanh(x * P(x**2)) for a polynomial P. GELU's own "tanh" approximation has the same
form with a shorter P.
"""

import math

import numpy as np
import scipy

from ._types import Array

# Highest power first. This is the minimax fit on [0, 6.2] for the relative error of erf, which is
# below 1e-7. Beyond that range P only grows, and tanh has long since rounded to 1.
_FLOAT32_ERF = (
    1.5672547727982204e-09,
    -1.252565888014024e-07,
    3.873056560470162e-06,
    -5.4781726486968255e-05,
    -3.3911253596907505e-05,
    0.03633434815996151,
    0.7978846366035775,
)
_LINEAR = math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR


def erf(x: Array, *, out: Array) -> None:
    if x.dtype == np.float32:
        out[...] = _tanh_of_odd_polynomial(math.sqrt(2) * x, _FLOAT32_ERF)
    else:
        scipy.special.erf(x, out=out)


def gelu(x: Array, approximate: str, *, out: Array) -> None:
    np.multiply(x, _normal_cdf(x, approximate), out)


def gelu_backward(grad: Array, x: Array, approximate: str, *, out: Array) -> None:
    cdf = _normal_cdf(x, approximate)
    density = np.asarray(np.square(x))
    if approximate == "tanh":
        density *= 6 * _CUBIC
        density += 2 * _LINEAR
        density *= cdf
        density *= 1 - cdf
    else:
        density *= -0.5
        np.exp(density, density)
        density *= 1 / math.sqrt(2 * math.pi)
    density *= x
    density += cdf
    np.multiply(grad, density, out)


def _normal_cdf(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        cdf = _tanh_of_odd_polynomial(x, (_CUBIC, _LINEAR))
    elif x.dtype == np.float32:
        cdf = _tanh_of_odd_polynomial(x, _FLOAT32_ERF)
    else:
        return scipy.special.ndtr(x)
    cdf += 1
    cdf *= 0.5
    return cdf


def _tanh_of_odd_polynomial(x: Array, coefficients: tuple[float, ...]) -> Array:
    square = np.square(x)
    total = square * coefficients[0]
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= square
    total += coefficients[-1]
    total *= x
    return np.tanh(total, out=np.asarray(total))
