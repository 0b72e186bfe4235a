"""Sampling at arbitrary points, in two or three dimensions.

The samples are a sparse matrix times the pixels. Its transpose gives the input's gradient, and
the same matrix with one axis's weights differentiated gives the grid's.
"""

import math
from typing import NamedTuple

import numpy as np

from . import _sparse
from ._types import Array
from ._windows import Sizes
from .upsampling import cubic_filter

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


class _Taps(NamedTuple):
    """What each point takes along one axis: a row per point, a column per pixel."""

    pixels: Array
    weights: Array
    slopes: Array
    """The derivative of the weights by the grid's coordinate."""


def grid_sample(x: Array, grid: Array, mode: int, padding: int, align_corners: bool) -> Array:
    matrix = _matrix(x, _all_taps(x, grid, mode, padding, align_corners))
    return _from_rows(matrix @ _to_rows(x), x.shape[:2] + grid.shape[1:-1])


def grid_sample_backward(
    grad: Array,
    x: Array,
    grid: Array,
    mode: int,
    padding: int,
    align_corners: bool,
    output_mask: tuple[bool, ...],
) -> tuple[Array | None, Array]:
    taps = _all_taps(x, grid, mode, padding, align_corners)
    grad, pixels = _to_rows(grad), _to_rows(x)
    grad_input = _from_rows(_matrix(x, taps).T @ grad, x.shape) if output_mask[0] else None
    by_axis = [np.vecdot(_matrix(x, taps, axis) @ pixels, grad) for axis in range(len(taps))]
    return grad_input, np.stack(by_axis[::-1], axis=-1).reshape(grid.shape)


def _to_rows(x: Array) -> Array:
    """Reshape to a row per pixel and a column per channel."""
    return np.moveaxis(x, 1, -1).reshape(len(x) * math.prod(x.shape[2:]), x.shape[1])


def _from_rows(rows: Array, shape: Sizes) -> Array:
    return np.moveaxis(rows.reshape(shape[0], *shape[2:], shape[1]), -1, 1)


def _all_taps(x: Array, grid: Array, mode: int, padding: int, align_corners: bool) -> list[_Taps]:
    rank = x.ndim - 2
    # A grid names the last axis first.
    axes = zip(grid.reshape(-1, rank).T[::-1, :, None], x.shape[2:], strict=True)
    return [_taps(points, size, mode, padding, align_corners) for points, size in axes]


def _taps(points: Array, size: int, mode: int, padding: int, align_corners: bool) -> _Taps:
    scale = (size - align_corners) / 2
    coordinates = (points + 1) * scale - (0 if align_corners else 0.5)
    if mode == _CUBIC:
        pixels = np.floor(coordinates) + np.arange(-1, 3, dtype=np.int8)
        distances = coordinates - pixels
        pixels, _ = _confine(pixels, size, padding, align_corners)
        return _Taps(pixels, cubic_filter(distances), scale * _cubic_slope(distances))
    coordinates, direction = _confine(coordinates, size, padding, align_corners)
    if mode == _NEAREST:
        return _Taps(np.rint(coordinates), np.ones_like(points), np.zeros_like(points))
    before = np.floor(coordinates)
    return _Taps(
        np.hstack([before, before + 1]),
        np.hstack([before + 1 - coordinates, coordinates - before]),
        np.hstack([-direction, direction]) * scale,
    )


def _confine(
    coordinates: Array, size: int, padding: int, align_corners: bool
) -> tuple[Array, Array]:
    """Move coordinates into the image as the padding mode says; also return the derivative."""
    direction = np.ones_like(coordinates)
    if padding == _ZEROS:
        return coordinates, direction
    if padding == _REFLECTION and (span := size - align_corners):
        edge = 0 if align_corners else -0.5
        flips, rest = np.divmod(np.abs(coordinates - edge), span)
        backwards = flips % 2 == 1
        direction[backwards != (coordinates < edge)] = -1
        coordinates = np.where(backwards, span - rest, rest) + edge
    inside = (coordinates > 0) & (coordinates < size - 1)
    return np.fmin(np.fmax(coordinates, 0), size - 1), direction * inside


def _cubic_slope(distance: Array, a: float = -0.75) -> Array:
    d = np.abs(distance)
    inner, outer = (3 * (a + 2) * d - 2 * (a + 3)) * d, (3 * a * d - 10 * a) * d + 8 * a
    return np.sign(distance) * np.where(d <= 1, inner, outer)


def _matrix(x: Array, taps: list[_Taps], differentiate: int | None = None) -> _sparse.Matrix:
    points = len(taps[0].pixels)
    columns = np.arange(len(x)).repeat(points // max(len(x), 1))[:, None]
    weights, used = np.ones(columns.shape, x.dtype), np.ones(columns.shape, bool)
    for axis, (size, tap) in enumerate(zip(x.shape[2:], taps, strict=True)):
        factors = tap.slopes if axis == differentiate else tap.weights
        inside = (tap.pixels >= 0) & (tap.pixels < size)
        pixels = np.where(inside, tap.pixels, 0).astype(np.int64)
        shape = (points, columns.shape[1] * pixels.shape[1])
        columns = (columns[:, :, None] * size + pixels[:, None]).reshape(shape)
        weights = (weights[:, :, None] * factors[:, None]).reshape(shape)
        used = (used[:, :, None] & inside[:, None]).reshape(shape)
    # A point that is not finite lies nowhere, and its sample is NaN rather than padding.
    used |= np.isnan(weights)
    return _sparse.from_taps(columns, weights, len(x) * math.prod(x.shape[2:]), used)
