"""Distinct elements and slices. Every NaN is distinct, as it equals nothing."""

import torch
from torch import Tensor

_Groups = tuple[Tensor, Tensor, Tensor]
"""The distinct items, the group of each input item, and the size of each group."""


def unique(self: Tensor, sorted_: bool, return_inverse: bool) -> tuple[Tensor, Tensor]:
    return unique_with_counts(self, sorted_, return_inverse, False)[:2]


def unique_with_counts(
    self: Tensor, sorted_: bool, return_inverse: bool, return_counts: bool
) -> _Groups:
    ordered, order = self.reshape(-1).sort()
    distinct, groups, counts = _runs(ordered, return_inverse, return_counts)
    return distinct, _unsorted(groups, order).view(self.shape) if return_inverse else groups, counts


def unique_consecutive(
    self: Tensor, return_inverse: bool, return_counts: bool, dim: int | None
) -> _Groups:
    if not (dim is None or (dim == 0 and self.dim() == 1)):
        return unique_dim_consecutive(self, dim, return_inverse, return_counts)
    distinct, groups, counts = _runs(self.reshape(-1), return_inverse, return_counts)
    return distinct, groups.view(self.shape) if return_inverse else groups, counts


def unique_dim(
    self: Tensor, dim: int, sorted_: bool, return_inverse: bool, return_counts: bool
) -> _Groups:
    if not self.numel():
        return unique_dim_consecutive(self, dim, return_inverse, return_counts)
    slices = self.movedim(dim, 0)
    order = _order_of_rows(slices.reshape(len(slices), -1))
    distinct, groups, counts = _runs(slices.index_select(0, order), True, True)
    return distinct.movedim(0, dim), _unsorted(groups, order), counts


def unique_dim_consecutive(
    self: Tensor, dim: int, return_inverse: bool, return_counts: bool
) -> _Groups:
    distinct, groups, counts = _runs(self.movedim(dim, 0), True, True)
    return distinct.movedim(0, dim), groups, counts


def _order_of_rows(rows: Tensor) -> Tensor:
    """The indices that sort the rows lexicographically.

    Each round replaces every pair of columns by one column of their combined ranks.
    """
    while (width := rows.shape[1]) > 1:
        ordered, order = rows.sort(dim=0)
        steps = torch.zeros_like(order)
        steps[1:] = ordered[1:] != ordered[:-1]
        ranks = torch.empty_like(order).scatter_(0, order, steps.cumsum(0))
        rows = ranks[:, ::2] * len(rows)
        rows[:, : width // 2] += ranks[:, 1::2]
    return rows[:, 0].argsort(stable=True)


def _runs(items: Tensor, with_groups: bool, with_counts: bool) -> _Groups:
    """Group equal neighbours along the first dimension. What is not asked for is empty."""
    # One more start marks the end of the last group.
    is_start = items.new_ones(len(items) + 1, dtype=torch.bool)
    differs = items[1:] != items[:-1]
    is_start[1:-1] = differs.any(tuple(range(1, items.dim()))) if items.dim() > 1 else differs
    starts = is_start.nonzero()[:, 0]
    groups = is_start[:-1].cumsum(0) - 1 if with_groups else starts.new_empty(0)
    counts = starts[1:] - starts[:-1] if with_counts else starts.new_empty(0)
    return items.index_select(0, starts[:-1]), groups, counts


def _unsorted(groups: Tensor, order: Tensor) -> Tensor:
    return torch.empty_like(groups).scatter_(0, order, groups)
