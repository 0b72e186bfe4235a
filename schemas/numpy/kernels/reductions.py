"""Sums, products, moments, extremes and logical reductions."""

import warnings

import numpy as np

from ._axes import Axes, extent, reduced_axes, wrap_dims
from ._conversion import converted, widened
from ._elementwise import zero_where
from ._folding import fold
from ._rows import chosen
from ._summation import in_blocks, sum_of_squares, total
from ._types import Array, DType, Scalar

_BOOL = np.dtype(np.bool_)


def sum_(
    x: Array, dim: Axes | None, keepdim: bool, dtype: DType | None, *, result_dtype: DType
) -> Array:
    axes = reduced_axes(x, dim)
    if result_dtype.kind in "iu" and x.dtype.kind in "biu":
        return fold(np.add, x, axes, result_dtype)
    return _total_as(x, axes, dtype or widened(result_dtype))


def _total_as(x: Array, axes: Axes, dtype: DType) -> Array:
    if x.dtype == dtype or dtype.kind in "biu":
        return total(converted(x, dtype), axes)
    return in_blocks(lambda part: total(converted(part, dtype), axes, True), x, axes)


def nansum(
    x: Array, dim: Axes | None, keepdim: bool, dtype: DType | None, *, result_dtype: DType
) -> Array:
    if x.dtype.kind not in "fc":
        return sum_(x, dim, keepdim, dtype, result_dtype=result_dtype)
    if dtype is None and result_dtype.kind in "biu":
        raise NotImplementedError(f"nansum of floats is not implemented for {result_dtype}")
    if result_dtype.kind in "biu":
        return sum_(_without_nan(x), dim, keepdim, dtype, result_dtype=result_dtype)
    axes, dtype = reduced_axes(x, dim), dtype or widened(result_dtype)

    def add_up(part: Array) -> Array:
        return total(converted(_without_nan(part), dtype), axes, keepdim=True)

    return in_blocks(add_up, x, axes)


def _without_nan(x: Array) -> Array:
    missing = np.isnan(x)
    if not missing.any():
        return x
    if x.dtype.kind == "c":
        return np.where(missing, 0, x)
    zero_where(missing, x, numbers := np.empty_like(x))
    return numbers


def mean(
    x: Array, dim: Axes | None, keepdim: bool, dtype: DType | None, *, result_dtype: DType
) -> Array:
    axes = reduced_axes(x, dim)
    return _total_as(x, axes, widened(result_dtype)) / extent(x, axes)


def prod(x: Array, dtype: DType | None, *, result_dtype: DType) -> Array:
    return prod_dim(x, None, False, dtype, result_dtype=result_dtype)


def prod_dim(
    x: Array, dim: int | None, keepdim: bool, dtype: DType | None, *, result_dtype: DType
) -> Array:
    if result_dtype.kind in "iu" and x.dtype.kind in "biu":
        return fold(np.multiply, x, _one_or_all(x, dim), result_dtype)
    return fold(np.multiply, converted(x, dtype or widened(result_dtype)), _one_or_all(x, dim))


def _one_or_all(x: Array, dim: int | None) -> Axes:
    return reduced_axes(x, None if dim is None else (dim,))


def trace(x: Array, *, result_dtype: DType) -> Array:
    return sum_(x.diagonal(), None, False, None, result_dtype=result_dtype)


def var_mean(
    x: Array, dim: Axes | None, correction: Scalar | None, keepdim: bool
) -> tuple[Array, Array]:
    axes = reduced_axes(x, dim)
    count = extent(x, axes)
    freedom = count - (1 if correction is None else correction)
    if freedom <= 0:
        warnings.warn(
            "degrees of freedom is <= 0. Correction should be strictly less than the reduction "
            "factor (input numel divided by output numel).",
            stacklevel=1,
        )
    # Double precision, as on the CPU: a small spread about a large mean would be lost otherwise.
    double = np.promote_types(x.dtype, np.float64)

    def squares(part: Array, centre: Array) -> Array:
        deviations = part.astype(double)
        deviations -= centre
        return sum_of_squares(deviations, axes, keepdim=True)

    centre = in_blocks(lambda part: total(part.astype(double, copy=False), axes, True), x, axes)
    centre = np.asarray(centre / count)
    return in_blocks(squares, x, axes, centre) / max(freedom, 0), centre


def std_mean(
    x: Array, dim: Axes | None, correction: Scalar | None, keepdim: bool
) -> tuple[Array, Array]:
    variance, centre = var_mean(x, dim, correction, keepdim)
    return np.sqrt(variance), centre


def var(x: Array, dim: Axes | None, correction: Scalar | None, keepdim: bool) -> Array:
    return var_mean(x, dim, correction, keepdim)[0]


def std(x: Array, dim: Axes | None, correction: Scalar | None, keepdim: bool) -> Array:
    return np.sqrt(var(x, dim, correction, keepdim))


def amax(x: Array, dim: Axes, keepdim: bool) -> Array:
    return fold(np.maximum, x, reduced_axes(x, dim))


def amin(x: Array, dim: Axes, keepdim: bool) -> Array:
    return fold(np.minimum, x, reduced_axes(x, dim))


def aminmax(x: Array, dim: int | None, keepdim: bool) -> tuple[Array, Array]:
    axes = _one_or_all(x, dim)
    return fold(np.minimum, x, axes), fold(np.maximum, x, axes)


def max_(x: Array) -> Array:
    return np.maximum.reduce(x, None)


def min_(x: Array) -> Array:
    return np.minimum.reduce(x, None)


def max_dim(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    return chosen(lambda rows: rows.argmax(1, keepdims=True), x, dim)


def min_dim(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    return chosen(lambda rows: rows.argmin(1, keepdims=True), x, dim)


def all_dims(x: Array, dim: Axes | int | None, keepdim: bool) -> Array:
    return fold(np.logical_and, x, _named_or_all(x, dim), _BOOL)


def any_dims(x: Array, dim: Axes | int | None, keepdim: bool) -> Array:
    return fold(np.logical_or, x, _named_or_all(x, dim), _BOOL)


def _named_or_all(x: Array, dim: Axes | int | None) -> Axes:
    # Unlike the other reductions, all and any take an empty list to mean no dimension at all.
    return wrap_dims(dim, x.ndim) if isinstance(dim, tuple) else _one_or_all(x, dim)


def count_nonzero(x: Array, dim: Axes) -> Array:
    if not dim:
        return np.array(np.count_nonzero(x), np.int64)
    return fold(np.add, np.asarray(x != 0), wrap_dims(dim, x.ndim), np.dtype(np.int64))


def hash_tensor(x: Array, dim: Axes, keepdim: bool, mode: int) -> Array:
    bits = x.astype(np.float64 if x.dtype.kind == "f" else np.int64).view(np.uint64)
    return np.bitwise_xor.reduce(bits, reduced_axes(x, dim))
