"""Convolution of any rank, as matrix products with the unfolded input.

Inside, channels come before the batch, so that one product per group serves many samples.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from ._types import Array
from ._windows import Sizes, Window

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
    *,
    out: Array,
) -> Array:
    window = Window.of(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
    size = out.shape[-window.rank :]
    result = (_spread if transposed else _correlate)(x, weight, window, groups, size)
    if bias is not None:
        result += bias.reshape(-1, *[1] * window.rank)
    out[...] = result
    return out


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
    window = Window.of(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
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
    *,
    out: Array,
) -> Array:
    x = _batched(x, weight)
    return convolution(x, weight, bias, stride, padding, dilation, False, (0,), 1, out=out)


def slow_conv_transpose(
    x: Array,
    weight: Array,
    kernel_size: Sizes,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    dilation: Sizes,
    *,
    out: Array,
) -> Array:
    x = _batched(x, weight)
    return convolution(x, weight, bias, stride, padding, dilation, True, output_padding, 1, out=out)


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
    window = Window.of(2, kernel_size, stride, padding, dilation)
    count = window.counts(x.shape[-2:])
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
    window = Window.of(2, kernel_size, stride, padding, dilation)
    count = window.counts(output_size)
    *batch, height, _ = columns.shape
    channels = height // math.prod(window.kernel)
    padded, image = window.padded_zeros((*batch, channels, *output_size), columns)
    values = columns.reshape(*batch, channels, *window.kernel, *count)
    window.accumulate(window.view(padded, count), np.moveaxis(values, (-4, -3), (0, 1)))
    return image


def _batched(x: Array, weight: Array) -> Array:
    """The operators that predate `convolution` also take a single image."""
    return x if x.ndim == weight.ndim else x[None]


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
