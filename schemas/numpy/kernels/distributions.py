"""Samples from the named distributions, and the gradients of reparameterised samples."""

import math
from collections.abc import Callable

import numpy as np
import scipy

from ._scalars import float_info
from ._types import Array, DType, Generator
from .elementary import from_parts


def normal_like(x: Array, mean: float, std: float, generator: Generator) -> Array:
    result = _standard_normal(x.shape, x.dtype, generator)
    result *= std
    # PyTorch shifts both parts of a complex number.
    result += complex(mean, mean) if x.dtype.kind == "c" else mean
    return result


def normal(mean: Array | float, std: Array | float, generator: Generator) -> Array:
    if not np.all(std >= 0):
        raise RuntimeError("normal expects all elements of std >= 0.0")
    shape = np.broadcast(mean, std).shape
    return mean + std * _standard_normal(shape, np.result_type(mean, std), generator)


def _standard_normal(shape: tuple[int, ...], dtype: DType, generator: Generator) -> Array:
    if dtype.kind != "c":
        return generator.standard_normal(shape, dtype)
    parts = generator.standard_normal((2, *shape), np.finfo(dtype).dtype)
    return from_parts(*(parts * math.sqrt(0.5)))


def log_normal(x: Array, mean: float, std: float, generator: Generator) -> Array:
    return generator.lognormal(mean, std, x.shape)


def cauchy(x: Array, median: float, sigma: float, generator: Generator) -> Array:
    return median + sigma * generator.standard_cauchy(x.shape)


def exponential(x: Array, rate: float, generator: Generator) -> Array:
    # Callers such as gumbel_softmax take the logarithm, so a sample must not round to zero.
    least = float(float_info(x.dtype).smallest_subnormal) if rate < math.inf else 0
    return np.maximum(generator.standard_exponential(x.shape) / rate, least)


def geometric(x: Array, p: float, generator: Generator) -> Array:
    return generator.geometric(p, x.shape)


def poisson(rate: Array, generator: Generator) -> Array:
    if not (rate >= 0).all():
        raise RuntimeError("invalid Poisson rate, expected rate to be non-negative")
    return generator.poisson(rate, rate.shape).astype(rate.dtype)


def binomial(count: Array, p: Array, generator: Generator) -> Array:
    impossible, certain, unknown = (count <= 0) | (p <= 0), p >= 1, np.isnan(count + p)
    settled = impossible | certain | unknown
    drawn = generator.binomial(
        np.where(settled, 0, count).astype(np.int64), np.where(settled, 0, p)
    )
    return np.select([impossible, certain, unknown], [0, count, np.nan], drawn)


def gamma(alpha: Array, generator: Generator) -> Array:
    drawn = generator.standard_gamma(np.maximum(alpha, 0), alpha.shape)
    return np.maximum(drawn, np.finfo(alpha.dtype).tiny)


def dirichlet(alpha: Array, generator: Generator) -> Array:
    # Gamma(a) is Gamma(a + 1) * U ** (1 / a), whose logarithm does not underflow for a small `a`.
    logs = np.log(generator.standard_gamma(alpha + 1, alpha.shape))
    logs -= generator.standard_exponential(alpha.shape) / alpha
    precision = np.finfo(alpha.dtype)
    if not alpha.size:
        return alpha
    return scipy.special.softmax(logs, axis=-1).clip(precision.tiny, 1 - precision.epsneg)


def gamma_grad(alpha: Array, sample: Array) -> Array:
    """How a sample of Gamma(alpha) moves with alpha when its quantile is held."""
    alpha, x = alpha.astype(np.float64), sample.astype(np.float64)
    special = scipy.special
    log_density = special.xlogy(alpha - 1, x) - x - special.gammaln(alpha)
    lower = _quantile_slope(lambda a: special.gammainc(a, x), alpha, log_density)
    upper = _quantile_slope(lambda a: special.gammaincc(a, x), alpha, log_density)
    return np.select([x == 0, x < alpha], [0, -lower], upper)


def dirichlet_grad(sample: Array, alpha: Array, total: Array) -> Array:
    """How a sample of Beta(alpha, total - alpha) moves with alpha, divided by 1 - sample."""
    x, alpha = sample.astype(np.float64), alpha.astype(np.float64)
    beta, special = total - alpha, scipy.special
    log_density = special.xlogy(alpha - 1, x) + special.xlog1py(beta, -x)
    log_density -= special.betaln(alpha, beta)
    lower = _quantile_slope(lambda a: special.betainc(a, beta, x), alpha, log_density)
    upper = _quantile_slope(lambda a: special.betaincc(a, beta, x), alpha, log_density)
    return np.select([(x == 0) | (x == 1), x < alpha / total], [0, -lower], upper)


def _quantile_slope(tail: Callable[[Array], Array], alpha: Array, log_density: Array) -> Array:
    """The derivative of a tail probability in `alpha`, divided by the density.

    SciPy has no such derivative. A central difference of the logarithm in float64 comes closer
    than PyTorch's rational fits, from which it therefore differs in about the fourth digit.
    """
    step = 1e-4 * np.minimum(alpha, np.sqrt(alpha))
    slope = np.log(tail(alpha + step) / tail(alpha - step)) / (2 * step)
    return slope * np.exp(np.log(tail(alpha)) - log_density)
