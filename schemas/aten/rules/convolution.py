"""Convolution, and the unfolding that it is made of."""

import math
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ._common import empty, require, require_shape
from ._windows import Sizes, Window, per_axis, require_lengths, require_planes, require_room

_Gradients: TypeAlias = tuple[Tensor | None, ...]


def on_cpu(*arguments: Any) -> Tensor:
    return torch.ops.aten.convolution.default(*arguments)


def backward_on_cpu(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return torch.ops.aten.convolution_backward.default(grad, x, weight, [grad.size(1)], *rest)


def convolution(x: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    require(weight.numel(), f"non-empty weight tensor expected, but got: {list(weight.shape)}")
    return _convolved(x, weight, *rest)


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
) -> Tensor:
    require(weight.dim() >= 3, "weight should have at least three dimensions")
    require(groups > 0, "non-positive groups is not supported")
    window = Window.checked(weight.dim() - 2, weight.shape[2:], stride, padding, dilation)
    taken, given = weight.size(1) * groups, weight.size(0)
    if transposed:
        taken, given = given, taken
    require(
        weight.size(0) % groups == 0 and x.dim() == weight.dim() and x.size(1) == taken,
        f"Given groups={groups} and weight of size {list(weight.shape)}, expected a batch "
        f"with {taken} channels, but got input of size {list(x.shape)}",
    )
    require_planes(x, weight.dim() - 2)
    require_shape("bias", bias, [given])
    size = x.shape[2:]
    spatial = _transposed_size(size, window, output_padding) if transposed else window.counts(size)
    return empty([x.size(0), given, *spatial], x.dtype)


def convolution_backward(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> _Gradients:
    *options, output_mask = rest
    require_shape("grad_output", grad, convolution(x, weight, None, *options).shape)
    gradients = (x, weight, empty([grad.size(1)], grad.dtype))
    return tuple(g if wanted else None for g, wanted in zip(gradients, output_mask, strict=True))


def slow_conv2d(x: Tensor, *rest: Any) -> Tensor:
    require(x.dim() == 4, f"Expected 4D input tensor, but got: {list(x.shape)}")
    return _slow_conv(2, x, *rest)


def slow_conv2d_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    output_mask: list[bool],
) -> _Gradients:
    slow_conv2d(x, weight, kernel_size, None, stride, padding)
    return convolution_backward(grad, x, weight, stride, padding, [1], False, [0], 1, output_mask)


def slow_conv3d(x: Tensor, *rest: Any) -> Tensor:
    require(x.dim() == 5, f"Expected 5D input tensor, but got: {list(x.shape)}")
    return _slow_conv(3, x, *rest)


def slow_conv_dilated2d(*arguments: Any) -> Tensor:
    return _slow_conv(2, *arguments)


def slow_conv_dilated3d(*arguments: Any) -> Tensor:
    return _slow_conv(3, *arguments)


def check_slow_conv_transpose2d(*arguments: Any) -> None:
    _slow_conv(2, *arguments)


def slow_conv_transpose3d(*arguments: Any) -> Tensor:
    return _slow_conv(3, *arguments)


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
    """For the operators that want a value for every spatial dimension."""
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
) -> Tensor:
    """The ungrouped operators that predate `convolution`.

    `rest` is empty, or the dilation, or for a transposed one the output padding and the dilation.
    """
    dilation = rest[-1] if rest else [1] * rank
    transposed = len(rest) == 2
    output_padding = rest[0] if transposed else [0]
    _spelled_window(rank, kernel_size, stride, padding, dilation)
    if transposed:
        require_lengths(rank, output_padding=output_padding)
        require(x.numel(), f"non-empty input tensor expected, but got: {list(x.shape)}")
    require_shape("weight", weight, [*weight.shape[:2], *kernel_size])
    require_planes(x, rank)
    batched = x.dim() == weight.dim()
    batch = x if batched else empty([1, *x.shape], x.dtype)
    # Only the dilated ones may have no output channels.
    convolve = _convolved if len(rest) == 1 else convolution
    result = convolve(batch, weight, bias, stride, padding, dilation, transposed, output_padding, 1)
    return result if batched else empty(result.shape[1:], x.dtype)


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
    require_room(size, result)
    return result
