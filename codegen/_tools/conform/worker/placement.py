"""A private copy of a call's arguments on one device."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.reference import Change, precise_dtype
from .trial import LeftOut, OnHost, Trial, map_leaves


@dataclass
class Memory:
    """All of one storage as a flat tensor, its copy, and the arguments that are views of it."""

    original: Tensor
    placed: Tensor
    views: list[tuple[Tensor, Tensor]] = field(default_factory=list)

    def changes(self) -> Tensor | None:
        """Which elements no longer have their original bits, or None if all do."""
        if not self.original.numel():
            return None
        before = self.original.view(torch.uint8)
        after = self.placed.cpu().view(torch.uint8)
        if torch.equal(before, after):
            return None
        return (before != after).view(self.original.numel(), -1).any(dim=1)

    def gaps(self) -> Tensor:
        """Which elements belong to no argument."""
        unused = torch.ones(self.original.shape, dtype=torch.bool)
        for view, _ in self.views:
            unused.as_strided(view.shape, view.stride(), view.storage_offset()).fill_(False)
        return unused


class Placement:
    """A trial's arguments, copied to a device.

    Whole storages are copied, which keeps strides, offsets and overlap between arguments. If
    `change` is given, it is applied to each storage, and the call is made in double precision.
    """

    def __init__(self, trial: Trial, device: str, change: Change | None = None) -> None:
        self._device, self._change = device, change
        self._memories: dict[tuple[int, torch.dtype], Memory] = {}
        self._tensors: dict[int, Tensor] = {}
        self.modules: list[torch.nn.Module] = []
        self.args = map_leaves(self._place, trial.args)
        self.kwargs = map_leaves(self._place, trial.kwargs)

    @property
    def memories(self) -> list[Memory]:
        return list(self._memories.values())

    @property
    def tensors(self) -> list[Tensor]:
        return list(self._tensors.values())

    def _place(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            if id(value) not in self._tensors:
                self._tensors[id(value)] = self._place_tensor(value)
            return self._tensors[id(value)]
        if isinstance(value, OnHost):
            return value.tensor.detach().clone()
        if isinstance(value, torch.nn.Module):
            module = copy.deepcopy(value)
            self.modules.append(
                module._apply(self._change) if self._change else module.to(self._device)
            )
            return module
        if isinstance(value, torch.dtype) and self._change:
            return precise_dtype(value)
        if isinstance(value, str | torch.device) and str(value) == "cpu":
            return self._device if isinstance(value, str) else torch.device(self._device)
        return value

    def _place_tensor(self, tensor: Tensor) -> Tensor:
        require_dense(tensor)
        storage = tensor.untyped_storage()
        key = (storage._cdata, tensor.dtype)
        if key not in self._memories:
            flat = torch.empty(0, dtype=tensor.dtype).set_(storage)
            changed = self._change(flat) if self._change else flat
            self._memories[key] = Memory(flat, changed.to(self._device, copy=True))
        memory = self._memories[key]
        placed = memory.placed.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
        if tensor.is_conj():
            placed = placed.conj()
        if tensor.is_neg():
            placed = torch._neg_view(placed)
        placed = placed.detach().requires_grad_(tensor.requires_grad)
        memory.views.append((tensor, placed))
        return placed


def require_dense(tensor: Tensor) -> None:
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise LeftOut("a tensor is not dense")
