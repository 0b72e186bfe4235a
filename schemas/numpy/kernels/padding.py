"""Padding that repeats the input, and the shuffles of pixels and channels."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ._sparse import sum_by_index
from ._types import Array
from ._windows import Sizes

_Rule: TypeAlias = Callable[[int, int, int], Array]
"""From an axis's size and its padding on each side, the source of each padded position."""


def reflection_pad(x: Array, padding: Sizes) -> Array:
    return _pad(x, padding, _reflect)


def reflection_pad_backward(grad: Array, x: Array, padding: Sizes) -> Array:
    return _unpad(grad, x, padding, _reflect)


def replication_pad(x: Array, padding: Sizes) -> Array:
    return _pad(x, padding, _replicate)


def replication_pad_backward(grad: Array, x: Array, padding: Sizes) -> Array:
    return _unpad(grad, x, padding, _replicate)


def pixel_shuffle(x: Array, factor: int) -> Array:
    *batch, channels, height, width = x.shape
    channels //= factor**2
    blocks = x.reshape(*batch, channels, factor, factor, height, width)
    interleaved = np.moveaxis(blocks, (-4, -3), (-3, -1))
    return interleaved.reshape(*batch, channels, height * factor, width * factor)


def pixel_unshuffle(x: Array, factor: int) -> Array:
    *batch, channels, height, width = x.shape
    height, width = height // factor, width // factor
    interleaved = x.reshape(*batch, channels, height, factor, width, factor)
    blocks = np.moveaxis(interleaved, (-3, -1), (-4, -3))
    return blocks.reshape(*batch, channels * factor**2, height, width)


def channel_shuffle(x: Array, groups: int) -> Array:
    batch, channels, *size = x.shape
    return x.reshape(batch, groups, channels // groups, *size).swapaxes(1, 2).reshape(x.shape)


def _reflect(size: int, before: int, after: int) -> Array:
    return size - 1 - np.abs(size - 1 - np.abs(np.arange(-before, size + after)))


def _replicate(size: int, before: int, after: int) -> Array:
    return np.arange(-before, size + after).clip(0, size - 1)


def _sources(x: Array, padding: Sizes, rule: _Rule) -> Iterator[tuple[int, Array]]:
    """Pair each padded axis with its sources. `padding` starts with the last axis."""
    for index, (before, after) in enumerate(zip(padding[::2], padding[1::2], strict=True)):
        axis = -1 - index
        yield axis, rule(x.shape[axis], before, after)


def _pad(x: Array, padding: Sizes, rule: _Rule) -> Array:
    result = x
    for axis, sources in _sources(x, padding, rule):
        result = result.take(sources, axis=axis)
    return result


def _unpad(grad: Array, x: Array, padding: Sizes, rule: _Rule) -> Array:
    for axis, sources in _sources(x, padding, rule):
        grad = sum_by_index(grad, sources, x.shape[axis], axis)
    return grad
