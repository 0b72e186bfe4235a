"""Max pooling in two and three dimensions, and unpooling."""

import math
from typing import Any

import torch
from torch import Tensor

from ...launching import RUN, Fault, Kernel, real_dtype
from ._geometry import ceil_div
from ._pooling import Sizes, adaptive, per_axis, sliding
from ._separable import shared_out
from ._working import Results, packed

_FRACTIONAL = Kernel("pooling.fractional")
_MAXIMA = Kernel("pooling.maxima")
_SCATTER = Kernel("pooling.scatter")

_BAD_INDEX = Fault(RuntimeError, "Found an invalid max index: {0} (planes have {1} elements)")
# 16 float32 channels of a pixel fill a cache line.
_SCATTERED_LANES = min(RUN, 16)


def max_pool2d(self: Tensor, *options: Any, out: tuple[Tensor, Tensor]) -> None:
    _max_pool(2, self, *options, out=out)


def max_pool3d(self: Tensor, *options: Any, out: tuple[Tensor, Tensor]) -> None:
    _max_pool(3, self, *options, out=out)


def adaptive_max_pool(self: Tensor, output_size: Sizes, *, out: tuple[Tensor, Tensor]) -> None:
    _pool(self, adaptive(self, output_size), *out)


def fractional_max_pool(
    self: Tensor,
    kernel_size: Sizes,
    output_size: Sizes,
    samples: Tensor,
    *,
    out: tuple[Tensor, Tensor],
) -> None:
    rank, tables = len(output_size), []
    planes = math.prod(self.shape[:-rank])
    for axis, (size, count, extent) in enumerate(
        zip(self.shape[-rank:], output_size, kernel_size, strict=True)
    ):
        # In two dimensions, and only there, the width's sample comes first.
        column = samples.select(2, 1 - axis if rank == 2 else axis).contiguous()
        tables.append(table := self.new_empty((planes, 2, count), dtype=torch.int64))
        _FRACTIONAL(planes * count, table, column, size, count, extent)
    _pool(self, tables, *out)


def max_pool2d_backward(grad: Tensor, self: Tensor, *options: Any, out: Tensor) -> None:
    """Serves every kind of max pooling: the last argument is always the indices."""
    _scatter(2, grad, options[-1], out, add=True)


def max_pool3d_backward(grad: Tensor, self: Tensor, *options: Any, out: Tensor) -> None:
    _scatter(3, grad, options[-1], out, add=True)


def max_unpool(
    self: Tensor, indices: Tensor, output_size: Sizes, *unused: Sizes, out: Tensor
) -> None:
    _scatter(len(output_size), self, indices, out, add=False)


def _max_pool(
    rank: int,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
    *,
    out: tuple[Tensor, Tensor],
) -> None:
    tables = sliding(x, out[0].shape[-rank:], kernel_size, stride, padding, dilation)
    _pool(x, tables, *out, dilation)


def _as_laid_out(rank: int, out: Tensor, *others: Tensor) -> tuple[int, list[Tensor]]:
    """Return the channel count and channels-last views if `out` is channels-last.

    Otherwise return 1 and the tensors unchanged.
    """
    channels = -rank - 1
    if out.stride(channels) != 1 or out.is_contiguous():
        return 1, [out, *others]
    return out.size(channels), [each.movedim(channels, -1) for each in (out, *others)]


def _pool(
    x: Tensor, tables: list[Tensor], values: Tensor, indices: Tensor, dilation: Sizes = (1,)
) -> None:
    rank, per_plane, inner = len(tables), tables[0].dim() == 3, 1
    flat = [1] * (3 - rank)
    axes = [
        [*flat, *each] for each in (x.shape[-rank:], values.shape[-rank:], per_axis(dilation, rank))
    ]
    if not per_plane:
        inner, (values, indices, x) = _as_laid_out(rank, values, indices, x)
    pixels = values.numel() // inner
    items, run, wide = shared_out(pixels, inner, x.numel() // values.numel())
    with Results() as results:
        maxima = results.written(values, x.dtype)
        places = results.written(indices, torch.int64)
        windows = [None, *tables][-3:]
        _MAXIMA(
            items,
            maxima,
            places,
            x.contiguous(),
            pixels,
            inner,
            run,
            *axes,
            *windows,
            per_plane,
            WIDE=wide,
        )


def _scatter(rank: int, values: Tensor, indices: Tensor, out: Tensor, add: bool) -> None:
    area, count = math.prod(out.shape[-rank:]), math.prod(values.shape[-rank:])
    inner, (out, values, indices) = _as_laid_out(rank, out, values, indices)
    items = out.numel() // (area * inner) * ceil_div(inner, _SCATTERED_LANES)
    dtype = real_dtype(out.dtype)
    with Results() as results:
        target = results.written(out, dtype)
        operands = target.zero_(), packed(values, dtype), indices.contiguous()
        _SCATTER(items, *operands, area, count, inner, _SCATTERED_LANES, _BAD_INDEX, ADD=add)
