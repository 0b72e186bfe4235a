"""Tensors as bytes of their storage."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor


def extent(tensors: Iterable[Tensor]) -> int:
    """How many bytes of their shared storage the tensors reach. A device may allocate more."""

    def end(tensor: Tensor) -> int:
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        last = tensor.storage_offset() + sum((size - 1) * stride for size, stride in steps)
        return int(last + 1) * tensor.element_size()

    return max((end(each) for each in tensors if each.numel()), default=0)


def bytes_of(tensor: Tensor, count: int) -> Tensor:
    """The first `count` bytes of the tensor's storage, as a uint8 view."""
    flat = torch.empty(0, dtype=torch.uint8, device=tensor.device)
    return flat.set_(tensor.untyped_storage())[:count]


def share_storage(first: Tensor, second: Tensor) -> bool:
    return first.untyped_storage() is second.untyped_storage()


def footprint(tensor: Tensor) -> Tensor:
    """Which bytes of its storage a tensor's elements take."""
    taken = torch.zeros(tensor.untyped_storage().nbytes(), dtype=torch.bool)
    if tensor.numel():
        width = tensor.element_size()
        strides = [stride * width for stride in tensor.stride()]
        offset = tensor.storage_offset() * width
        taken.as_strided((*tensor.shape, width), (*strides, 1), offset).fill_(True)
    return taken


def overlap(first: Tensor, second: Tensor) -> bool:
    return share_storage(first, second) and bool((footprint(first) & footprint(second)).any())


def overlaps_itself(tensor: Tensor) -> bool:
    return not tensor.is_contiguous() and int(footprint(tensor).sum()) < tensor.nbytes


def layout(tensor: Tensor) -> tuple[object, ...]:
    """What determines where a tensor's elements lie. Strides of size-1 dimensions are left out."""
    if not tensor.numel():
        return tensor.dtype, tensor.shape
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    strides = [stride for size, stride in steps if size > 1]
    bits = tensor.is_conj(), tensor.is_neg()
    return tensor.dtype, tensor.shape, strides, tensor.storage_offset(), bits
