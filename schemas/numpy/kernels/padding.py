"""Reflection and replication padding, and the shuffles of pixels and channels."""

import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ._summation import total
from ._types import Array
from ._windows import Region, Sizes, last_axes

_Rule: TypeAlias = Callable[[int, int, int], slice]
"""Maps an axis's size, and the start and stop of some padding positions, to their source slice."""


def reflection_pad(x: Array, padding: Sizes, *, out: Array) -> None:
    _pad(x, padding, _reflect, out)


def reflection_pad_backward(grad: Array, x: Array, padding: Sizes, *, out: Array) -> None:
    _unpad(grad, padding, _reflect, out)


def replication_pad(x: Array, padding: Sizes, *, out: Array) -> None:
    _pad(x, padding, _replicate, out)


def replication_pad_backward(grad: Array, x: Array, padding: Sizes, *, out: Array) -> None:
    _unpad(grad, padding, _replicate, out)


def pixel_shuffle(x: Array, factor: int, *, out: Array) -> None:
    blocks, interleaved = _phases(x, out, factor)
    interleaved[...] = blocks


def pixel_unshuffle(x: Array, factor: int, *, out: Array) -> None:
    blocks, interleaved = _phases(out, x, factor)
    blocks[...] = interleaved


def channel_shuffle(x: Array, groups: int, *, out: Array) -> None:
    x, out = (each.squeeze(_unit_axes(x, range(2, x.ndim))) for each in (x, out))
    batch, channels, *size = x.shape
    grouped = x.reshape(batch, groups, channels // groups, *size).swapaxes(1, 2)
    out.reshape(grouped.shape)[...] = grouped


def _phases(deep: Array, wide: Array, factor: int) -> tuple[Array, Array]:
    """Matching views of `deep` (pixels in channels) and `wide` (pixels in place)."""
    deep, wide = (each.squeeze(_unit_axes(deep, range(deep.ndim - 3))) for each in (deep, wide))
    *_, height, width = deep.shape
    blocks = deep.reshape(*wide.shape[:-2], factor, factor, height, width)
    interleaved = wide.reshape(*wide.shape[:-2], height, factor, width, factor)
    return blocks, np.moveaxis(interleaved, (-3, -1), (-4, -3))


def _unit_axes(x: Array, axes: range) -> tuple[int, ...]:
    """The axes of size 1 among `axes`. Dropping them makes room under NumPy's limit of 64."""
    return tuple(axis for axis in axes if x.shape[axis] == 1)


def _reflect(size: int, start: int, stop: int) -> slice:
    mirror = 0 if start < 0 else 2 * (size - 1)
    return slice(mirror - start, mirror - stop if mirror >= stop else None, -1)


def _replicate(size: int, start: int, stop: int) -> slice:
    return slice(1) if start < 0 else slice(-1, None)


def _pieces(shape: Sizes, padding: Sizes, rule: _Rule) -> Iterator[tuple[Region, Region]]:
    """Pair the middle, sides and corners of the padded array with their sources.

    `padding` starts with the last axis. Where it is negative, it crops.
    """
    by_axis = []
    for size, before, after in zip(reversed(shape), padding[::2], padding[1::2], strict=False):
        pieces = []
        for start, stop in (0, size), (-before, 0), (size, size + after):
            start, stop = max(start, -before), min(stop, size + after)
            if start < stop:
                source = slice(start, stop) if 0 <= start < size else rule(size, start, stop)
                pieces.append((slice(start + before, stop + before), source))
        by_axis.append(pieces)
    for piece in itertools.product(*reversed(by_axis)):
        yield tuple(place for place, _ in piece), tuple(source for _, source in piece)


def _pad(x: Array, padding: Sizes, rule: _Rule, out: Array) -> None:
    for place, source in _pieces(x.shape, padding, rule):
        out[last_axes(place)] = x[last_axes(source)]


def _unpad(grad: Array, padding: Sizes, rule: _Rule, out: Array) -> None:
    out.fill(0)
    for place, source in _pieces(out.shape, padding, rule):
        terms, target = grad[last_axes(place)], out[last_axes(source)]
        repeated = tuple(axis for axis in range(out.ndim) if terms.shape[axis] > target.shape[axis])
        target += total(terms, repeated, keepdim=True) if repeated else terms
