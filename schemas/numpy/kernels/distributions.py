"""Samples from the named distributions, and the gradients of reparameterised samples."""

import math
from collections.abc import Callable

import numpy as np
import scipy

from ._axes import broadcast_shape
from ._blocks import block_slices
from ._conversion import widened
from ._drawing import computed, drawn
from ._scalars import float_info
from ._types import Array, DType, Generator
from .elementary import from_parts

# NumPy's samplers count in int64. Beyond this count, a normal approximation is as exact as float64.
_LARGEST_COUNT = 2.0**62


def normal_like(x: Array, mean: float, std: float, generator: Generator) -> Array:
    result = _standard_normal(x.shape, widened(x.dtype), generator)
    result *= std
    # PyTorch adds the mean to both the real and the imaginary part.
    result += complex(mean, mean) if x.dtype.kind == "c" else mean
    return result


def normal(mean: Array | float, std: Array | float, generator: Generator) -> Array:
    if not np.all(std >= 0):
        raise RuntimeError("normal expects all elements of std >= 0.0")
    result = _standard_normal(broadcast_shape(mean, std), np.result_type(mean, std), generator)
    result *= std
    result += mean
    return result


def _standard_normal(shape: tuple[int, ...], dtype: DType, generator: Generator) -> Array:
    if dtype.kind != "c":
        return generator.standard_normal(shape, dtype)
    parts = generator.standard_normal((2, math.prod(shape)), np.finfo(dtype).dtype)
    parts *= math.sqrt(0.5)
    return from_parts(*parts).reshape(shape)


def _like(x: Array, draw: Callable[[int], Array]) -> Array:
    return drawn(draw, x.shape, widened(x.dtype))


def log_normal(x: Array, mean: float, std: float, generator: Generator) -> Array:
    return _like(x, lambda count: np.exp(generator.normal(mean, std, count)))


def cauchy(x: Array, median: float, sigma: float, generator: Generator) -> Array:
    return _like(x, lambda count: median + sigma * generator.standard_cauchy(count))


def exponential(x: Array, rate: float, generator: Generator) -> Array:
    # Callers such as gumbel_softmax take the logarithm, so a sample must not round to zero.
    least = float(float_info(x.dtype).smallest_subnormal) if rate < math.inf else 0
    return _like(x, lambda count: np.maximum(generator.standard_exponential(count) / rate, least))


def geometric(x: Array, p: float, generator: Generator) -> Array:
    if p > 1e3 / _LARGEST_COUNT:
        return _like(x, lambda count: generator.geometric(p, count))
    rate = -math.log1p(-p)
    return _like(x, lambda count: np.floor(generator.standard_exponential(count) / rate) + 1)


def poisson(rate: Array, generator: Generator) -> Array:
    if not (rate >= 0).all():
        raise RuntimeError("invalid Poisson rate, expected rate to be non-negative")

    def draw(mean: Array) -> Array:
        huge = mean > _LARGEST_COUNT
        samples = generator.poisson(np.where(huge, 0, mean)).astype(np.float64)
        samples[huge] = _about(mean[huge], mean[huge], generator)
        return samples

    return computed(draw, rate.dtype, rate)


def binomial(count: Array, p: Array, generator: Generator) -> Array:
    def draw(n: Array, p: Array) -> Array:
        n, p = n.astype(np.float64), p.astype(np.float64)
        possible = (n > 0) & (p > 0) & (p < 1)
        huge = possible & (n > _LARGEST_COUNT)
        usual = possible & ~huge
        samples = np.where((n <= 0) | (p <= 0), 0, np.where(p >= 1, n, np.nan))
        samples[usual] = generator.binomial(n[usual].astype(np.int64), p[usual])
        # With a huge number of trials and a tiny p, the distribution is Poisson's.
        rare = huge & (n * p <= _LARGEST_COUNT) & (p < 1e-9)
        samples[rare] = generator.poisson((n * p)[rare])
        n, p = n[huge & ~rare], p[huge & ~rare]
        samples[huge & ~rare] = np.rint(_about(n * p, n * p * (1 - p), generator))
        return samples

    return computed(draw, count.dtype, count, p)


def _about(mean: Array, variance: Array, generator: Generator) -> Array:
    spread = np.sqrt(variance) * generator.standard_normal(len(mean))
    return np.where(np.isinf(mean), mean, mean + spread)


def gamma(alpha: Array, generator: Generator) -> Array:
    def draw(a: Array) -> Array:
        samples = generator.standard_gamma(np.maximum(a, 0), a.shape)
        return np.maximum(samples, np.finfo(alpha.dtype).tiny)

    return computed(draw, alpha.dtype, alpha)


def dirichlet(alpha: Array, generator: Generator) -> Array:
    if not alpha.size:
        return alpha
    precision = np.finfo(alpha.dtype)
    # A concentration that is not positive gives no weight, as in `gamma`.
    rows = np.maximum(alpha, precision.tiny).reshape(-1, alpha.shape[-1] if alpha.ndim else 1)
    # Gamma(a) is Gamma(a + 1) * U ** (1 / a), whose logarithm does not underflow.
    logs = computed(lambda a: np.log(generator.standard_gamma(a + 1)), np.dtype(float), rows)
    for block in block_slices(len(rows), 4 * rows.shape[1]):
        logs[block] -= generator.standard_exponential(rows[block].shape) / rows[block]
        rows[block] = scipy.special.softmax(logs[block], 1).clip(
            precision.tiny, 1 - precision.epsneg
        )
    return rows.reshape(alpha.shape)


def gamma_grad(alpha: Array, sample: Array) -> Array:
    """The derivative of a sample of Gamma(alpha) with respect to alpha, at a fixed quantile."""

    def slope(alpha: Array, x: Array) -> Array:
        alpha, x, special = alpha.astype(np.float64), x.astype(np.float64), scipy.special
        # The smaller tail is the more precise. SciPy's upper tail is also very slow for small
        # arguments.
        lower = (x < alpha) | ((x < 2) & (alpha > 1e-3))

        def tail(a: Array) -> Array:
            result = np.empty_like(a)
            result[lower] = special.gammainc(a[lower], x[lower])
            result[~lower] = special.gammaincc(a[~lower], x[~lower])
            return result

        log_density = special.xlogy(alpha - 1, x) - x - special.gammaln(alpha)
        return np.where(x == 0, 0, _quantile_slope(tail, lower, alpha, log_density))

    return computed(slope, alpha.dtype, alpha, sample)


def dirichlet_grad(sample: Array, alpha: Array, total: Array) -> Array:
    """As `gamma_grad` for a sample of Beta(alpha, total - alpha), divided by 1 - sample."""

    def slope(x: Array, alpha: Array, total: Array) -> Array:
        x, alpha, special = x.astype(np.float64), alpha.astype(np.float64), scipy.special
        beta = total - alpha
        # A tiny x always uses the lower tail, because 1 - x would round it away.
        lower = (x < alpha / total) | (x < 1e-12)

        def tail(a: Array) -> Array:
            # The upper tail is the lower one of the mirrored distribution, which is far faster.
            return special.betainc(*np.where(lower, (a, beta, x), (beta, a, 1 - x)))

        log_density = special.xlogy(alpha - 1, x) + special.xlog1py(beta, -x)
        log_density -= special.betaln(alpha, beta)
        return np.where((x == 0) | (x == 1), 0, _quantile_slope(tail, lower, alpha, log_density))

    return computed(slope, alpha.dtype, sample, alpha, total)


def _quantile_slope(
    tail: Callable[[Array], Array], lower: Array, alpha: Array, log_density: Array
) -> Array:
    """The derivative in `alpha` of the upper tail's probability, divided by the density.

    `tail` gives the lower tail where `lower` is true, and the upper tail elsewhere. SciPy has no
    such derivative, so this takes a central difference of the logarithm in float64. That is more
    accurate than PyTorch's rational approximations, and differs from them in about the fourth
    digit.
    """
    step = 1e-4 * np.minimum(alpha, np.sqrt(alpha))
    above, below = tail(alpha + step), tail(alpha - step)
    slope = np.log(above / below) / np.where(lower, -2 * step, 2 * step)
    return slope * np.exp((np.log(above) + np.log(below)) / 2 - log_density)
