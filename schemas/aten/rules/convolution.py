"""Convolution, im2col and col2im."""

import math
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ._common import empty, require, require_shape
from ._windows import (
    Sizes,
    Window,
    per_axis,
    require_dimensions,
    require_lengths,
    require_planes,
    require_room,
)

_Gradients: TypeAlias = tuple[Tensor | None, ...]


def on_cpu(*arguments: Any) -> Tensor:
    return torch.ops.aten.convolution.default(*arguments)


def backward_on_cpu(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return torch.ops.aten.convolution_backward.default(grad, x, weight, [grad.size(1)], *rest)


def convolution(x: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    _require_filled("weight", weight)
    require(weight.dim() >= 3, "weight should have at least three dimensions")
    result = _convolved(x, weight, *rest)
    require_planes(x, weight.dim() - 2)
    return result


def _convolved(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    crops: bool = False,
) -> Tensor:
    require(groups > 0, "non-positive groups is not supported")
    window = Window.checked(weight.dim() - 2, weight.shape[2:], stride, padding, dilation, crops)
    taken, given = weight.size(1) * groups, weight.size(0)
    if transposed:
        taken, given = given, taken
    require(
        weight.size(0) % groups == 0 and x.dim() == weight.dim() and x.size(1) == taken,
        f"Given groups={groups} and weight of size {list(weight.shape)}, expected a batch "
        f"with {taken} channels, but got input of size {list(x.shape)}",
    )
    require_shape("bias", bias, [given])
    size = x.shape[2:]
    spatial = _transposed_size(size, window, output_padding) if transposed else window.counts(size)
    return empty([x.size(0), given, *spatial], x.dtype)


def convolution_backward(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> _Gradients:
    *options, output_mask = rest
    return _gradients(grad, convolution(x, weight, None, *options), x, weight, output_mask)


def slow_conv2d(
    x: Tensor, weight: Tensor, kernel_size: Sizes, bias: Tensor | None, *rest: Sizes
) -> Tensor:
    require_dimensions("bias", bias, 1)
    require(x.dim() == 4, f"Expected 4D input tensor, but got: {list(x.shape)}")
    require_planes(x, 2, filled=2)
    # The weight may be flattened to (filters, channels * kernel elements).
    if weight.dim() == 2 and (taps := math.prod(kernel_size)) > 0 and weight.size(1) % taps == 0:
        weight = empty([weight.size(0), weight.size(1) // taps, *kernel_size], weight.dtype)
    _require_filled("weight", weight)
    if weight.dim() > 1 and not x.size(1):
        x = empty([x.size(0), weight.size(1), *x.shape[2:]], x.dtype)
    return _slow_conv(2, x, weight, kernel_size, bias, *rest)


def slow_conv2d_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    output_mask: list[bool],
) -> _Gradients:
    result = slow_conv2d(x, weight, kernel_size, None, stride, padding)
    require_dimensions("grad_output", grad, 2)
    return _gradients(grad, result, x, weight, output_mask)


def slow_conv3d(
    x: Tensor, weight: Tensor, kernel_size: Sizes, bias: Tensor | None, *rest: Sizes
) -> Tensor:
    require_dimensions("bias", bias, 1)
    require(x.dim() == 5, f"Expected 5D input tensor, but got: {list(x.shape)}")
    require_planes(x, 3)
    _require_filled("weight", weight)
    # slow_conv3d has no `groups` argument, and infers the number from the channels.
    groups = max(1, x.size(1) // weight.size(1)) if weight.dim() > 1 else 1
    return _slow_conv(3, x, weight, kernel_size, bias, *rest, groups=groups)


def slow_conv_dilated2d(*arguments: Any) -> Tensor:
    return _slow_conv(2, *arguments)


def slow_conv_dilated3d(*arguments: Any) -> Tensor:
    return _slow_conv(3, *arguments)


def check_slow_conv_transpose2d(*arguments: Any) -> None:
    _slow_conv(2, *arguments)


def slow_conv_transpose3d(
    x: Tensor, weight: Tensor, kernel_size: Sizes, bias: Tensor | None, *rest: Sizes
) -> Tensor:
    _require_filled("input", x)
    require_dimensions("bias", bias, 1)
    return _slow_conv(3, x, weight, kernel_size, bias, *rest)


def im2col(x: Tensor, kernel_size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Tensor:
    window = _spelled_window(2, kernel_size, stride, padding, dilation)
    require_planes(x, 2)
    *batch, channels, height, width = x.shape
    blocks = math.prod(window.counts([height, width]))
    return empty([*batch, channels * math.prod(kernel_size), blocks], x.dtype)


def col2im(
    columns: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes,
    padding: Sizes,
    stride: Sizes,
) -> Tensor:
    require_lengths(2, output_size=output_size)
    window = _spelled_window(2, kernel_size, stride, padding, dilation)
    require_planes(columns, 1)
    *batch, height, length = columns.shape
    blocks = math.prod(window.counts(output_size))
    channels, remainder = divmod(height, math.prod(kernel_size))
    require(
        remainder == 0 and length == blocks,
        "Expected size of input's dimension 1 to be divisible by the product of kernel_size "
        f"{list(kernel_size)} and dimension 2 to match the {blocks} sliding blocks, "
        f"but got input of shape {list(columns.shape)}",
    )
    return empty([*batch, channels, *output_size], columns.dtype)


def _spelled_window(
    rank: int, kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes
) -> Window:
    """A window for the operators that require a value for every spatial dimension."""
    require_lengths(
        rank, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation
    )
    return Window.checked(rank, kernel_size, stride, padding, dilation)


def _slow_conv(
    rank: int,
    x: Tensor,
    weight: Tensor,
    kernel_size: Sizes,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    *rest: Sizes,
    groups: int = 1,
) -> Tensor:
    """The result of one of the slow_conv operators.

    `rest` is `()`, `(dilation,)` or, for a transposed convolution, `(output_padding, dilation)`.
    """
    dilation = rest[-1] if rest else [1] * rank
    transposed = len(rest) == 2
    output_padding = rest[0] if transposed else [0]
    require_lengths(
        rank, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation
    )
    if transposed:
        require_lengths(rank, output_padding=output_padding)
        _require_filled("input", x)
        _require_filled("weight", weight)
    require_shape("weight", weight, [*weight.shape[:2], *kernel_size])
    batched = x.dim() == weight.dim()
    batch = x if batched else empty([1, *x.shape], x.dtype)
    options = stride, padding, dilation, transposed, output_padding, groups
    result = _convolved(batch, weight, bias, *options, crops=True)
    require_room(x.shape[-rank:], result.shape[2:])
    return result if batched else empty(result.shape[1:], x.dtype)


def _gradients(
    grad: Tensor, result: Tensor, x: Tensor, weight: Tensor, output_mask: list[bool]
) -> _Gradients:
    require_shape("grad_output", grad, result.shape)
    gradients = (x, weight, empty([grad.size(1)], grad.dtype))
    return tuple(g if wanted else None for g, wanted in zip(gradients, output_mask, strict=True))


def _require_filled(name: str, tensor: Tensor) -> None:
    require(tensor.numel(), f"non-empty {name} tensor expected, but got: {list(tensor.shape)}")


def _transposed_size(size: Sizes, window: Window, output_padding: Sizes) -> Sizes:
    extras = per_axis("output_padding", output_padding, len(size))
    result = []
    for length, extra, kernel, stride, padding, dilation in zip(size, extras, *window, strict=True):
        require(
            0 <= extra < max(stride, dilation),
            "output padding must be non-negative and smaller than either stride or dilation, "
            f"but got {list(extras)}",
        )
        result.append((length - 1) * stride - 2 * padding + dilation * (kernel - 1) + extra + 1)
    # A size of 0 is allowed, because whether the CPU raises for it depends on which kernel it
    # picks.
    if min(result) < 0:
        require_room(size, result)
    return result
