"""Convolution of any rank, as matrix products with the unfolded input.

The unfolded input is larger than the input by the size of the kernel, so it is made for one block
of windows at a time. Internally the axes are (group, channel, sample, ...), so that one product
serves many samples. The *response* is the tensor with one element for each window.
"""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from . import _depthwise
from ._blocks import BLOCK_ELEMENTS
from ._summation import total
from ._types import Array
from ._windows import Region, Sizes, Window, shape_of, tiles
from .matmul import mm

_Gradients: TypeAlias = tuple[Array | None, Array | None, Array | None]

# BLAS repacks the filters for each product, which pays off only with this many windows.
_FEWEST_WINDOWS = 1024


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
) -> None:
    window = Window.of(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
    (_spread if transposed else _correlate)(x, weight, window, groups, out)
    if bias is not None:
        out += bias.reshape(-1, *[1] * window.rank)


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
    *,
    out: _Gradients,
) -> None:
    window = Window.of(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
    grad_input, grad_weight, grad_bias = out
    if grad_input is not None:
        (_correlate if transposed else _spread)(grad, weight, window, groups, grad_input)
    if grad_weight is not None:
        image, response = (grad, x) if transposed else (x, grad)
        _weight_gradient(image, response, window, groups, grad_weight)
    if grad_bias is not None:
        grad_bias[...] = total(grad, (0, *range(2, grad.ndim)))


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
) -> None:
    weight = _unflattened(weight, kernel_size)
    x, out = _batched(x, weight), _batched(out, weight)
    groups = max(1, x.shape[1] // max(1, weight.shape[1]))
    convolution(x, weight, bias, stride, padding, dilation, False, (0,), groups, out=out)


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
) -> None:
    x, out = _batched(x, weight), _batched(out, weight)
    convolution(x, weight, bias, stride, padding, dilation, True, output_padding, 1, out=out)


def slow_conv_backward(
    grad: Array,
    x: Array,
    weight: Array,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    output_mask: tuple[bool, ...] = (True, True, True),
    *,
    out: _Gradients,
) -> None:
    options = stride, padding, (1,), False, (0,), 1
    grad_weight = None if out[1] is None else _unflattened(out[1], kernel_size)
    weight, out = _unflattened(weight, kernel_size), (out[0], grad_weight, out[2])
    convolution_backward(grad, x, weight, *options, output_mask, out=out)


def im2col(
    x: Array, kernel_size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes, *, out: Array
) -> None:
    window = Window.of(2, kernel_size, stride, padding, dilation)
    windows = window.gather(x, _all_windows(window, x))
    # Splitting axes never copies, so this writes to `out`.
    out.reshape(windows.shape)[...] = windows


def col2im(
    columns: Array,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes,
    padding: Sizes,
    stride: Sizes,
    *,
    out: Array,
) -> None:
    window = Window.of(2, kernel_size, stride, padding, dilation)
    windows = _all_windows(window, out)
    values = columns.reshape(out.shape[:-2] + window.kernel + shape_of(windows))
    out.fill(0)
    window.scatter(values, windows, out)


def _all_windows(window: Window, image: Array) -> Region:
    return tuple(slice(0, count) for count in window.counts(image.shape[-window.rank :]))


def _unflattened(weight: Array, kernel_size: Sizes) -> Array:
    """View a weight of shape (filters, channels * kernel elements) with its spatial axes."""
    return weight.reshape(len(weight), -1, *kernel_size) if weight.ndim == 2 else weight


def _batched(x: Array, weight: Array) -> Array:
    """Add a batch axis to a single image, which the slow_conv operators accept."""
    return x if x.ndim == weight.ndim else x[None]


def _correlate(x: Array, weight: Array, window: Window, groups: int, out: Array) -> None:
    if not (x.size and weight.size):
        out.fill(0)
        return
    if _depthwise.suits(out, weight, window, groups):
        _depthwise.correlate(x, weight, window, out)
        return
    filters = _matrices(weight.reshape(groups, -1, *weight.shape[1:]))
    x, out = _by_group(x, groups), _by_group(out, groups)
    # With one filter for each group, unfolding is nearly all of the work.
    whole_rows = len(weight) == groups and _is_worth_whole_rows(window, out.shape[3:])
    for planes, windows in _blocks(out, filters):
        unfolded = window.gather(x[planes], windows, whole_rows)
        target = out[planes + windows]
        result = np.empty(target.shape[:3] + unfolded.shape[-window.rank :], out.dtype)
        mm(filters[planes[0]], _columns(unfolded, window.rank), out=_matrices(result))
        target[...] = result[tuple(map(slice, target.shape))]


def _spread(x: Array, weight: Array, window: Window, groups: int, out: Array) -> None:
    """The adjoint of `_correlate`: each element of `x` adds a scaled filter to the result."""
    if not (weight.size and out.size):
        out.fill(0)
        return
    grouped = weight.reshape(groups, -1, *weight.shape[1:])
    # With strides of 1 this is a correlation with the mirrored filters, whose sums BLAS does.
    if len(weight) == groups and set(window.stride) == {1} and x.size <= 2 * out.size <= 4 * x.size:
        mirrored = np.flip(grouped, tuple(range(3, grouped.ndim))).reshape(-1, 1, *window.kernel)
        padding = tuple(n - 1 - pad for n, pad in zip(window.extent, window.padding, strict=True))
        _correlate(x, mirrored, window._replace(padding=padding), groups, out)
        return
    if _depthwise.suits(x, weight, window, groups):
        _depthwise.spread(x, weight, window, out)
        return
    out.fill(0)
    filters = _matrices(grouped)
    x, out = _by_group(x, groups), _by_group(out, groups)
    for planes, windows in _blocks(x, filters):
        source = x[planes + windows]
        values = np.empty((len(source), *weight.shape[1:], *source.shape[2:]), out.dtype)
        columns = values.reshape(len(source), filters.shape[2], -1)
        mm(filters[planes[0]].mT, _matrices(source), out=columns)
        window.scatter(np.moveaxis(values, 2 + window.rank, 2), windows, out[planes])


def _weight_gradient(
    image: Array, response: Array, window: Window, groups: int, out: Array
) -> None:
    out.fill(0)
    if not (out.size and image.size):
        return
    if _depthwise.suits(response, out, window, groups):
        _depthwise.add_weight_gradient(image, response, window, out)
        return
    grouped = out.reshape(groups, -1, *out.shape[1:])
    image, response = _by_group(image, groups), _by_group(response, groups)
    for planes, windows in _blocks(response, grouped):
        columns = _columns(window.gather(image[planes], windows), window.rank)
        target = grouped[planes[0]]
        target += (_matrices(response[planes + windows]) @ columns.mT).reshape(target.shape)


def _is_worth_whole_rows(window: Window, count: Sizes) -> bool:
    """Whether `Window.gather` can use `whole_rows`, and that at most doubles the windows."""
    padded = (n + extent - 1 for n, extent in zip(count[1:], window.extent[1:], strict=True))
    added = math.prod(padded) / max(1, math.prod(count[1:]))
    return set(window.stride) == {1} and 1 < added <= 2


def _by_group(x: Array, groups: int) -> Array:
    """View (sample, channel, ...) as (group, channel, sample, ...)."""
    return x.swapaxes(0, 1).reshape(groups, x.shape[1] // groups, len(x), *x.shape[2:])


def _matrices(x: Array) -> Array:
    """Reshape (group, channel, ...) to one matrix per group, with a row per channel."""
    return x.reshape(*x.shape[:2], -1)


def _columns(windows: Array, rank: int) -> Array:
    """Unfold to a matrix per group, with a column per window. A plain 1x1 kernel copies nothing."""
    by_tap = windows.transpose(0, 1, *range(3, 3 + rank), 2, *range(3 + rank, windows.ndim))
    return by_tap.reshape(len(windows), -1, math.prod(by_tap.shape[2 + rank :]))


def _blocks(response: Array, filters: Array) -> Iterator[tuple[Region, Region]]:
    """Split the windows: yield subscripts of (group, channel, sample) and of the spatial axes."""
    groups, channels, *rest = response.shape
    elements_each = math.prod(filters.shape[2:]) + channels
    if channels > 1:
        # A block may grow to hold _FEWEST_WINDOWS, up to eight times the usual size.
        elements_each = max(
            min(elements_each, BLOCK_ELEMENTS // _FEWEST_WINDOWS), elements_each // 8
        )
    else:
        # With one filter the work per element is small, so larger blocks are needed to hide the
        # overhead of NumPy's calls.
        elements_each //= 4
    for group, samples, *windows in tiles((groups, *rest), elements_each):
        yield (group, slice(None), samples), tuple(windows)
