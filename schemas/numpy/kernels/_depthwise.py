"""Depthwise convolution (one filter for each channel), computed with the channels last.

Unfolding copies an image row by row, which is slow if rows are short or strided. Here the inner
loop runs along the channels instead, which are treated as an extra spatial axis with a kernel size
of 1.
"""

import math
from collections.abc import Iterator

import numpy as np

from ._types import Array
from ._windows import Region, Window, tiles

_FEWEST_CHANNELS = 64
_LONGEST_SHORT_ROW = 8


def suits(response: Array, weight: Array, window: Window, groups: int) -> bool:
    is_depthwise = weight.shape[:2] == (groups, 1) and groups >= _FEWEST_CHANNELS
    return is_depthwise and (window.stride[-1] > 1 or response.shape[-1] <= _LONGEST_SHORT_ROW)


def correlate(x: Array, weight: Array, window: Window, out: Array) -> None:
    x, filters, window = _by_pixel(x), _by_pixel(weight.swapaxes(0, 1)), _with_channels(window)
    out = np.moveaxis(out, 1, -1)
    of_windows, of_filters, of_response = _subscripts(window)
    for samples, windows in _blocks(out, math.prod(window.stride)):
        unfolded, taps = window.gather(x[samples], windows), filters[0, ..., None, windows[-1]]
        out[samples, *windows] = np.einsum(unfolded, of_windows, taps, of_filters, of_response)


def spread(x: Array, weight: Array, window: Window, out: Array) -> None:
    x, filters, window = _by_pixel(x), _by_pixel(weight.swapaxes(0, 1)), _with_channels(window)
    image = np.zeros(np.moveaxis(out, 1, -1).shape, out.dtype)
    new_axes = (None,) * window.rank
    for samples, windows in _blocks(x, math.prod(window.kernel)):
        values = x[samples, *new_axes, *windows] * filters[..., *new_axes, windows[-1]]
        window.scatter(values, windows, image[samples])
    out[...] = np.moveaxis(image, -1, 1)


def add_weight_gradient(image: Array, response: Array, window: Window, out: Array) -> None:
    image, response, window = _by_pixel(image), _by_pixel(response), _with_channels(window)
    filters = np.moveaxis(out, 0, -1)[0, ..., None, :]
    of_windows, of_filters, of_response = _subscripts(window)
    for samples, windows in _blocks(response, math.prod(window.stride)):
        unfolded, part = window.gather(image[samples], windows), response[samples, *windows]
        filters[..., windows[-1]] += np.einsum(unfolded, of_windows, part, of_response, of_filters)


def _by_pixel(x: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(x, 1, -1))


def _with_channels(window: Window) -> Window:
    kernel, stride, padding, dilation = window
    return Window((*kernel, 1), (*stride, 1), (*padding, 0), (*dilation, 1))


def _subscripts(window: Window) -> tuple[list[int], list[int], list[int]]:
    """The `np.einsum` subscripts of the unfolded windows, the filters and the response."""
    sample, *axes = range(1 + 2 * window.rank)
    taps, places = axes[: window.rank], axes[window.rank :]
    return [sample, *axes], [*taps, places[-1]], [sample, *places]


def _blocks(response: Array, elements_each: int) -> Iterator[tuple[slice, Region]]:
    return ((tile[0], tile[1:]) for tile in tiles(response.shape, elements_each))
