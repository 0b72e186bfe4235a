"""Sums that stay accurate in single precision, whatever the strides.

NumPy adds pairwise only along the run of memory that its inner loop walks. Across any other axis
it adds one term after another, and a float32 sum of 2**24 ones then stops growing.
"""

import numpy as np

from ._axes import Axes, along, extent
from ._types import Array

_SINGLE_PRECISION = "fF"
_MOST_SERIAL_TERMS = 128
_DOT_BLOCK = 16384


def total(x: Array, axes: Axes, keepdim: bool = False) -> Array:
    """The sum of `x` over `axes`, in the dtype of `x`."""
    if x.size > _MOST_SERIAL_TERMS and x.dtype.char in _SINGLE_PRECISION:
        while extent(x, serial := _serial_axes(x, axes)) > _MOST_SERIAL_TERMS:
            x = _add_blocks(x, max(serial, key=x.shape.__getitem__))
    if keepdim:
        return np.add.reduce(x, axes, x.dtype, keepdims=True)
    return np.add.reduce(x, axes, x.dtype)


def sum_of_squares(x: Array, axes: Axes, keepdim: bool = False) -> Array:
    """The sum of squared magnitudes over `axes`, by BLAS where they are a run of memory."""
    kept = x.ndim - len(axes)
    if not (x.size and axes and x.flags.c_contiguous and min(axes) == kept):
        return total((x * x.conj()).real, axes, keepdim)
    rows = x.reshape(*x.shape[:kept], -1)
    whole = rows.shape[-1] - rows.shape[-1] % _DOT_BLOCK
    rest = rows[..., whole:]
    result = np.vecdot(rest, rest)
    if whole:
        blocks = rows[..., :whole].reshape(*x.shape[:kept], -1, _DOT_BLOCK)
        result += np.add.reduce(np.vecdot(blocks, blocks), -1)
    return result.real.reshape(result.shape + (1,) * len(axes)) if keepdim else result.real


def _serial_axes(x: Array, axes: Axes) -> list[int]:
    """Those of `axes` that lie outside the innermost run of memory."""
    serial = list(axes)
    step = None
    for stride, size, axis in sorted(zip(x.strides, x.shape, range(x.ndim), strict=True)):
        if size == 1:
            continue
        if stride <= 0 or axis not in axes or step not in (None, stride):
            break
        serial.remove(axis)
        step = stride * size
    return serial


def _add_blocks(x: Array, axis: int) -> Array:
    """Shorten `axis` to one partial sum for each block of terms."""
    blocks, left_over = divmod(x.shape[axis], _MOST_SERIAL_TERMS)
    if not blocks:
        return np.add.reduce(x, axis, keepdims=True)
    shape = (*x.shape[:axis], blocks, _MOST_SERIAL_TERMS, *x.shape[axis + 1 :])
    partial = np.add.reduce(x[along(axis, slice(left_over, None))].reshape(shape), axis + 1)
    if left_over:
        rest = x[along(axis, slice(left_over))]
        partial[along(axis, slice(1))] += np.add.reduce(rest, axis, keepdims=True)
    return partial
