"""Selecting elements along one dimension.

NumPy sorts arrays of at most 32 axes, and is fast only along the last. So the array is reshaped to
a matrix whose rows run along that dimension, and is processed in blocks of rows.
"""

from collections.abc import Callable

import numpy as np

from ._blocks import block_slices
from ._types import Array

# Up to this length, NumPy's stable sort beats anything that takes several passes.
SHORT_ROW = 16


def chosen(
    choose: Callable[[Array], Array], x: Array, dim: int, count: int = 1
) -> tuple[Array, Array]:
    """The values and indices along `dim` of the elements that `choose` selects.

    `choose` takes a matrix, and returns `count` column indices for each of its rows.
    """
    turned = x.swapaxes(dim, -1) if x.ndim else x[None]
    *outer, length = turned.shape
    shape = (*outer, count)
    values, places = np.empty(shape, x.dtype), np.empty(shape, np.int64)
    if values.size:
        matrix = turned.reshape(-1, length)
        for block in block_slices(len(matrix), length):
            rows = np.ascontiguousarray(matrix[block])
            places.reshape(-1, count)[block] = found = choose(rows)
            values.reshape(-1, count)[block] = take_from_rows(rows, found)
    return values.swapaxes(dim, -1), places.swapaxes(dim, -1)


def take_from_rows(rows: Array, places: Array) -> Array:
    """`np.take_along_axis` for the rows of a matrix, and faster."""
    if len(rows) > 1:
        places = places + np.arange(0, rows.size, rows.shape[1])[:, None]
    return rows.take(places)


def stable_order(rows: Array, descending: bool = False) -> Array:
    """A stable argsort along the last axis, in which NaN is the largest value."""
    length = rows.shape[-1]
    width = length.bit_length()
    keys = _ranks(rows, 63 - width) if length > SHORT_ROW else None
    if keys is None:
        if not descending:
            return rows.argsort(kind="stable")
        # Reversing twice keeps equal values in order. Negating would overflow, or misplace NaN.
        return length - 1 - rows[..., ::-1].argsort(kind="stable")[..., ::-1]
    # NumPy's unstable sort is vectorised, and several times faster. It is stable here because each
    # key has its index in the low bits, so no two keys are equal.
    keys *= -(1 << width) if descending else 1 << width
    keys |= np.arange(length)
    keys.sort()
    keys &= (1 << width) - 1
    return keys


def _ranks(x: Array, width: int) -> Array | None:
    """Integers of at most `width` bits plus a sign that sort like `x`, or None if not possible."""
    if x.dtype == np.float32 and width >= 31:
        bits = x.view(np.int32)
        ranks = bits & 0x7FFFFFFF
        ranks *= (bits >> 31) | 1
        ranks[np.isnan(x)] = 0x7FFFFFFF
        return ranks.astype(np.int64)
    # NumPy has a radix sort for the narrower integers.
    if x.dtype.kind == "i" and x.itemsize > 2:
        least = x.min()
        if int(x.max()) - int(least) < 1 << width:
            return np.subtract(x, least, dtype=np.int64)
    return None
