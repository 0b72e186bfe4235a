"""Sorting and order statistics. NaN is the largest value, and equal values keep their order."""

import numpy as np

from ._axes import along, positions
from ._types import Array

# Up to this length a full sort costs little more than a partition, and it settles ties.
_SHORT_AXIS = 64


def sort(x: Array, stable: bool | None, dim: int, descending: bool) -> tuple[Array, Array]:
    x = np.atleast_1d(x)
    if _SHORT_AXIS < x.shape[dim] < 2**32 and x.dtype == np.float32:
        order = _argsort_float32(x, dim, descending)
    else:
        order = _argsort(x, dim, descending)
    return np.take_along_axis(x, order, dim), order


def topk(x: Array, k: int, dim: int, largest: bool, sorted_: bool) -> tuple[Array, Array]:
    if not x.ndim:
        return x, np.array(0)
    axis = dim % x.ndim
    size = x.shape[axis]
    if size <= _SHORT_AXIS or k in (0, size):
        order = _argsort(x, axis, largest)[along(axis, slice(k))]
    else:
        pivot, side = (size - k, slice(size - k, None)) if largest else (k - 1, slice(k))
        chosen = np.sort(np.argpartition(x, pivot, axis)[along(axis, side)], axis)
        ranks = _argsort(np.take_along_axis(x, chosen, axis), axis, largest)
        order = np.take_along_axis(chosen, ranks, axis)
    return np.take_along_axis(x, order, axis), order


def kthvalue(x: Array, k: int, dim: int, keepdim: bool) -> tuple[Array, Array]:
    rows = _rows(x, dim)
    return _picked(rows, _argsort(rows, -1)[..., k - 1 : k], dim)


def median(x: Array) -> Array:
    return np.array(np.nan, x.dtype) if (x != x).any() else nanmedian(x)


def nanmedian(x: Array) -> Array:
    numbers = x[x == x]
    if not numbers.size:
        return np.array(np.nan).astype(x.dtype)
    middle = (numbers.size - 1) // 2
    numbers.partition(middle)
    return numbers[middle]


def median_dim(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    rows = _rows(x, dim)
    middle = (rows.shape[-1] - 1) // 2
    is_nan = rows != rows
    indices = np.where(
        is_nan.any(-1, keepdims=True),
        is_nan.argmax(-1, keepdims=True),
        _argsort(rows, -1)[..., middle : middle + 1],
    )
    return _picked(rows, indices, dim)


def nanmedian_dim(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    rows = _rows(x, dim)
    numbers = (rows == rows).sum(-1, keepdims=True)
    middle = (np.where(numbers, numbers, rows.shape[-1]) - 1) // 2
    return _picked(rows, np.take_along_axis(_argsort(rows, -1), middle, -1), dim)


def mode(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    rows = _rows(x, dim)
    ordered, order = sort(rows, True, -1, False)
    place = positions(rows, -1)
    starts_run = ordered != np.roll(ordered, 1, -1)
    place_in_run = place - np.maximum.accumulate(starts_run * place, -1)
    end_of_longest_run = place_in_run.argmax(-1, keepdims=True)
    return _picked(rows, np.take_along_axis(order, end_of_longest_run, -1), dim)


def _argsort(x: Array, axis: int, descending: bool = False) -> Array:
    if not descending:
        return x.argsort(axis, kind="stable")
    # Reversing twice keeps equal values in order, where negating would overflow or misplace NaN.
    return x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(axis, kind="stable"), axis)


def _argsort_float32(x: Array, axis: int, descending: bool) -> Array:
    """A stable order from NumPy's unstable sort, which is vectorised and several times faster.

    Each key has an integer that orders like the value in its upper half, and the place below.
    """
    bits = x.view(np.int32)
    magnitudes = bits & 0x7FFFFFFF
    ranks = np.where(np.isnan(x), 0x7FFFFFFF, np.where(bits < 0, -magnitudes, magnitudes))
    keys = (-ranks if descending else ranks).astype(np.int64) << 32 | positions(x, axis)
    keys.sort(axis)
    return keys & 0xFFFFFFFF


def _rows(x: Array, dim: int) -> Array:
    """`x` with the reduced dimension last."""
    return np.atleast_1d(x).swapaxes(dim, -1)


def _picked(rows: Array, indices: Array, dim: int) -> tuple[Array, Array]:
    """One value and index from each of `rows`, with the reduced dimension back in its place."""
    return np.take_along_axis(rows, indices, -1).swapaxes(dim, -1), indices.swapaxes(dim, -1)
