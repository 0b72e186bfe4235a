"""Sums that stay accurate in single precision, whatever the strides.

NumPy adds pairwise only along the run of memory that its inner loop walks. Across any other axis
it adds one term after another, and a float32 sum of 2**24 ones then stops growing.
"""

import math
from collections.abc import Callable

import numpy as np

from ._axes import Axes, along, extent
from ._types import Array

_SINGLE_PRECISION = "fF"
_MOST_SERIAL_TERMS = 128
# BLAS spreads a dot product over many accumulators, each of which adds serially.
_DOT_BLOCK = 4096
_SHORTEST_DOT = 64
_MOST_MEAN_SQUARED_OVER_VARIANCE = 16
_ONES = np.ones(_DOT_BLOCK, np.float32)


def total(x: Array, axes: Axes, keepdim: bool = False) -> Array:
    """The sum of `x` over `axes`, in the dtype of `x`."""
    if x.size > _MOST_SERIAL_TERMS and x.dtype.char in _SINGLE_PRECISION:
        if x.size > _DOT_BLOCK and x.dtype == _ONES.dtype and x.flags.c_contiguous:
            x = _add_by_blas(x, axes)
        while extent(x, serial := _serial_axes(x, axes)) > _MOST_SERIAL_TERMS:
            x = _add_blocks(x, max(serial, key=x.shape.__getitem__))
    if keepdim:
        return np.add.reduce(x, axes, x.dtype, keepdims=True)
    return np.add.reduce(x, axes, x.dtype)


def sum_of_squares(x: Array, axes: Axes, keepdim: bool = False) -> Array:
    """The sum of squared magnitudes over `axes`, by BLAS where they are a run of memory."""
    start = _start_of_last(x, axes)
    if not (x.size and start < x.ndim and x.flags.c_contiguous):
        return total((x * x.conj()).real, axes, keepdim)
    rows = x.reshape(*x.shape[:start], -1)
    sums = row_products(rows, rows).real
    if x.ndim - start < len(axes):
        return total(sums.reshape(sums.shape + (1,) * (x.ndim - start)), axes, keepdim)
    return sums.reshape(sums.shape + (1,) * len(axes)) if keepdim else sums


def row_products(left: Array, right: Array) -> Array:
    """`np.vecdot` of two arrays of one shape, a block at a time."""
    return _add_rows(np.vecdot, left, right)


def centered(x: Array, axes: Axes) -> tuple[Array, Array, Array]:
    """`x` less its mean over `axes`, that mean, and the biased variance. All keep their axes."""
    count = extent(x, axes)
    mean = total(x, axes, keepdim=True) / max(count, 1)
    deviations = np.asarray(np.subtract(x, mean, order="C"))
    variance = sum_of_squares(deviations, axes, keepdim=True) / count
    # The rounding error of a mean that dwarfs the spread would pass for spread. The deviations
    # are small, so their own mean gives that error exactly.
    if (abs(mean) ** 2 > _MOST_MEAN_SQUARED_OVER_VARIANCE * variance).any():
        error = np.nan_to_num(total(deviations, axes, keepdim=True) / count, posinf=0, neginf=0)
        deviations -= error
        mean = mean + error
        variance = sum_of_squares(deviations, axes, keepdim=True) / count
    return deviations, mean, variance


def _add_rows(add: Callable[..., Array], *operands: Array) -> Array:
    """Reduce the last axis of the operands with `add`, a block at a time."""
    *outer, length = operands[0].shape
    count, left_over = divmod(length, _DOT_BLOCK)
    if not count:
        return add(*operands)
    blocks = (rows[..., left_over:].reshape(*outer, count, _DOT_BLOCK) for rows in operands)
    return np.add.reduce(add(*blocks), -1) + add(*(rows[..., :left_over] for rows in operands))


def _start_of_last(x: Array, axes: Axes) -> int:
    """The first axis from which on all are among `axes`."""
    start = x.ndim
    while start - 1 in axes:
        start -= 1
    return start


def _add_by_blas(x: Array, axes: Axes) -> Array:
    """Shorten the last or the first of `axes` by a product with ones, which is the faster sum."""
    start = _start_of_last(x, axes)
    if math.prod(x.shape[start:]) >= _SHORTEST_DOT:
        rows = x.reshape(*x.shape[:start], -1)
        sums = _add_rows(lambda part: np.vecdot(part, _ONES[: part.shape[-1]]), rows)
        return sums.reshape(sums.shape + (1,) * (x.ndim - start))
    end = 0
    while end in axes:
        end += 1
    terms = math.gcd(math.prod(x.shape[:end]), _MOST_SERIAL_TERMS)
    if terms < 8:
        return x
    partial = _ONES[:terms] @ x.reshape(terms, -1)
    return partial.reshape((-1,) + (1,) * (end - 1) + x.shape[end:])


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
