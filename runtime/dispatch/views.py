"""Expressing a custom view with ATen's view operators, the only ones that tracing can invert."""

import functools
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..ops.signature import Arguments, Signature, map_tensors, tensors_in
from .probes import untraced


@dataclass(frozen=True)
class _Geometry:
    """Where a tensor's elements lie, with symbolic lengths fixed to their present values."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    start: int = 0

    @classmethod
    def of(cls, tensor: Tensor, start: int = 0) -> "_Geometry":
        shape, strides = tuple(map(int, tensor.shape)), tuple(map(int, tensor.stride()))
        return cls(shape, strides, tensor.dtype, start)

    @property
    def long_dims(self) -> list[int]:
        """The dimensions along which the address changes, outermost first."""
        dims = (dim for dim, length in enumerate(self.shape) if length > 1 and self.strides[dim])
        return sorted(dims, key=lambda dim: -self.strides[dim])


def view_like_kernel(signature: Signature, arguments: Arguments) -> Any:
    """Make the operator's view, by seeing what its kernel does to a blank tensor."""
    described = compat.tree_map(_fixed, arguments)

    device = signature.op.namespace

    def probe(value: int) -> Any:
        def allocate(blank: _Geometry) -> Tensor:
            shape, strides, dtype = blank.shape, blank.strides, blank.dtype
            if blank is described[signature.names[0]]:
                return torch.empty_strided(shape, strides, dtype=dtype, device=device)
            return torch.full(shape, value, dtype=dtype, device="cpu").to(device)

        views = signature.call(compat.tree_map_only(_Geometry, allocate, described))
        return map_tensors(lambda view: _Geometry.of(view, int(view.storage_offset())), views)

    views = untraced(lambda: probe(0))
    if len(list(tensors_in(arguments.values()))) > 1 and untraced(lambda: probe(1)) != views:
        raise NotImplementedError(
            f"{signature.name} cannot be traced, because its view depends on a tensor's values. "
            "Pass those as numbers."
        )
    return compat.tree_map(functools.partial(_rebuild, arguments[signature.names[0]]), views)


def view_like(base: Tensor, view: Tensor) -> Tensor:
    """Make `view` of `base` again, with ATen's operators."""
    start = view.storage_offset() - base.storage_offset() * base.itemsize // view.itemsize
    return _rebuild(base, _Geometry.of(view, int(start)))


def _fixed(value: Any) -> Any:
    if isinstance(value, Tensor):
        return _Geometry.of(value)
    if isinstance(value, torch.SymInt):
        return int(value)
    return float(value) if isinstance(value, torch.SymFloat) else value


def _rebuild(base: Tensor, view: _Geometry) -> Tensor:
    source = _Geometry.of(base)
    # torch.compile refuses a write through as_strided, so slicing and `view` are tried first.
    if view.dtype == base.dtype and 0 not in (*view.shape, *source.shape):
        index = _slices(source, view)
        if index is not None:
            sliced = base[index]
            others = [dim for dim in range(base.dim()) if dim not in source.long_dims]
            return _arranged(sliced.permute(*source.long_dims, *others) if index else sliced, view)
        if base.is_contiguous() and (count := _dense_count(view)):
            return _arranged(base.view(-1)[view.start : view.start + count], view)
    span = 1 + sum((source.shape[dim] - 1) * source.strides[dim] for dim in source.long_dims)
    memory = base.as_strided((span if base.numel() else 0,), (1,))
    memory = memory if view.dtype == base.dtype else memory.view(view.dtype)
    # An offset given to as_strided is absolute, while a graph is reused for inputs at any offset.
    return memory[view.start :].as_strided(view.shape, view.strides)


def _slices(source: _Geometry, view: _Geometry) -> tuple[slice, ...] | None:
    """The index that picks the view's elements, if each of its dimensions is the source's."""
    index = [slice(0, 1)] * len(source.shape)
    unplaced, rest = view.long_dims, view.start
    for dim in source.long_dims:
        first, rest = divmod(rest, source.strides[dim])
        count = step = 1
        if unplaced and view.strides[unplaced[0]] % source.strides[dim] == 0:
            placed = unplaced.pop(0)
            count, step = view.shape[placed], view.strides[placed] // source.strides[dim]
        last = first + (count - 1) * step
        if last >= source.shape[dim]:
            return None
        index[dim] = slice(first, last + 1, step)
    return None if unplaced or rest else tuple(index)


def _dense_count(view: _Geometry) -> int | None:
    """How many elements the view covers, if they lie side by side."""
    count = 1
    for dim in reversed(view.long_dims):
        if view.strides[dim] != count:
            return None
        count *= view.shape[dim]
    return count


def _arranged(elements: Tensor, view: _Geometry) -> Tensor:
    """Give the view's dimensions to its elements, which come in the order of their addresses."""
    others = [dim for dim in range(len(view.shape)) if dim not in view.long_dims]
    order = [*view.long_dims, *others]
    shaped = elements.view([view.shape[dim] for dim in view.long_dims] + [1] * len(others))
    permuted = shaped.permute([order.index(dim) for dim in range(len(order))])
    return permuted if permuted.shape == view.shape else permuted.expand(view.shape)
