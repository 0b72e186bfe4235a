"""Average pooling of any rank. A box is averaged one axis at a time, and so is its gradient."""

import functools
from typing import Any

import torch
from torch import Tensor

from ...launching import Kernel, real_dtype
from ._pooling import Sizes, adaptive, sliding
from ._separable import axis_by_axis, summing, sums, transposed

_AVERAGES = Kernel("separable.averages")


def avg_pool2d(self: Tensor, *options: Any, out: Tensor) -> None:
    _average(self, _boxes(self, out.shape[-2:], *options), out)


def avg_pool3d(self: Tensor, *options: Any, out: Tensor) -> None:
    _average(self, _boxes(self, out.shape[-3:], *options), out)


def avg_pool2d_backward(grad: Tensor, self: Tensor, *options: Any, out: Tensor) -> None:
    _distribute(grad, _boxes(self, grad.shape[-2:], *options), out)


def avg_pool3d_backward(grad: Tensor, self: Tensor, *options: Any, out: Tensor) -> None:
    _distribute(grad, _boxes(self, grad.shape[-3:], *options), out)


def adaptive_avg_pool(self: Tensor, output_size: Sizes, *, out: Tensor) -> None:
    _average(self, adaptive(self, output_size), out)


def adaptive_avg_pool2d_backward(grad: Tensor, self: Tensor, *, out: Tensor) -> None:
    _distribute(grad, adaptive(self, grad.shape[-2:]), out)


def adaptive_avg_pool3d_backward(grad: Tensor, self: Tensor, *, out: Tensor) -> None:
    _distribute(grad, adaptive(self, grad.shape[-3:]), out)


def _boxes(
    x: Tensor,
    counts: Sizes,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> list[Tensor]:
    return sliding(x, counts, kernel_size, stride, padding, [1], count_include_pad, divisor)


def _average(x: Tensor, tables: list[Tensor], out: Tensor) -> None:
    if x.is_floating_point():
        steps = [summing(_AVERAGES, table, table[2], TRANSPOSED=False) for table in tables]
        axis_by_axis(x, out, steps, real_dtype(x.dtype))
    else:
        # An integer is truncated only once.
        axis_by_axis(x, out, list(map(sums, tables)), x.dtype)
        volumes = functools.reduce(lambda a, b: a[..., None] * b, (table[2] for table in tables))
        torch.div(out, volumes, rounding_mode="trunc", out=out)


def _distribute(grad: Tensor, tables: list[Tensor], out: Tensor) -> None:
    steps = [
        summing(_AVERAGES, transposed(table, size), table[2], TRANSPOSED=True)
        for table, size in zip(tables, out.shape[-len(tables) :], strict=True)
    ]
    axis_by_axis(grad, out, steps, real_dtype(grad.dtype))
