"""The same values, laid out in memory in ways that a careless kernel gets wrong."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor


def junk(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    inexact = dtype.is_floating_point or dtype.is_complex
    return torch.full(tuple(shape), torch.nan if inexact else 111).to(dtype)


def junk_with_gaps(like: Tensor) -> Tensor:
    """Every second element of a larger block, starting at an offset."""
    return junk((*like.shape, 2), like.dtype)[..., 1]


def with_gaps(tensor: Tensor) -> Tensor:
    # A sample that is not contiguous was made so on purpose.
    if tensor.layout is not torch.strided or not tensor.is_contiguous():
        return tensor
    return junk_with_gaps(tensor).copy_(tensor)


def permuted(tensor: Tensor) -> Tensor:
    """Dense at an offset: channels-last with four or five dimensions, otherwise column-major."""
    if tensor.layout is not torch.strided or not tensor.is_contiguous():
        return tensor
    rank = tensor.dim()
    order = [0, *range(2, rank), 1] if rank in (4, 5) else list(reversed(range(rank)))
    block = junk((tensor.numel() + 4,), tensor.dtype)[4:].view([tensor.shape[d] for d in order])
    return block.permute([order.index(d) for d in range(rank)]).copy_(tensor)


def lazy(tensor: Tensor) -> Tensor:
    """With the conjugate bit if complex, with the negative bit if floating."""
    if tensor.layout is not torch.strided:
        return tensor
    if tensor.is_complex():
        return tensor.conj_physical().conj()
    return torch._neg_view(-tensor) if tensor.dtype in (torch.float32, torch.float64) else tensor
