"""Distinct elements and slices. Every NaN is distinct, as it equals nothing."""

import math

import numpy as np

from ._rows import stable_order
from ._types import Array

_Groups = tuple[Array, Array, Array]
"""The distinct items, the group of each input item, and the size of each group."""


def unique(x: Array, sorted_: bool, return_inverse: bool) -> tuple[Array, Array]:
    return unique_with_counts(x, sorted_, return_inverse, False)[:2]


def unique_with_counts(
    x: Array, sorted_: bool, return_inverse: bool, return_counts: bool
) -> _Groups:
    flat = (x != 0 if x.dtype.kind == "b" else x).reshape(-1)
    if not return_inverse:
        return _runs(np.sort(flat), False, return_counts)
    distinct, inverse, counts = _runs_in_order(flat, stable_order(flat), return_counts)
    return distinct, inverse.reshape(x.shape), counts


def unique_consecutive(
    x: Array, return_inverse: bool, return_counts: bool, dim: int | None
) -> _Groups:
    if not (dim is None or (dim == 0 and x.ndim == 1)):
        return unique_dim_consecutive(x, dim, return_inverse, return_counts)
    distinct, inverse, counts = _runs(x.reshape(-1), return_inverse, return_counts)
    return distinct, inverse.reshape(x.shape) if return_inverse else inverse, counts


def unique_dim(
    x: Array, dim: int, sorted_: bool, return_inverse: bool, return_counts: bool
) -> _Groups:
    slices = np.moveaxis(x, dim, 0)
    order = _order_of_rows(slices.reshape(len(slices), math.prod(slices.shape[1:])))
    distinct, inverse, counts = _runs_in_order(slices, order, True)
    return np.moveaxis(distinct, 0, dim), inverse, counts


def _order_of_rows(rows: Array) -> Array:
    """The lexicographic order. np.lexsort needs kilobytes, and a pass, for each column."""
    if not rows.size:
        return np.arange(len(rows))
    if rows.dtype.kind == "f":
        # Adding zero makes a negative zero positive.
        bits = np.where(np.isnan(rows), np.nan, rows + 0).view(f"i{rows.itemsize}")
        rows = bits ^ ((bits >> (8 * rows.itemsize - 1)) & np.iinfo(bits.dtype).max)
    elif rows.dtype.kind == "b":
        rows = (rows != 0).view(np.uint8)
    # As big-endian unsigned integers, rows sort like byte strings.
    keys = (rows - np.iinfo(rows.dtype).min).astype(f">u{rows.itemsize}", order="C")
    return keys.view(f"S{keys[0].nbytes}")[:, 0].argsort(kind="stable")


def unique_dim_consecutive(
    x: Array, dim: int, return_inverse: bool, return_counts: bool
) -> _Groups:
    distinct, inverse, counts = _runs(np.moveaxis(x, dim, 0), True, True)
    return np.moveaxis(distinct, 0, dim), inverse, counts


def _runs(items: Array, with_groups: bool, with_counts: bool) -> _Groups:
    """Group equal neighbours along the first axis. What is not asked for is empty."""
    is_first = np.ones(len(items), np.bool_)
    differs = items[1:] != items[:-1]
    is_first[1:] = differs.any(tuple(range(1, items.ndim))) if items.ndim > 1 else differs
    starts = np.flatnonzero(is_first)
    groups = counts = np.empty(0, np.int64)
    if with_groups:
        groups = is_first.astype(np.int64)
        groups[:1] = 0
        groups.cumsum(out=groups)
    if with_counts:
        counts = np.diff(starts, append=len(items))
    return items.take(starts, 0), groups, counts


def _runs_in_order(items: Array, order: Array, with_counts: bool) -> _Groups:
    distinct, groups, counts = _runs(items.take(order, 0), True, with_counts)
    inverse = np.empty_like(groups)
    inverse[order] = groups
    return distinct, inverse, counts
