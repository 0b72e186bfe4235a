"""Reading and writing by subscripts, masks and flat indices."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from ...launching import Fault
from ._indices import (
    Bounds,
    Slices,
    flat_slices,
    joint_slices,
    read_slices,
    set_positions,
    unravel,
)
from ._scattering import along, scatter, start_from
from ._walks import replaced

_MASK_DTYPES = (torch.bool, torch.uint8)
_FLAT = Bounds(
    Fault(IndexError, "out of range: tried to access index {0} on a tensor of {1} elements."), True
)


def index(x: Tensor, indices: Sequence[Tensor | None], *, out: Tensor) -> None:
    read_slices(out, *_subscripted(x, indices))


def index_put(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool,
    unsafe: bool,
    *,
    out: Tensor,
) -> None:
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    if any(index.dtype == torch.uint8 for index in given.values()):
        warnings.warn(
            "indexing with dtype torch.uint8 is now deprecated, "
            "please use a dtype torch.bool instead.",
            stacklevel=1,
        )
    start_from(x, out)
    if len(given) == values.numel() == 1 and not accumulate:
        ((dim, mask),) = given.items()
        if mask.dtype in _MASK_DTYPES:
            # Unlike indexing, masked_fill_ does not wait for the device to count the mask.
            mask = mask.view(*mask.shape, *[1] * (x.dim() - dim - mask.dim()))
            out.masked_fill_(mask.bool(), values.view(()))
            return
    _write_slices(_subscripted(out, indices), values, accumulate)


def _subscripted(x: Tensor, indices: Sequence[Tensor | None]) -> Slices:
    by_dim: dict[int, Tensor] = {}
    dim = 0
    for index in indices:
        if index is not None and index.dtype in _MASK_DTYPES:
            flat, shape = set_positions(index.bool()), tuple(index.shape)
            if x.is_contiguous() or not shape:
                x = x.view(*x.shape[:dim], index.numel(), *x.shape[dim + len(shape) :])
                shape = (index.numel(),)
            by_dim.update(enumerate(unravel(flat, shape), dim))
            dim += len(shape)
            continue
        if index is not None:
            by_dim[dim] = index
        dim += 1
    if not by_dim:
        raise RuntimeError("at least one index must be provided")
    return joint_slices(x, by_dim, from_end=True)


def _write_slices(slices: Slices, values: Tensor, accumulate: bool) -> None:
    table, dim, places, bounds = slices
    shape = replaced(table.shape, dim, *places.shape)
    try:
        values = values.expand(shape)
    except RuntimeError:
        # The contract cannot check this, because a mask's count is not known until now.
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to "
            f"indexing result of shape {list(shape)}"
        ) from None
    if places.dim() != 1:
        places, values = (
            places.reshape(-1),
            values.reshape(replaced(table.shape, dim, places.numel())),
        )
    scatter(table, dim, along(places, dim, values), bounds, values, "sum" if accumulate else None)


def take(x: Tensor, index: Tensor, *, out: Tensor) -> None:
    read_slices(out, *flat_slices(x, index, _FLAT))


def put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool, *, out: Tensor) -> None:
    start_from(x, out)
    _write_slices(flat_slices(out, index.reshape(-1), _FLAT), source.reshape(-1), accumulate)


def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    positions = set_positions(mask)
    out = x.new_empty(positions.shape)
    take(x, positions, out=out)
    return out


def masked_scatter(x: Tensor, mask: Tensor, source: Tensor, *, out: Tensor) -> None:
    positions = set_positions(mask.expand(x.shape))
    if len(positions) > source.numel():
        raise RuntimeError("Number of elements of source < number of ones in mask")
    put(x, positions, source.reshape(-1)[: len(positions)], False, out=out)


def nonzero(x: Tensor) -> Tensor:
    return unravel(set_positions(x.bool()), x.shape).t()


def nonzero_static(x: Tensor, size: int, fill_value: int, *, out: Tensor) -> None:
    out.copy_(unravel(set_positions(x.bool(), size), x.shape).t())
    if fill_value != -1:
        out.masked_fill_(out < 0, fill_value)
