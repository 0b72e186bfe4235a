"""Cumulative sums, products and extremes."""

import numpy as np

from ._axes import positions
from ._conversion import converted
from ._types import Array, DType


def cumsum(x: Array, dim: int, dtype: DType | None, *, result_dtype: DType) -> Array:
    return _scan(np.add, converted(x, result_dtype), dim)


def cumprod(x: Array, dim: int, dtype: DType | None, *, result_dtype: DType) -> Array:
    return _scan(np.multiply, converted(x, result_dtype), dim)


def logcumsumexp(x: Array, dim: int) -> Array:
    if x.dtype.kind != "c":
        return _scan(np.logaddexp, x, dim)
    result = np.array(x, np.complex128, ndmin=1)
    steps = np.moveaxis(result, dim, 0)
    for step in range(1, len(steps)):
        steps[step] = _complex_logaddexp(steps[step], steps[step - 1])
    return result


def cummax(x: Array, values: Array, indices: Array, dim: int) -> None:
    _running_extreme(np.maximum, x, values, indices, dim)


def cummin(x: Array, values: Array, indices: Array, dim: int) -> None:
    _running_extreme(np.minimum, x, values, indices, dim)


def _scan(combine: np.ufunc, x: Array, dim: int) -> Array:
    if x.dtype.kind == "b" and x.ndim and x.size:
        raise NotImplementedError("cumsum and cumprod are not implemented for a bool result")
    # A scan cannot add pairwise, so it keeps its running value in double precision.
    running = np.promote_types(x.dtype, np.float64) if x.dtype.kind in "fc" else x.dtype
    return combine.accumulate(np.atleast_1d(x), dim, running)


def _complex_logaddexp(a: Array, b: Array) -> Array:
    a_is_smaller = a.real < b.real
    smaller, larger = np.where(a_is_smaller, a, b), np.where(a_is_smaller, b, a)
    # The difference of two equal infinities would be NaN.
    of_infinities = np.where(smaller.real < 0, smaller, np.log(np.exp(a) + np.exp(b)))
    both_infinite = np.isinf(a.real) & (a.real == b.real)
    return np.where(both_infinite, of_infinities, larger + np.log1p(np.exp(smaller - larger)))


def _running_extreme(pick: np.ufunc, x: Array, values: Array, indices: Array, dim: int) -> None:
    x, values, indices = np.atleast_1d(x, values, indices)
    pick.accumulate(x, dim, out=values)
    # The latest of equal elements gives the index, and so does the latest NaN.
    leads = (x == values) | (x != x)
    np.maximum.accumulate(leads * positions(x, dim), dim, out=indices)
