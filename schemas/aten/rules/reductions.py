"""Reductions, norms and scans."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.types import Number

from ._common import empty, is_inexact, require, require_shape, wrap_dim
from ._dimensions import reduced_shape, selected_shape

_Dims = Sequence[int] | None


def nansum(
    x: Tensor, dim: _Dims, keepdim: bool, dtype: torch.dtype | None, *, out: Tensor | None
) -> Tensor:
    return empty(reduced_shape(x, dim, keepdim), _accumulated(x, dtype, out))


def prod(x: Tensor, dtype: torch.dtype | None) -> Tensor:
    return empty((), _accumulated(x, dtype))


def trace(x: Tensor) -> Tensor:
    require(x.dim() == 2, f"trace: expected a matrix, but got tensor with dim {x.dim()}")
    return empty((), _accumulated(x))


def _accumulated(
    x: Tensor, dtype: torch.dtype | None = None, out: Tensor | None = None
) -> torch.dtype:
    if dtype is not None:
        return dtype
    if out is not None:
        return out.dtype
    return x.dtype if is_inexact(x.dtype) else torch.int64


def count_nonzero(x: Tensor, dim: _Dims) -> Tensor:
    return empty(reduced_shape(x, dim, False), torch.int64)


def check_mean(
    x: Tensor, dim: _Dims, keepdim: bool, dtype: torch.dtype | None, *, out: Tensor | None
) -> None:
    if out is not None and not is_inexact(out.dtype):
        raise RuntimeError(f"mean(): the result can't be cast to the output type {out.dtype}")


def check_hash(x: Tensor, dim: _Dims, keepdim: bool, mode: int) -> None:
    require(mode == 0, f"Unknown hash_tensor mode: {mode}")


def spread(
    x: Tensor, dim: _Dims, correction: Number | None, keepdim: bool, *, out: Tensor | None
) -> Tensor:
    require(is_inexact(x.dtype), "std and var only support floating point and complex dtypes")
    require(not isinstance(correction, complex), "std and var need a real correction")
    # The CPU computes in the precision of a wider out=.
    dtype = x.dtype if out is None else torch.promote_types(x.dtype, out.dtype)
    return empty(reduced_shape(x, dim, keepdim), dtype.to_real())


def spread_and_mean(
    x: Tensor, dim: _Dims, correction: Number | None, keepdim: bool
) -> tuple[Tensor, Tensor]:
    result = spread(x, dim, correction, keepdim, out=None)
    return result, empty(result.shape, x.dtype)


def extreme(x: Tensor) -> Tensor:
    require(
        x.numel(),
        "Expected reduction dim to be specified for input.numel() == 0. "
        "Specify the reduction dim with the 'dim' argument.",
    )
    return empty((), x.dtype)


def extremes(x: Tensor, dim: int | None = None, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    each = extreme(x) if dim is None else empty(selected_shape("aminmax", x, dim, keepdim), x.dtype)
    return each, each


def powsum(
    x: Tensor, order: Number, dim: _Dims, keepdim: bool, dtype: torch.dtype | None
) -> Tensor:
    return empty(reduced_shape(x, dim, keepdim), (dtype or x.dtype).to_real())


def check_renorm(x: Tensor, order: Number, dim: int, maxnorm: Number) -> None:
    dim = wrap_dim(dim, x.dim())
    require(
        order != math.inf or 0 not in x.shape[:dim] + x.shape[dim + 1 :],
        "renorm cannot compute the inf norm over an empty dimension, which has no identity",
    )


def scan(x: Tensor, dim: int) -> Tensor:
    wrap_dim(dim, x.dim())
    return x


def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    indices: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    unsafe: bool,
    initial: Number | None,
) -> Tensor:
    require(indices is None, "segment_reduce(): indices based reduction is not supported yet.")
    return empty(_segmented_shape(data, reduce, lengths, offsets, axis), data.dtype)


def segment_reduce_backward(
    grad: Tensor,
    output: Tensor,
    data: Tensor,
    reduce: str,
    lengths: Tensor | None,
    offsets: Tensor | None,
    axis: int,
    initial: Number | None,
) -> Tensor:
    shape = _segmented_shape(data, reduce, lengths, offsets, axis)
    require_shape("grad", grad, shape)
    require_shape("output", output, shape)
    return empty(data.shape, grad.dtype)


def _segmented_shape(
    data: Tensor, reduce: str, lengths: Tensor | None, offsets: Tensor | None, axis: int
) -> list[int]:
    axis = wrap_dim(axis, data.dim())
    require(data.dim(), "segment_reduce(): data must have a dimension", IndexError)
    require(
        reduce in ("sum", "prod", "mean", "max", "amax", "min", "amin"),
        f"reduce argument must be either sum, prod, mean, amax or amin, got {reduce}",
    )
    given = lengths if offsets is None else offsets
    if given is None:
        raise RuntimeError("segment_reduce(): Either lengths or offsets must be defined.")
    require(
        given.dtype in (torch.int32, torch.int64)
        and given.dim() == axis + 1
        and given.shape[:-1] == data.shape[:axis],
        "segment_reduce(): Expected lengths or offsets of integers, whose last dimension is "
        f"axis and whose others match data, but got {given.dtype} of shape {list(given.shape)}",
    )
    segments = given.shape[-1] - (offsets is not None)
    return [*data.shape[:axis], segments, *data.shape[axis + 1 :]]
