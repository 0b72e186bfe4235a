"""Distinct elements and slices. Every NaN is distinct, as it equals nothing."""

import math

import numpy as np

from ._types import Array

_Groups = tuple[Array, Array, Array]
"""The distinct items, the group of each input item, and the size of each group."""


def unique(x: Array, sorted_: bool, return_inverse: bool) -> tuple[Array, Array]:
    return unique_with_counts(x, sorted_, return_inverse, False)[:2]


def unique_with_counts(
    x: Array, sorted_: bool, return_inverse: bool, return_counts: bool
) -> _Groups:
    flat = x.reshape(-1)
    if not (return_inverse or return_counts):
        return _requested(_runs(np.sort(flat)), x, False, False)
    groups = _runs_in_order(flat, flat.argsort(kind="stable"))
    return _requested(groups, x, return_inverse, return_counts)


def unique_consecutive(
    x: Array, return_inverse: bool, return_counts: bool, dim: int | None
) -> _Groups:
    if dim is None or (dim == 0 and x.ndim == 1):
        return _requested(_runs(x.reshape(-1)), x, return_inverse, return_counts)
    return unique_dim_consecutive(x, dim, return_inverse, return_counts)


def unique_dim(
    x: Array, dim: int, sorted_: bool, return_inverse: bool, return_counts: bool
) -> _Groups:
    slices = np.moveaxis(x, dim, 0)
    keys = slices.reshape(len(slices), math.prod(slices.shape[1:])).T
    distinct, inverse, counts = _runs_in_order(slices, np.lexsort(keys[::-1]))
    return np.moveaxis(distinct, 0, dim), inverse, counts


def unique_dim_consecutive(
    x: Array, dim: int, return_inverse: bool, return_counts: bool
) -> _Groups:
    distinct, inverse, counts = _runs(np.moveaxis(x, dim, 0))
    return np.moveaxis(distinct, 0, dim), inverse, counts


def _runs(items: Array) -> _Groups:
    """Group equal neighbours along the first axis."""
    starts = np.ones(len(items), np.bool_)
    starts[1:] = (items[1:] != items[:-1]).any(tuple(range(1, items.ndim)))
    counts = np.diff(np.flatnonzero(starts), append=len(items))
    return np.ascontiguousarray(items[starts]), starts.cumsum() - 1, counts


def _runs_in_order(items: Array, order: Array) -> _Groups:
    distinct, group, counts = _runs(items[order])
    inverse = np.empty_like(group)
    inverse[order] = group
    return distinct, inverse, counts


def _requested(groups: _Groups, x: Array, return_inverse: bool, return_counts: bool) -> _Groups:
    distinct, inverse, counts = groups
    absent = np.empty(0, np.int64)
    return (
        distinct,
        inverse.reshape(x.shape) if return_inverse else absent,
        counts if return_counts else absent,
    )
