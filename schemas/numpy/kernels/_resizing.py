"""The input pixels and weights with which each interpolation mode resizes one axis.

Coordinates are rounded exactly as on PyTorch's CPU, because rounding decides which pixel a
coordinate near a boundary selects.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from . import _sparse
from ._pooling import slide
from ._separable import pick
from ._types import Array, DType


class Axis(NamedTuple):
    old: int
    new: int
    step: Any
    """The distance between neighbouring new pixels, in old pixels, in the dtype to compute in."""
    align_corners: bool

    @classmethod
    def of(
        cls, old: int, new: int, scale: float | None, align_corners: bool, dtype: DType
    ) -> "Axis":
        if align_corners:
            step = dtype.type(old - 1) / (new - 1) if new > 1 else dtype.type(0)
        else:
            step = dtype.type(1 / scale) if scale and scale > 0 else dtype.type(old) / new
        return cls(old, new, step, align_corners)

    def coordinates(self, pixels: range) -> Array:
        index = _indices(pixels).astype(self.step.dtype)
        if self.align_corners:
            return self.step * index
        # One rounding at the end, as in the CPU's fused multiply-add.
        return (np.multiply(self.step, index + 0.5, dtype=np.float64) - 0.5).astype(index.dtype)


class Taps:
    """New pixel j is the sum over i of `weights[i, j]` times the old pixel at `positions[i, j]`.

    If `used` is given, only the taps where it is true count. Without weights, each new pixel is a
    copy of its single tap.
    """

    def __init__(
        self, positions: Array, weights: Array | None = None, used: Array | None = None
    ) -> None:
        first, last = int(positions[0, 0]), int(positions[-1, -1])
        self.source, self.length = slice(first, last + 1), positions.shape[1]
        self.positions, self._weights, self._used = positions - first, weights, used

    @functools.cached_property
    def matrix(self) -> _sparse.Matrix:
        taps, count = self.positions.shape
        weights = np.ones((1, count), np.float32) if self._weights is None else self._weights
        if self._used is None:
            arrays = weights.T.ravel(), self.positions.T.ravel(), np.arange(count + 1) * taps
        else:
            starts = np.concatenate(([0], self._used.sum(axis=0).cumsum()))
            arrays = weights.T[self._used.T], self.positions.T[self._used.T], starts
        shape = count, self.source.stop - self.source.start
        return scipy.sparse.csr_array(arrays, shape=shape)

    def __call__(self, x: Array, axis: int) -> Array:
        if self._weights is None:
            return x if self._copies == 1 else pick(x, self.positions[0], axis)
        if self._used is not None:
            return _sparse.along_axis(self.matrix, x, axis)
        total: Any = None
        for positions, weights in zip(self.positions, self._weights, strict=True):
            term = pick(x, positions, axis)
            term *= weights.reshape(-1, *[1] * (-1 - axis))
            total = term if total is None else np.add(total, term, out=total)
        return total

    def transposed(self, grad: Array, axis: int) -> Array:
        if copies := self._copies:
            return slide(np.add, grad, grad.ndim + axis, self.length // copies, copies, copies, 1)
        return _sparse.along_axis(self._transpose, grad, axis)

    @functools.cached_property
    def _transpose(self) -> _sparse.Matrix:
        return self.matrix.T

    @functools.cached_property
    def _copies(self) -> int:
        """How often each old pixel is repeated, or 0 if the map does anything else."""
        copies = self.length // (self.source.stop - self.source.start)
        if self._weights is not None or not copies or self.length % copies:
            return 0
        return copies * np.array_equal(self.positions[0], np.arange(self.length) // copies)


class FixedPointTaps:
    """Taps for uint8 images, with fixed-point weights that have `bits` fractional bits."""

    def __init__(self, taps: Taps, bits: int) -> None:
        self.source, self.length, self._bits = taps.source, taps.length, bits
        self._matrix = matrix = merged(taps)
        matrix.data = (matrix.data * 2**bits + np.copysign(0.5, matrix.data)).astype(np.int32)

    def __call__(self, x: Array, axis: int) -> Array:
        sums = _sparse.along_axis(self._matrix, x, axis)
        sums += 1 << (self._bits - 1)
        sums >>= self._bits
        return sums.clip(np.int32(0), np.int32(255), out=sums).astype(np.uint8)


def merged(taps: Taps) -> _sparse.Matrix:
    """The matrix of `taps`, with taps that were clamped to the same border pixel added up."""
    taps.matrix.sum_duplicates()
    return taps.matrix


def repeated(axis: Axis, pixels: range) -> Taps:
    """Nearest-neighbour taps for a new size that is a multiple of the old."""
    return Taps(_indices(pixels)[None] // (axis.new // axis.old))


def nearest_corner(axis: Axis, pixels: range) -> Taps:
    return Taps(_floor(axis.step * _indices(pixels).astype(axis.step.dtype), axis)[None])


def nearest_center(axis: Axis, pixels: range) -> Taps:
    return Taps(_floor((_indices(pixels) + 0.5) * axis.step, axis)[None])


def nearest_coordinate(axis: Axis, pixels: range) -> Taps:
    return Taps(_floor(np.add(axis.coordinates(pixels), 0.5, dtype=np.float64), axis)[None])


def linear(axis: Axis, pixels: range) -> Taps:
    if axis.old == axis.new:
        return repeated(axis, pixels)
    before, t = _split(np.maximum(axis.coordinates(pixels), 0), axis)
    return Taps(np.stack([before, np.minimum(before + 1, axis.old - 1)]), np.stack([1 - t, t]))


def cubic(axis: Axis, pixels: range) -> Taps:
    before, t = _split(axis.coordinates(pixels), axis)
    positions = (before + np.arange(-1, 3)[:, None]).clip(0, axis.old - 1)
    return Taps(positions, np.stack(cubic_weights(t)))


def cubic_weights(t: Array) -> tuple[Array, ...]:
    """The weights of the four pixels around a point that lies `t` past the second."""
    return _cubic_outer(1 + t), _cubic_inner(t), _cubic_inner(1 - t), _cubic_outer(1 - t + 1)


def _cubic_inner(distance: Array, a: float = -0.75) -> Array:
    """Keys' cubic convolution kernel, up to a distance of 1."""
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


def _cubic_outer(distance: Array, a: float = -0.75) -> Array:
    """Keys' cubic convolution kernel, for a distance from 1 to 2."""
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _indices(pixels: range) -> Array:
    return np.arange(pixels.start, pixels.stop)


def _floor(coordinates: Array, axis: Axis) -> Array:
    # The CPU takes the floor in single precision, even of a double.
    pixels = np.floor(coordinates.astype(np.float32, copy=False))
    return np.minimum(pixels.astype(np.int64), axis.old - 1)


def _split(coordinates: Array, axis: Axis) -> tuple[Array, Array]:
    """The pixel at or before each coordinate, and the fraction of the way to the next pixel."""
    pixels = _floor(coordinates, axis)
    return pixels, (coordinates - pixels.astype(coordinates.dtype)).clip(0, 1)


def _smooth(shape: Callable[[Array], Array], radius: int, axis: Axis, pixels: range) -> Taps:
    """Resize with a filter that widens as the image shrinks, so that every pixel counts."""
    if axis.old == axis.new:
        return repeated(axis, pixels)
    dtype = axis.step.dtype
    stretch = max(axis.step, dtype.type(1))
    centers = ((_indices(pixels) + 0.5) * axis.step).astype(dtype)
    starts, ends = (
        np.add(centers + side * radius * stretch, 0.5, dtype=np.float64)
        .astype(np.int64)
        .clip(0, axis.old)
        for side in (-1, 1)
    )
    # Each pixel's taps are contiguous in memory, which is the order that a CSR matrix needs.
    positions = (starts[:, None] + np.arange(max(1, (ends - starts).max()))).T
    used = positions < ends
    weights = used * shape(np.abs((positions.astype(dtype) - centers + 0.5) * (1 / stretch)))
    totals = weights.sum(axis=0)
    weights /= np.where(totals == 0, 1, totals)
    return Taps(np.minimum(positions, axis.old - 1), weights, used)


def _smooth_cubic(distance: Array) -> Array:
    outer = _cubic_outer(distance, -0.5) * (distance < 2)
    return np.where(distance < 1, _cubic_inner(distance, -0.5), outer)


smooth_linear = functools.partial(_smooth, lambda d: np.maximum(1 - d, 0), 1)
smooth_cubic = functools.partial(_smooth, _smooth_cubic, 2)
smooth_lanczos = functools.partial(_smooth, lambda d: np.sinc(d) * np.sinc(d / 3) * (d < 3), 3)
