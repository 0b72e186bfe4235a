"""Reductions whose order does not matter, for the shapes at which `ufunc.reduce` is slow.

It pays for each run of memory that it starts, and has no vector loop for a product along one.
"""

import itertools
import math

import numpy as np

from ._axes import Axes
from ._blocks import block_slices
from ._types import Array, DType

_LEAST_SIZE = 4096
_SHORT_RUN = 64
_SHORT_INNER = 8
_LONG_RUN = 512
_LANES = 64


def fold(combine: np.ufunc, x: Array, axes: Axes, dtype: DType | None = None) -> Array:
    """`combine.reduce(x, axes)`, by default in the dtype of `x`."""
    dtype = dtype or x.dtype
    if x.size < _LEAST_SIZE or not axes:
        return combine.reduce(x, axes, dtype)
    order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
    dense = x.transpose(order)
    if not dense.flags.c_contiguous:
        return combine.reduce(x, axes, dtype)
    shape, end = list(dense.shape), 0
    # Neighbours in memory go together, and the outer ones first, whose runs are the longest.
    for reduced, group in itertools.groupby(order, axes.__contains__):
        start, end = end, end + len(list(group))
        if reduced:
            grouped = dense.reshape(math.prod(shape[:start]), -1, math.prod(shape[end:]))
            dense = _fold_middle(combine, grouped, dtype)
            shape[start:end] = [1] * (end - start)
    return dense.reshape(shape).transpose(np.argsort(order)).squeeze(axes)


def _fold_middle(combine: np.ufunc, x: Array, dtype: DType) -> Array:
    outer, length, inner = x.shape
    # Many short runs are first made into a few long ones, side by side.
    wants_lanes = 1 < inner < _LONG_RUN or (inner == 1 and combine is np.multiply)
    if wants_lanes and length >= 4 * _LANES:
        count, left_over = divmod(length, _LANES)
        whole = x[:, left_over:].reshape(outer, count, _LANES, inner)
        lanes = combine.reduce(whole, 1, dtype)
        first = lanes[:, :left_over]
        combine(first, x[:, :left_over], out=first, dtype=dtype, casting="unsafe")
        x, length = lanes, _LANES
    if length > _SHORT_RUN or inner > _SHORT_INNER:
        return combine.reduce(x, 1, dtype)
    # Short rows become long columns, a block at a time so that the copy stays in the cache.
    result = np.empty((outer, inner), dtype)
    for block in block_slices(outer, 4 * length * inner):
        turned = np.ascontiguousarray(x[block].transpose(1, 2, 0))
        result[block] = combine.reduce(turned, 0, dtype).T
    return result
