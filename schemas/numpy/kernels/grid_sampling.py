"""Sampling at arbitrary points, in two or three dimensions, a block of points at a time.

A sample is a weighted sum of a few *taps*, the pixels around its point. Arrays have the axes
(sample, channel, *point). Those that are the same for all channels have a channel axis of size 1.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._conversion import widened
from ._resizing import cubic_weights
from ._types import Array
from ._windows import Region, tiles

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)
# Roughly the size of one point's temporaries, in elements, not counting its channels.
_POINT_ELEMENTS = 8


class _Tap(NamedTuple):
    """One tap along one axis, for every point of a block."""

    pixels: Array
    inside: Array
    weight: Any
    slope: Any
    """The derivative of the weight with respect to the grid's coordinate, or None."""


class _Memory:
    """A flat view of the memory of an array with any strides, which is the fastest to index."""

    def __init__(self, x: Array) -> None:
        self._steps = [stride // x.itemsize for stride in x.strides]
        last = sum((size - 1) * step for size, step in zip(x.shape, self._steps, strict=True))
        self.elements = np.lib.stride_tricks.as_strided(x, (last + 1,), (x.itemsize,))
        samples, channels = np.ogrid[: len(x), : x.shape[1]]
        planes = samples * self._steps[0] + channels * self._steps[1]
        self._planes = planes.reshape(planes.shape + (1,) * (x.ndim - 2))

    def addresses(self, samples: slice, taps: tuple[_Tap, ...]) -> Array:
        offsets = (tap.pixels * step for tap, step in zip(taps, self._steps[2:], strict=True))
        return self._planes[samples] + functools.reduce(np.add, offsets)

    def read(self, samples: slice, taps: tuple[_Tap, ...]) -> Array:
        values = self.elements.take(self.addresses(samples, taps), mode="clip")
        return values.astype(widened(values.dtype), copy=False)


def grid_sample(x: Array, grid: Array, *options: Any, out: Array) -> None:
    if not out.size:
        return
    image = _Memory(x)
    for (samples, *points), by_axis in _blocks(False, x, grid, *options):
        total: Any = 0
        for taps in itertools.product(*by_axis):
            total += _term(image.read(samples, taps), taps, [tap.weight for tap in taps])
        out[samples, :, *points] = total


def grid_sample_backward(
    grad: Array, x: Array, grid: Array, *options: Any, out: tuple[Array | None, Array]
) -> None:
    grad_input, grad_grid = out
    grad_grid.fill(0)
    if grad_input is not None:
        grad_input.fill(0)
    if not grad.size:
        return
    image, target = _Memory(x), None if grad_input is None else _Memory(grad_input)
    for (samples, *points), by_axis in _blocks(True, x, grid, *options[:-1]):
        upstream = np.ascontiguousarray(grad[samples, :, *points])
        pulls: list[Any] = [0] * len(by_axis)
        for taps in itertools.product(*by_axis):
            weights = [tap.weight for tap in taps]
            if target is not None:
                shares = _zero_outside(upstream * _product(weights), taps)
                np.add.at(target.elements, target.addresses(samples, taps).ravel(), shares.ravel())
            if taps[0].slope is not None:
                values = _zero_outside(image.read(samples, taps), taps)
                pull = np.einsum("nc...,nc...->n...", values, upstream)[:, None]
                for axis, tap in enumerate(taps):
                    factors = [*weights[:axis], tap.slope, *weights[axis + 1 :]]
                    pulls[axis] += _term(pull.copy(), taps, factors)
        for axis, pull in enumerate(pulls):
            grad_grid[samples, None, *points, -1 - axis] = pull


def _term(values: Array, taps: tuple[_Tap, ...], factors: list[Any]) -> Array:
    """Multiply `values` in place by the weights `factors`, with zeros for taps outside the image.

    A point that is not finite lies outside and has NaN weights. The CPU then gives NaN in two
    dimensions, and zero in three.
    """
    if len(taps) == 2:
        _zero_outside(values, taps)
    values *= _product(factors)
    return values if len(taps) == 2 else _zero_outside(values, taps)


def _product(factors: Iterable[Any]) -> Any:
    return functools.reduce(np.multiply, factors)


def _zero_outside(values: Array, taps: tuple[_Tap, ...]) -> Array:
    # The bits are multiplied, since infinity times zero is NaN, and a masked write is slow.
    bits = values.view(f"i{values.itemsize}")
    bits *= _product(tap.inside for tap in taps)
    return values


class _Axis(NamedTuple):
    """How one axis of the image is sampled."""

    size: int
    mode: int
    padding: int
    align_corners: bool
    of_volume: bool
    """The CPU's 2-d and 3-d kernels differ in rounding, and in their handling of NaN."""
    with_slopes: bool

    def taps(self, points: Array) -> list[_Tap]:
        scale = points.dtype.type((self.size - self.align_corners) / 2)
        coordinates = self._in_pixels(points, scale)
        if self.mode == _CUBIC:
            before = np.floor(coordinates)
            t = coordinates - before
            pixels = [self._confine(before + offset)[0] for offset in range(-1, 3)]
            slopes = [scale * each for each in _cubic_slopes(t)] if self.with_slopes else [None] * 4
            return list(map(self._tap, pixels, cubic_weights(t), slopes))
        coordinates, direction = self._confine(coordinates)
        if self.mode == _NEAREST:
            return [self._tap(np.rint(coordinates), points.dtype.type(1), None)]
        before = np.floor(coordinates)
        t, slope = coordinates - before, direction * scale
        return [self._tap(before, 1 - t, -slope), self._tap(before + 1, t, slope)]

    def _in_pixels(self, points: Array, scale: Any) -> Array:
        shifted = points + 1
        if self.align_corners:
            return shifted * scale
        if self.of_volume:
            return shifted * scale - 0.5
        # The CPU's fused multiply-add rounds once, which decides the nearest pixel. To match it,
        # the product is taken in float64, for the float32 part of the value and for the remainder
        # separately.
        leading = shifted.astype(np.float32, copy=False)
        coordinates = np.multiply(leading, scale, dtype=np.float64) - 0.5
        if points.dtype == np.float64:
            coordinates += np.where(np.isfinite(leading), shifted - leading, 0) * scale
        return coordinates.astype(points.dtype, copy=False)

    def _tap(self, positions: Array, weight: Any, slope: Any) -> _Tap:
        # A position that is not finite never equals its integer conversion, so it counts as
        # outside.
        pixels = positions.astype(np.int64).clip(0, self.size - 1)
        return _Tap(pixels, pixels == positions, weight, slope)

    def _confine(self, coordinates: Array) -> tuple[Array, Any]:
        """Move coordinates into the image as the padding mode says; also return the derivative."""
        direction: Any = 1
        if self.padding == _ZEROS:
            return coordinates, direction
        last = self.size - 1
        if self.padding == _REFLECTION and (period := 2 * (self.size - self.align_corners)):
            edge = 0 if self.align_corners else -0.5
            distance = np.abs(offset := coordinates - edge)
            rest = distance - np.trunc(distance / period) * period
            coordinates = np.minimum(rest, period - rest) + edge
            if self.with_slopes:
                direction = np.copysign(1, offset * (period / 2 - rest))
        if self.with_slopes:
            direction *= ((coordinates > 0) & (coordinates < last)).astype(coordinates.dtype)
        if self.of_volume:
            return np.fmax(np.fmin(coordinates, last), 0), direction
        return np.fmin(np.fmax(coordinates, 0), last), direction


def _blocks(
    with_slopes: bool, x: Array, grid: Array, mode: int, padding: int, align_corners: bool
) -> Iterator[tuple[Region, list[list[_Tap]]]]:
    """Yield each block of points, with its taps along each axis."""
    axes = [_Axis(n, mode, padding, align_corners, x.ndim == 5, with_slopes) for n in x.shape[2:]]
    for block in tiles(grid.shape[:-1], x.shape[1] + _POINT_ELEMENTS):
        # A grid names the last axis first.
        points = np.moveaxis(grid[block][:, None], -1, 0)[::-1].astype(widened(grid.dtype), "C")
        yield block, list(map(_Axis.taps, axes, points))


def _cubic_slopes(t: Array, a: float = -0.75) -> tuple[Array, ...]:
    def inner(d: Array) -> Array:
        return (3 * (a + 2) * d - 2 * (a + 3)) * d

    def outer(d: Array) -> Array:
        return (3 * a * d - 10 * a) * d + 8 * a

    return outer(1 + t), inner(t), -inner(1 - t), -outer(2 - t)
