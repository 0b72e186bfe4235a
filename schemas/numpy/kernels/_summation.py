"""Sums that stay accurate in single precision, whatever the strides.

NumPy adds pairwise only along the run of memory that its inner loop walks. Across any other axis
it adds one term after another, and a float32 sum of 2**24 ones then stops growing.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from ._axes import Axes, along, extent
from ._blocks import BLOCK_ELEMENTS, block_slices
from ._types import Array

_SINGLE_PRECISION = "fF"
_MOST_SERIAL_TERMS = 128
# BLAS splits a dot product over many accumulators, so it stays accurate for this many terms.
_DOT_BLOCK = 4096
_SHORTEST_DOT = 64
# For a run of at most this many terms, the overhead of NumPy's loop exceeds the additions.
_SHORT_RUN = 16
_SMALLEST_MATRIX = 256
_MOST_MEAN_SQUARED_OVER_VARIANCE = 16
_ONES = np.ones(_DOT_BLOCK, np.float32)


def total(x: Array, axes: Axes, keepdim: bool = False) -> Array:
    """The sum of `x` over `axes`, in the dtype of `x`."""
    if x.size > _MOST_SERIAL_TERMS and x.dtype.char in _SINGLE_PRECISION:
        if x.dtype == _ONES.dtype and x.flags.c_contiguous:
            x, finished = _add_by_blas(x, axes)
            if finished:
                return x if keepdim else x.squeeze(axes)
        while extent(x, serial := _serial_axes(x, axes)) > _MOST_SERIAL_TERMS:
            x = _add_blocks(x, max(serial, key=x.shape.__getitem__))
    if keepdim:
        return np.add.reduce(x, axes, x.dtype, keepdims=True)
    return np.add.reduce(x, axes, x.dtype)


def sum_of_squares(x: Array, axes: Axes, keepdim: bool = False) -> Array:
    """The sum of squared magnitudes over `axes`, by BLAS if the last axes are contiguous."""
    start = start_of_last(x.ndim, axes)
    if not (x.size and math.prod(x.shape[start:]) > _SHORT_RUN and x.flags.c_contiguous):
        sums = in_blocks(lambda part: total((part * part.conj()).real, axes, True), x, axes)
        return sums if keepdim else sums.squeeze(axes)
    rows = x.reshape(math.prod(x.shape[:start]), -1)
    sums = row_products(rows, rows).real.reshape(x.shape[:start])
    if x.ndim - start < len(axes):
        return total(sums.reshape(sums.shape + (1,) * (x.ndim - start)), axes, keepdim)
    return sums.reshape(sums.shape + (1,) * len(axes)) if keepdim else sums


def in_blocks(add_up: Callable[..., Array], x: Array, axes: Axes, *beside: Array) -> Array:
    """Compute `add_up(x, *beside)` in blocks of `x`.

    `add_up` must sum over `axes` with keepdim. Each array of `beside` has the shape of the result.
    """
    if x.size <= BLOCK_ELEMENTS:
        return add_up(x, *beside)
    axis = max(range(x.ndim), key=lambda each: (x.shape[each] > 1, x.strides[each]))
    blocks = (along(axis, block) for block in block_slices(x.shape[axis], x.size // x.shape[axis]))
    if axis not in axes:
        parts = [in_blocks(add_up, x[at], axes, *(each[at] for each in beside)) for at in blocks]
        return np.concatenate(parts, axis)
    first = in_blocks(add_up, x[next(blocks)], axes, *beside)
    sums = first.astype(np.promote_types(first.dtype, np.float64))
    for at in blocks:
        sums += in_blocks(add_up, x[at], axes, *beside)
    return sums.astype(first.dtype, copy=False)


def row_products(left: Array, right: Array) -> Array:
    """`np.vecdot` of two arrays of one shape, a block at a time."""
    return _add_rows(np.vecdot, left, right)


def centered(x: Array, axes: Axes) -> tuple[Array, Array, Array]:
    """Return `x - mean`, the mean over `axes` and the biased variance, all with keepdim."""
    count = extent(x, axes)
    mean = total(x, axes, keepdim=True) / max(count, 1)
    deviations = np.asarray(np.subtract(x, mean, order="C"))
    variance = sum_of_squares(deviations, axes, keepdim=True) / count
    # The rounding error of a mean far larger than the standard deviation would inflate the
    # variance. The mean of the deviations, which are small, measures that error.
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


def start_of_last(ndim: int, axes: Axes) -> int:
    """The first of the trailing axes that are all in `axes`, or `ndim` if there are none."""
    start = ndim
    while start - 1 in axes:
        start -= 1
    return start


def _add_by_blas(x: Array, axes: Axes) -> tuple[Array, bool]:
    """Sum over some of `axes` as a product with ones, which is faster than `np.add.reduce`.

    Also return whether the sum is complete.
    """
    plan = _plan_product(x.shape, axes)
    if plan is None:
        return x, False
    grouped, shape, finished = plan
    terms = x.reshape(grouped)
    if len(grouped) == 3:
        sums = _ONES[: grouped[1]] @ terms
    elif grouped[1] < _SHORTEST_DOT:
        sums = terms @ _ONES[: grouped[1]]
    else:
        sums = _add_rows(lambda part: np.vecdot(part, _ONES[: part.shape[-1]]), terms)
    return sums.reshape(shape), finished


@functools.lru_cache(maxsize=256)
def _plan_product(shape: Axes, axes: Axes) -> tuple[Axes, Axes, bool] | None:
    """Plan `_add_by_blas`, or return None if BLAS would not help.

    The plan has the shape in which axis 1 is summed, the shape of the sums, and whether they are
    complete.
    """
    if not axes:
        return None
    end = max(axes) + 1
    start = start_of_last(end, axes)
    outer, length, inner = (math.prod(shape[part]) for part in np.s_[:start, start:end, end:])
    if inner == 1:
        grouped: Axes = (outer, length)
    else:
        terms = length if length <= _MOST_SERIAL_TERMS else math.gcd(length, _MOST_SERIAL_TERMS)
        if terms < min(length, 8) or length * inner < _SMALLEST_MATRIX:
            return None
        grouped = (outer, terms, length // terms * inner)
    if grouped[1] == 1:
        return None
    left = (*shape[:start], length // grouped[1], *[1] * (end - start - 1), *shape[end:])
    return grouped, left, all(left[axis] == 1 for axis in axes)


def _serial_axes(x: Array, axes: Axes) -> list[int]:
    """The axes of `axes` outside the innermost contiguous run, which NumPy sums serially."""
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
    # Axes of size 1 are dropped to make room for the new axis, since NumPy allows only 64.
    before, after = ([n for n in part if n > 1] for part in (x.shape[:axis], x.shape[axis + 1 :]))
    terms = x[along(axis, slice(left_over, None))].reshape(*before, blocks, -1, *after)
    shape = (*x.shape[:axis], blocks, *x.shape[axis + 1 :])
    partial = np.add.reduce(terms, len(before) + 1).reshape(shape)
    if left_over:
        rest = x[along(axis, slice(left_over))]
        partial[along(axis, slice(1))] += np.add.reduce(rest, axis, keepdims=True)
    return partial
