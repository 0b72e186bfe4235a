"""Padding a jagged tensor's rows to one length, and the inverse."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._common import empty, require


def padded(
    values: Tensor, offsets: Sequence[Tensor], max_lengths: Sequence[int], padding: float
) -> Tensor:
    _check_offsets(offsets)
    require(len(max_lengths) == 1, "only a single jagged dim is supported")
    require(values.dim(), "expected values with at least one dimension")
    return empty((len(offsets[0]) - 1, max_lengths[0], *values.shape[1:]), values.dtype)


def check_unpadding(dense: Tensor, offsets: Sequence[Tensor], total: int | None) -> None:
    _check_offsets(offsets)
    require(dense.dim() >= 2, f"expected padded dim >= 2, but padded.dim() == {dense.dim()}")
    rows = len(offsets[0]) - 1
    require(rows <= len(dense), f"the offsets describe {rows} rows, of {len(dense)}", IndexError)


def _check_offsets(offsets: Sequence[Tensor]) -> None:
    require(len(offsets) == 1, "only a single jagged dim is supported")
    (bounds,) = offsets
    require(bounds.dim() == 1, f"expected 1D offsets, but got offsets.dim() == {bounds.dim()}")
    require(len(bounds), "expected at least one offset")
    require(
        bounds.dtype in (torch.int32, torch.int64),
        f"expected int32 or int64 offsets, but got {bounds.dtype}",
    )
