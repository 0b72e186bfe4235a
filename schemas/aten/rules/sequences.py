"""Embeddings, attention and recurrent cells."""

import torch
from torch import Tensor

from ._common import empty, require


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    require(weight.dim() == 2, "'weight' must be 2-D")
    _require_indices("indices", indices)
    return empty((*indices.shape, weight.shape[1]), weight.dtype)


def _require_indices(name: str, indices: Tensor) -> None:
    require(
        indices.dtype in (torch.int32, torch.int64),
        f"Expected {name} of dtype int32 or int64, but got {indices.dtype}",
    )
