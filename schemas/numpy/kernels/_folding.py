"""Order-independent reductions, for the shapes on which `ufunc.reduce` is slow.

`ufunc.reduce` has a fixed cost for each contiguous run that it reduces, and does not vectorise a
product along a run.
"""

import itertools
import math

import numpy as np

from ._axes import Axes
from ._blocks import block_slices
from ._conversion import as_runs
from ._types import Array, DType

_LEAST_SIZE = 4096
_SHORT_RUN = 64
_SHORT_INNER = 8
_LONG_RUN = 512
_LANES = 64
# NumPy has a fast copy for elements of up to 16 bytes.
_GROUP = 4


def fold(combine: np.ufunc, x: Array, axes: Axes, dtype: DType | None = None) -> Array:
    """`combine.reduce(x, axes)`, by default in the dtype of `x`."""
    dtype = dtype or x.dtype
    # Reshaping an expanded array would copy every repeat.
    if x.size < _LEAST_SIZE or not axes or 0 in x.strides:
        return combine.reduce(x, axes, dtype)
    order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
    dense = x.transpose(order)
    shape, end = list(dense.shape), 0
    # Reduced axes that are adjacent in memory are merged. Outer groups go first, since their runs
    # are the longest.
    for reduced, group in itertools.groupby(order, axes.__contains__):
        start, end = end, end + len(list(group))
        if reduced:
            grouped = dense.reshape(math.prod(shape[:start]), -1, math.prod(shape[end:]))
            dense = _fold_middle(combine, grouped, dtype)
            shape[start:end] = [1] * (end - start)
    return dense.reshape(shape).transpose(np.argsort(order)).squeeze(axes)


def _fold_middle(combine: np.ufunc, x: Array, dtype: DType) -> Array:
    """Reduce the second of three axes."""
    outer, length, inner = x.shape
    # First combine slices of `width` positions elementwise, which gives NumPy a few long runs
    # instead of many short ones.
    wants_lanes = 1 < inner < _LONG_RUN or (inner == 1 and combine is np.multiply)
    if wants_lanes and length * inner >= _LONG_RUN and length >= 4 * _LANES:
        width = _LANES * 4 if inner == 1 and length >= 32 * _LANES else _LANES
        count, left_over = divmod(length, width)
        lanes = combine.reduce(x[:, left_over:].reshape(outer, count, width, inner), 1, dtype)
        first = lanes[:, :left_over]
        combine(first, x[:, :left_over], out=first, dtype=dtype, casting="unsafe")
        x, length = lanes, width
    if inner == 1 and length > _SHORT_RUN // 4 and x.dtype == dtype and x.flags.c_contiguous:
        if dtype == np.float32 and length < _LONG_RUN and not length % _GROUP:
            groups = _fold_short(combine, x.reshape(outer, -1, _GROUP), dtype)
            return _fold_short(combine, groups[..., None], dtype)
        if dtype.kind in "iu" or length > _SHORT_RUN:
            # `reduceat` has half the cost of `reduce` for each run.
            return combine.reduceat(x.reshape(-1), np.arange(0, x.size, length), dtype=dtype)
    if length > _SHORT_RUN or inner > _SHORT_INNER:
        return combine.reduce(x, 1, dtype)
    return _fold_short(combine, x, dtype)


def _fold_short(combine: np.ufunc, x: Array, dtype: DType) -> Array:
    """Reduce a short middle axis by making it outermost, in blocks that stay in the cache."""
    outer, length, inner = x.shape
    result = np.empty((outer, inner), dtype)
    for block in block_slices(outer, 4 * length * inner):
        rows = x[block] if inner == 1 else as_runs(np.ascontiguousarray(x[block]))
        turned = rows.swapaxes(0, 1).copy().view(x.dtype)
        combine.reduce(turned, 0, dtype, result[block])
    return result
