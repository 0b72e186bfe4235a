"""Padding that repeats the input, and the shuffles of pixels and channels."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ._sparse import sum_by_index
from ._types import Array
from ._windows import Sizes, check_planes, check_shape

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
    *batch, channels, height, width = _image_shape(x, factor)
    if channels % factor**2:
        raise RuntimeError(
            "pixel_shuffle expects its input's 'channel' dimension to be divisible by the square "
            f"of upscale_factor, but input.size(-3)={channels} is not divisible by {factor**2}"
        )
    channels //= factor**2
    blocks = x.reshape(*batch, channels, factor, factor, height, width)
    interleaved = np.moveaxis(blocks, (-4, -3), (-3, -1))
    return interleaved.reshape(*batch, channels, height * factor, width * factor)


def pixel_unshuffle(x: Array, factor: int) -> Array:
    *batch, channels, height, width = _image_shape(x, factor)
    if height % factor or width % factor:
        raise RuntimeError(
            "pixel_unshuffle expects height and width to be divisible by downscale_factor, "
            f"but got {height}x{width} and {factor}"
        )
    height, width = height // factor, width // factor
    interleaved = x.reshape(*batch, channels, height, factor, width, factor)
    blocks = np.moveaxis(interleaved, (-3, -1), (-4, -3))
    return blocks.reshape(*batch, channels * factor**2, height, width)


def channel_shuffle(x: Array, groups: int) -> Array:
    if x.ndim < 3:
        raise RuntimeError(
            f"channel_shuffle expects input with > 2 dims, but got input with sizes {list(x.shape)}"
        )
    batch, channels, *size = x.shape
    if groups < 1 or channels % groups:
        raise RuntimeError(
            f"Number of channels must be divisible by a positive number of groups. "
            f"Got {channels} channels and {groups} groups."
        )
    return x.reshape(batch, groups, channels // groups, *size).swapaxes(1, 2).reshape(x.shape)


def _image_shape(x: Array, factor: int) -> Sizes:
    if x.ndim < 3:
        raise RuntimeError(f"Expected input to have at least 3 dimensions, but got {x.ndim}")
    if factor < 1:
        raise RuntimeError(f"Expected a positive scale factor, but got {factor}")
    return x.shape


def _reflect(size: int, before: int, after: int) -> Array:
    if max(before, after) >= size:
        raise RuntimeError(
            "Padding size should be less than the corresponding input dimension, "
            f"but got: padding ({before}, {after}) at a dimension of size {size}"
        )
    return size - 1 - np.abs(size - 1 - np.abs(np.arange(-before, size + after)))


def _replicate(size: int, before: int, after: int) -> Array:
    return np.arange(-before, size + after).clip(0, size - 1)


def _sources(x: Array, padding: Sizes, rule: _Rule) -> Iterator[tuple[int, Array]]:
    """Pair each padded axis with its sources. `padding` starts with the last axis."""
    check_planes(x, len(padding) // 2)
    for index, (before, after) in enumerate(zip(padding[::2], padding[1::2], strict=True)):
        axis = -1 - index
        if x.shape[axis] + before + after < 0:
            raise RuntimeError(f"input of size {list(x.shape)} is too small for padding {padding}")
        yield axis, rule(x.shape[axis], before, after)


def _pad(x: Array, padding: Sizes, rule: _Rule) -> Array:
    result = x
    for axis, sources in _sources(x, padding, rule):
        result = result.take(sources, axis=axis)
    if not any(result.shape[-(len(padding) // 2) :]):
        raise RuntimeError(f"input of size {list(x.shape)} is too small for padding {padding}")
    return result


def _unpad(grad: Array, x: Array, padding: Sizes, rule: _Rule) -> Array:
    axes = dict(_sources(x, padding, rule))
    shape = [len(axes[axis]) if axis in axes else x.shape[axis] for axis in range(-x.ndim, 0)]
    check_shape("grad_output", grad, shape)
    for axis, sources in axes.items():
        grad = sum_by_index(grad, sources, x.shape[axis], axis)
    return grad
