"""Reductions whose order does not matter, for the shapes at which `ufunc.reduce` is slow.

It pays for each run of memory that it starts, and has no vector loop for a product along one.
"""

import math

import numpy as np

from ._axes import Axes
from ._types import Array

_LEAST_SIZE = 4096
_SHORT_RUN = 16
_LANES = 128


def fold(combine: np.ufunc, x: Array, axes: Axes) -> Array:
    """`combine.reduce(x, axes)`, in the dtype of `x`."""
    neighbours = axes and max(axes) - min(axes) < len(axes)
    if x.size < _LEAST_SIZE or not (neighbours and x.flags.c_contiguous):
        return combine.reduce(x, axes, x.dtype)
    start, end = min(axes), max(axes) + 1
    shape = x.shape[:start] + x.shape[end:]
    x = x.reshape(math.prod(x.shape[:start]), -1, math.prod(x.shape[end:]))
    outer, length, inner = x.shape
    if inner < _SHORT_RUN and length <= _SHORT_RUN:
        result = x[:, 0].copy()
        for step in range(1, length):
            combine(result, x[:, step], out=result)
        return result.reshape(shape)
    if inner < _SHORT_RUN and length >= 4 * _LANES and (inner > 1 or combine is np.multiply):
        count, left_over = divmod(length, _LANES)
        whole = x[:, left_over:].reshape(outer, count, _LANES, inner)
        lanes = combine.reduce(whole, 1, x.dtype)
        combine(lanes[:, :left_over], x[:, :left_over], out=lanes[:, :left_over])
        x = lanes
    return combine.reduce(x, 1, x.dtype).reshape(shape)
