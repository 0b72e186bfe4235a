"""Along one dimension: the gather, scatter and index_* families."""

from types import NotImplementedType

import torch
from torch import Tensor
from torch.types import Number

from . import _scattering
from ._indices import bounds_of, checked, read_elements, read_slices, with_a_dim
from ._scattering import along, start_from
from ._walks import replaced


def gather(x: Tensor, dim: int, index: Tensor, sparse_grad: bool, *, out: Tensor) -> None:
    x = with_a_dim(x)
    dim %= x.dim()
    read_elements(with_a_dim(out), x, dim, with_a_dim(index), bounds_of(dim, RuntimeError))


def index_select(x: Tensor, dim: int, index: Tensor, *, out: Tensor) -> None:
    x = with_a_dim(x)
    dim %= x.dim()
    if x.dim() > 1 and not out.numel():
        checked(with_a_dim(index), x.shape[dim], bounds_of(dim, RuntimeError))
        return
    # The CPU has a separate kernel for dim 1, which raises another type of exception.
    bounds = bounds_of(dim, RuntimeError if dim == 1 else IndexError)
    read_slices(with_a_dim(out), x, dim, with_a_dim(index), bounds)


def scatter(
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str | None = None,
    include_self: bool = True,
    *,
    out: Tensor,
) -> NotImplementedType | None:
    if reduce == "mean" and x.dtype == torch.bool:
        return NotImplemented
    start_from(x, out)
    if index.numel():
        out, index, source = with_a_dim(out), with_a_dim(index), with_a_dim(source)
        dim %= out.dim()
        if source.shape != index.shape:
            source = source.as_strided(index.shape, source.stride())
        bounds = bounds_of(dim, RuntimeError)
        _scattering.scatter(out, dim, index, bounds, source, reduce, include_self)
    return None


def scatter_value(
    x: Tensor, dim: int, index: Tensor, value: Number, reduce: str | None = None, *, out: Tensor
) -> None:
    source = _repeated(value, x, index.shape) if index.numel() else index
    scatter(x, dim, index, source, reduce, out=out)


def scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor) -> None:
    scatter(x, dim, index, source, "sum", out=out)


def index_add(
    x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Number, *, out: Tensor
) -> None:
    start_from(x, out)
    out, source = with_a_dim(out), with_a_dim(source)
    dim %= out.dim()
    # In these cases the CPU calls its scatter kernel, which raises RuntimeError.
    scatters = out.dim() > 1 and dim in (0, out.dim() - 1) and index.itemsize == 8 and alpha == 1
    bounds = bounds_of(dim, RuntimeError if scatters else IndexError)
    _scattering.scatter(out, dim, along(index, dim, source), bounds, source, "sum", alpha=alpha)


def index_reduce(
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str | None = None,
    include_self: bool = True,
    *,
    out: Tensor,
) -> NotImplementedType | None:
    """With no reduction, this is index_copy."""
    if reduce == "mean" and x.dtype == torch.bool:
        return NotImplemented
    start_from(x, out)
    out, source = with_a_dim(out), with_a_dim(source)
    dim %= out.dim()
    index, bounds = along(index, dim, source), bounds_of(dim, IndexError)
    _scattering.scatter(out, dim, index, bounds, source, reduce, include_self)
    return None


def index_fill(x: Tensor, dim: int, index: Tensor, value: Tensor | Number, *, out: Tensor) -> None:
    table = with_a_dim(out)
    dim %= table.dim()
    source = _repeated(value, x, replaced(table.shape, dim, index.numel()))
    start_from(x, out)
    bounds = bounds_of(dim, IndexError, True)
    _scattering.scatter(table, dim, along(index, dim, source), bounds, source)


def _repeated(value: Tensor | Number, like: Tensor, shape: tuple[int, ...]) -> Tensor:
    # Two elements are filled, because PyTorch skips its overflow check for a half type when it
    # fills only one.
    filler = value.to(like.dtype) if isinstance(value, Tensor) else like.new_full((2,), value)
    return filler.as_strided(shape, (0,) * len(shape))
