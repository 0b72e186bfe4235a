"""Sorting and order statistics. NaN is the largest value, and equal values keep their order."""

import numpy as np

from ._rows import SHORT_ROW, chosen, stable_order, take_from_rows
from ._types import Array

# Up to this length a full sort costs little more than a partition, and it settles ties.
_SORTED_WHOLE = 64


def sort(x: Array, stable: bool | None, dim: int, descending: bool) -> tuple[Array, Array]:
    length = x.shape[dim] if x.ndim else 1
    return chosen(lambda rows: stable_order(rows, descending), x, dim, length)


def topk(x: Array, k: int, dim: int, largest: bool, sorted_: bool) -> tuple[Array, Array]:
    def choose(rows: Array) -> Array:
        length = rows.shape[1]
        if length <= _SORTED_WHOLE or 2 * k > length:
            return stable_order(rows, largest)[:, :k]
        pivot, side = (length - k, slice(length - k, None)) if largest else (k - 1, slice(k))
        places = np.sort(rows.argpartition(pivot)[:, side])
        return take_from_rows(places, stable_order(take_from_rows(rows, places), largest))

    return chosen(choose, x, dim, k) if x.ndim else (x, np.array(0))


def kthvalue(x: Array, k: int, dim: int, keepdim: bool) -> tuple[Array, Array]:
    return chosen(lambda rows: _place_of_rank(rows, k - 1), x, dim)


def median(x: Array) -> Array:
    return np.array(np.nan, x.dtype) if (x != x).any() else nanmedian(x)


def nanmedian(x: Array) -> Array:
    count = np.count_nonzero(x == x)
    if not count:
        return np.array(np.nan).astype(x.dtype)
    numbers, middle = x.flatten("K"), (count - 1) // 2
    numbers.partition(middle)
    return numbers[middle]


def median_dim(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    def choose(rows: Array) -> Array:
        middle = _place_of_rank(rows, (rows.shape[1] - 1) // 2)
        missing = rows != rows
        if not missing.any():
            return middle
        return np.where(missing.any(1, keepdims=True), missing.argmax(1, keepdims=True), middle)

    return chosen(choose, x, dim)


def nanmedian_dim(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    def choose(rows: Array) -> Array:
        present = rows == rows
        if present.all():
            return _place_of_rank(rows, (rows.shape[1] - 1) // 2)
        counts = present.sum(1, keepdims=True)
        return take_from_rows(
            stable_order(rows), (np.where(counts, counts, rows.shape[1]) - 1) // 2
        )

    return chosen(choose, x, dim)


def _place_of_rank(rows: Array, rank: int) -> Array:
    """Column `rank` of `stable_order(rows)`, in linear time."""
    if rows.shape[1] <= SHORT_ROW:
        return stable_order(rows)[:, rank : rank + 1]
    value = np.partition(rows, rank)[:, rank : rank + 1].copy()
    before, tied = rows < value, rows == value
    if (missing := value[:, 0] != value[:, 0]).any():
        before[missing] = rows[missing] == rows[missing]
        tied[missing] = ~before[missing]
    ties, starts = np.flatnonzero(tied), np.arange(0, rows.size, rows.shape[1])
    return (ties[ties.searchsorted(starts) + rank - before.sum(1)] - starts)[:, None]


def mode(x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
    return chosen(_last_of_commonest, x != 0 if x.dtype.kind == "b" else x, dim)


def _last_of_commonest(rows: Array) -> Array:
    length = rows.shape[1]
    ordered = np.sort(rows)
    places = np.arange(length, dtype=np.min_scalar_type(length))
    run_starts = np.zeros(rows.shape, places.dtype)
    np.multiply(ordered[:, 1:] != ordered[:, :-1], places[1:], out=run_starts[:, 1:])
    np.maximum.accumulate(run_starts, 1, out=run_starts)
    places_in_runs = np.subtract(places, run_starts, out=run_starts)
    value = take_from_rows(ordered, places_in_runs.argmax(1, keepdims=True))
    # `value` is NaN only if the whole row is NaN, and then this also gives the last index.
    return length - 1 - (rows[:, ::-1] == value).argmax(1, keepdims=True)
