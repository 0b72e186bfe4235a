"""Vector norms."""

import math

import numpy as np

from ._axes import Axes, extent, reduced_axes
from ._folding import fold
from ._summation import in_blocks, sum_of_squares, total
from ._types import Array, DType, Scalar


def vector_norm(
    x: Array, order: Scalar, dim: Axes | None, keepdim: bool, dtype: DType | None
) -> Array:
    axes = reduced_axes(x, dim)
    if order != 0 and extent(x, axes) == 1:
        # The norm of a single element is its magnitude. Raising it to a power could overflow.
        return np.abs(_at_least(x, dtype))
    return _norm(_at_least(x, dtype), order, axes)


def norm(
    x: Array, order: Scalar | None, dim: Axes, keepdim: bool, dtype: DType | None = None
) -> Array:
    return _norm(_at_least(x, dtype), 2 if order is None else order, reduced_axes(x, dim))


def powsum(x: Array, order: Scalar, dim: Axes | None, keepdim: bool, dtype: DType | None) -> Array:
    return _sum_of_powers(_at_least(x, dtype), order, reduced_axes(x, dim))


def renorm(x: Array, order: Scalar, dim: int, maxnorm: Scalar) -> Array:
    others = tuple(axis for axis in range(x.ndim) if axis != dim % x.ndim)
    norms = np.expand_dims(_norm(x, order, others), others)
    return x * np.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)


def _at_least(x: Array, dtype: DType | None) -> Array:
    if dtype is None or dtype.itemsize < 4:
        return x
    return x.astype(np.promote_types(x.dtype, dtype), copy=False)


def _norm(x: Array, order: float, axes: Axes) -> Array:
    if order == 2:
        return np.sqrt(sum_of_squares(x, axes))
    if order == 0:
        return np.add.reduce(x != 0, axes, np.int64)
    if math.isinf(order):
        pick, of_nothing = (np.maximum, 0) if order > 0 else (np.minimum, math.inf)
        if not x.size:
            return pick.reduce(np.abs(x), axes, initial=of_nothing)
        return fold(pick, np.abs(x), axes)
    return _sum_of_powers(x, order, axes) ** (1 / order)


def _sum_of_powers(x: Array, order: float, axes: Axes) -> Array:
    if order == 2:
        return sum_of_squares(x, axes)

    def add_up(part: Array) -> Array:
        magnitudes = np.abs(part)
        return total(magnitudes if order == 1 else magnitudes**order, axes, keepdim=True)

    return in_blocks(add_up, x, axes).squeeze(axes)
