"""Checking indices, reading by index, and converting masks or several indices to a single index."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...launching import RUN, Fault, Kernel
from ._geometry import ceil_div
from ._walks import launch_walks, plan_walks, replaced

_READ = Kernel("gather.read")
_OFFSETS = Kernel("gather.offsets")
_UNRAVEL = Kernel("gather.unravel")
_COUNT = Kernel("masks.count")
_POSITIONS = Kernel("masks.positions")

_MASK_BLOCK = max(RUN, 64)


class Bounds(NamedTuple):
    """What an index out of range raises, and whether a negative one counts from the end."""

    fault: Fault
    from_end: bool = False


@functools.cache
def bounds_of(dim: int, error: type[Exception], from_end: bool = False) -> Bounds:
    message = f"index {{0}} is out of bounds for dimension {dim} with size {{1}}"
    return Bounds(Fault(error, message), from_end)


def with_a_dim(x: Tensor) -> Tensor:
    return x if x.dim() else x.view(1)


def unexpanded(x: Tensor, kept: int | None = None) -> Tensor:
    """`x` with each expanded (stride 0) dimension but `kept` narrowed to size 1."""
    for dim, stride in enumerate(x.stride()):
        if not stride and dim != kept and x.shape[dim] > 1:
            x = x.narrow(dim, 0, 1)
    return x


def as_int64(index: Tensor) -> Tensor:
    return index if index.dtype == torch.int64 else unexpanded(index).long().expand(index.shape)


def read_elements(out: Tensor, table: Tensor, dim: int, index: Tensor, bounds: Bounds) -> None:
    """As `gather`: the index has the result's shape."""
    index, strides = as_int64(index), table.stride()
    walks = plan_walks(out.shape, out.stride(), replaced(strides, dim, 0), index.stride())
    size, pitch = table.shape[dim], strides[dim]
    launch_walks(_READ, walks, out, table, index, size, pitch, bounds.from_end, bounds.fault)


def read_slices(out: Tensor, table: Tensor, dim: int, index: Tensor, bounds: Bounds) -> None:
    """As `index_select`, with the index's dimensions in place of `dim`."""
    index, strides = as_int64(index), table.stride()
    of_table = replaced(strides, dim, *(0,) * index.dim())
    of_index = replaced((0,) * len(strides), dim, *index.stride())
    walks = plan_walks(out.shape, out.stride(), of_table, of_index)
    size, pitch = table.shape[dim], strides[dim]
    launch_walks(_READ, walks, out, table, index, size, pitch, bounds.from_end, bounds.fault)


def checked(index: Tensor, size: int, bounds: Bounds) -> Tensor:
    """A contiguous int64 copy of `index`, with negative indices wrapped if `bounds` allows them.

    An index that is out of range records a fault and becomes -1.
    """
    places = index.new_empty(index.shape, dtype=torch.int64)
    _offsets(places, index, size, 1, bounds, adds=False)
    return places


def _offsets(out: Tensor, index: Tensor, size: int, pitch: int, bounds: Bounds, adds: bool) -> None:
    index = as_int64(index)
    walks = plan_walks(out.shape, out.stride(), index.stride())
    launch_walks(_OFFSETS, walks, out, index, size, pitch, bounds.from_end, adds, bounds.fault)


class Slices(NamedTuple):
    """Slices of a table, which one index selects along `dim`."""

    table: Tensor
    dim: int
    places: Tensor
    bounds: Bounds


def joint_slices(x: Tensor, indices: dict[int, Tensor], from_end: bool) -> Slices:
    """Express indexing `x` along several dimensions as indexing a view of it along one."""
    first = min(indices)
    if len(indices) == 1:
        return Slices(x, first, indices[first], bounds_of(first, IndexError, from_end))
    try:
        broadcast = torch.broadcast_tensors(*indices.values())
    except RuntimeError:
        raise IndexError(
            "shape mismatch: indexing tensors could not be broadcast together with shapes "
            + ", ".join(str(list(index.shape)) for index in indices.values())
        ) from None
    offsets = x.new_empty(broadcast[0].shape, dtype=torch.int64)
    for dim, index in zip(indices, broadcast, strict=True):
        bounds = bounds_of(dim, IndexError, from_end)
        _offsets(offsets, index, x.shape[dim], x.stride(dim), bounds, adds=dim != first)
    # As in NumPy, the indices' dimensions replace the indexed ones if those are adjacent, and
    # otherwise come first.
    place = first if max(indices) - first < len(indices) else 0
    # The view's indexed dimension has stride 1, so that an index into it is a storage offset. Only
    # the offsets that valid indices give are elements of `x`.
    span = 1 + sum((x.shape[dim] - 1) * x.stride(dim) for dim in indices) if x.numel() else 0
    axes = [(x.shape[dim], x.stride(dim)) for dim in range(x.dim()) if dim not in indices]
    axes.insert(place, (span, 1))
    sizes, strides = zip(*axes, strict=True)
    return Slices(x.as_strided(sizes, strides), place, offsets, bounds_of(first, IndexError))


def flat_slices(x: Tensor, flat: Tensor, bounds: Bounds) -> Slices:
    """The elements of `x` at positions in row-major order."""
    if x.dim() == 1 or x.is_contiguous():
        return Slices(x.view(-1), 0, flat, bounds)
    x = x.squeeze()
    return joint_slices(
        x, dict(enumerate(unravel(checked(flat, x.numel(), bounds), x.shape))), False
    )


def unravel(flat: Tensor, shape: Sequence[int]) -> Tensor:
    """Convert row-major positions, a contiguous tensor, to coordinates of shape (ndim, ...)."""
    if len(shape) == 1:
        return flat.unsqueeze(0)
    coordinates, count = flat.new_empty((len(shape), *flat.shape)), flat.numel()
    for dim, size in enumerate(shape):
        inner = math.prod(shape[dim + 1 :])
        _UNRAVEL(ceil_div(count, RUN), coordinates[dim], flat, count, size, inner)
    return coordinates


def set_positions(mask: Tensor, size: int | None = None) -> Tensor:
    """The row-major positions where `mask` is set. With `size`, that many, padded with -1."""
    mask, length = mask.contiguous(), mask.numel()
    blocks = ceil_div(length, _MASK_BLOCK)
    ends = mask.new_empty(blocks, dtype=torch.int64)
    _COUNT(blocks, ends, mask, length, _MASK_BLOCK)
    if blocks > 1:
        ends = ends.cumsum(0)
    if size is None:
        positions = ends.new_empty(int(ends[-1]) if blocks else 0)
    else:
        positions = ends.new_full((size,), -1)
    _POSITIONS(blocks, positions, mask, ends, _MASK_BLOCK, len(positions))
    return positions
