"""Convolution of any rank, as matrix products with the unfolded input.

Inside, channels come before the batch, so that one product per group serves many samples.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from ._types import Array
from ._windows import Sizes, Window, check_planes, check_shape, per_axis

_Gradients: TypeAlias = tuple[Array | None, Array | None, Array | None]

# Unfolding multiplies the input's size by the kernel's, so it is done this many elements at a time.
_BLOCK_SIZE = 1 << 20


def convolution(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Array:
    window = Window.checked(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
    shape = _output_shape(x, weight, window, transposed, output_padding, groups)
    if transposed:
        result = _spread(x, weight, window, groups, shape[2:])
    else:
        result = _correlate(x, weight, window, groups, shape[2:])
    if bias is not None:
        check_shape("bias", bias, shape[1:2])
        result += bias.reshape(-1, *[1] * window.rank)
    return result


def convolution_backward(
    grad: Array,
    x: Array,
    weight: Array,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    output_mask: tuple[bool, ...],
) -> _Gradients:
    window = Window.checked(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
    shape = _output_shape(x, weight, window, transposed, output_padding, groups)
    check_shape("grad_output", grad, shape)
    grad_input = grad_weight = grad_bias = None
    if output_mask[0]:
        adjoint = _correlate if transposed else _spread
        grad_input = adjoint(grad, weight, window, groups, x.shape[2:])
    if output_mask[1]:
        image, response = (grad, x) if transposed else (x, grad)
        grad_weight = _weight_gradient(image, response, weight, window, groups)
    if output_mask[2]:
        grad_bias = grad.sum(axis=tuple(range(2, grad.ndim))).sum(axis=0)
    return grad_input, grad_weight, grad_bias


def slow_conv(
    x: Array,
    weight: Array,
    kernel_size: Sizes,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes = (1,),
) -> Array:
    return _slow_conv(x, weight, kernel_size, bias, stride, padding, dilation, False, (0,))


def slow_conv_transpose(
    x: Array,
    weight: Array,
    kernel_size: Sizes,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    dilation: Sizes,
) -> Array:
    return _slow_conv(x, weight, kernel_size, bias, stride, padding, dilation, True, output_padding)


def slow_conv_backward(
    grad: Array,
    x: Array,
    weight: Array,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    output_mask: tuple[bool, ...] = (True, True, True),
) -> _Gradients:
    return convolution_backward(grad, x, weight, stride, padding, (1,), False, (0,), 1, output_mask)


def im2col(x: Array, kernel_size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Array:
    window = Window.checked(2, kernel_size, stride, padding, dilation)
    check_planes(x, 2)
    count = window.output_size(x.shape)
    windows = np.moveaxis(window.gather(x, count), (0, 1), (-4, -3))
    return windows.reshape(*x.shape[:-3], x.shape[-3] * math.prod(window.kernel), math.prod(count))


def col2im(
    columns: Array,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes,
    padding: Sizes,
    stride: Sizes,
) -> Array:
    window = Window.checked(2, kernel_size, stride, padding, dilation)
    check_planes(columns, 1)
    size = per_axis("output_size", output_size, 2)
    count = window.output_size(size)
    *batch, height, length = columns.shape
    channels, remainder = divmod(height, math.prod(window.kernel))
    if remainder or length != math.prod(count):
        raise RuntimeError(
            f"Expected size of input's dimension 1 to be divisible by the product of kernel_size "
            f"{list(window.kernel)} and dimension 2 to match the {math.prod(count)} sliding "
            f"blocks, but got input of shape {list(columns.shape)}"
        )
    padded, image = window.padded_zeros((*batch, channels, *size), columns)
    values = columns.reshape(*batch, channels, *window.kernel, *count)
    window.accumulate(window.view(padded, count), np.moveaxis(values, (-4, -3), (0, 1)))
    return image


def _slow_conv(
    x: Array, weight: Array, kernel_size: Sizes, bias: Array | None, *options: Any
) -> Array:
    """The ungrouped operators that predate `convolution`, which also take unbatched input."""
    rank = weight.ndim - 2
    check_shape("weight", weight, weight.shape[:2] + per_axis("kernel_size", kernel_size, rank))
    check_planes(x, rank)
    batched = x.ndim == weight.ndim
    stride, padding, dilation, transposed, extra = options
    result = convolution(
        x if batched else x[None], weight, bias, stride, padding, dilation, transposed, extra, 1
    )
    return result if batched else result[0]


def _output_shape(
    x: Array, weight: Array, window: Window, transposed: bool, output_padding: Sizes, groups: int
) -> Sizes:
    channels = len(weight) if transposed else weight.shape[1] * groups
    if groups < 1 or len(weight) % groups or x.ndim != weight.ndim or x.shape[1] != channels:
        raise RuntimeError(
            f"Given groups={groups} and weight of size {list(weight.shape)}, expected a batch "
            f"with {channels} channels, but got input of size {list(x.shape)}"
        )
    if not transposed:
        return (len(x), len(weight), *window.output_size(x.shape))
    sizes = []
    extras = per_axis("output_padding", output_padding, window.rank)
    for size, extra, kernel, stride, padding, dilation in zip(
        x.shape[2:], extras, *window, strict=True
    ):
        if not 0 <= extra < max(stride, dilation):
            raise RuntimeError(
                "output padding must be non-negative and smaller than either stride or dilation, "
                f"but got {list(extras)}"
            )
        sizes.append((size - 1) * stride - 2 * padding + dilation * (kernel - 1) + extra + 1)
    if min(sizes) < 1:
        raise RuntimeError(
            f"Given input size {list(x.shape)}, the calculated output size {sizes} is too small"
        )
    return (len(x), weight.shape[1] * groups, *sizes)


def _correlate(x: Array, weight: Array, window: Window, groups: int, count: Sizes) -> Array:
    windows = window.gather(x.swapaxes(0, 1), count)
    filters = _by_group(weight, groups)
    result = np.empty((len(weight), len(x), *count), x.dtype)
    for block in _blocks(windows, window.rank):
        # A block is a run of consecutive positions, so this reshape is a view.
        target = _by_group(result[block], groups)
        np.matmul(filters, _columns(windows[block], window.rank, groups), out=target)
    return result.swapaxes(0, 1)


def _spread(x: Array, weight: Array, window: Window, groups: int, size: Sizes) -> Array:
    """The adjoint of `_correlate`: each element of `x` adds a scaled filter to the result."""
    channels = weight.shape[1] * groups
    padded, result = window.padded_zeros((channels, len(x), *size), x)
    windows = window.view(padded, x.shape[2:])
    filters = _by_group(weight, groups).mT
    # With one filter per group (depthwise) the product is an outer one, at which matmul is slow.
    product = np.multiply if len(weight) == groups else np.matmul
    for block in _blocks(windows, window.rank):
        source = x.swapaxes(0, 1)[block]
        columns = product(filters, _by_group(source, groups))
        values = columns.reshape(channels, *window.kernel, *source.shape[1:])
        window.accumulate(windows[block], np.moveaxis(values, 0, window.rank))
    return result.swapaxes(0, 1)


def _weight_gradient(
    image: Array, response: Array, weight: Array, window: Window, groups: int
) -> Array:
    windows = window.gather(image.swapaxes(0, 1), response.shape[2:])
    total = np.zeros(weight.shape, weight.dtype)
    grouped = _by_group(total, groups)
    for block in _blocks(windows, window.rank):
        columns = _columns(windows[block], window.rank, groups)
        grouped += _by_group(response.swapaxes(0, 1)[block], groups) @ columns.mT
    return total


def _by_group(x: Array, groups: int) -> Array:
    """Reshape (channels, ...) to one matrix per group, with a row per channel."""
    return x.reshape(groups, len(x) // groups, math.prod(x.shape[1:]))


def _columns(windows: Array, rank: int, groups: int) -> Array:
    """Unfold to a matrix per group, with a column per window. A plain 1x1 kernel copies nothing."""
    by_channel = windows.transpose(rank, *range(rank), *range(rank + 1, windows.ndim))
    return by_channel.reshape(groups, -1, math.prod(windows.shape[rank + 1 :]))


def _blocks(windows: Array, rank: int) -> Iterator[tuple[Any, ...]]:
    """Index the axes (batch, *count) by several samples at a time, or by some rows of one."""
    if windows.size == 0:
        return
    samples, rows = windows.shape[rank + 1 : rank + 3]
    rows_per_block = max(1, _BLOCK_SIZE * samples * rows // windows.size)
    samples_per_block = max(1, rows_per_block // rows)
    for sample in range(0, samples, samples_per_block):
        for row in range(0, rows, rows_per_block):
            batch = slice(sample, sample + samples_per_block)
            yield (..., batch, slice(row, row + rows_per_block), *[slice(None)] * (rank - 1))
