"""Resizing of any rank, one axis at a time.

Coordinates are computed in the precision that PyTorch uses, since that decides which pixel a
borderline coordinate falls in.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from . import _sparse
from ._types import Array, DType
from ._windows import Sizes

_Scales: TypeAlias = tuple[float | None, ...]
_Method: TypeAlias = Callable[[int, int, Any, bool], _sparse.Matrix | None]
"""From an axis's old and new size, the step between samples and align_corners, the matrix that
resizes it, or None to leave it as it is. The step's dtype is the one to compute in."""


def nearest(x: Array, size: Sizes, *scales: float | None) -> Array:
    return _pick(x, size, scales, exact=False)


def nearest_exact(x: Array, size: Sizes, *scales: float | None) -> Array:
    return _pick(x, size, scales, exact=True)


def linear(x: Array, *options: Any) -> Array:
    return _resize(_linear, x, *options)


def cubic(x: Array, *options: Any) -> Array:
    return _resize(_cubic, x, *options)


def linear_antialiased(x: Array, *options: Any) -> Array:
    return _resize(_smooth_linear, x, *options)


def cubic_antialiased(x: Array, *options: Any) -> Array:
    return _resize(_smooth_cubic, x, *options)


def lanczos_antialiased(x: Array, *options: Any) -> Array:
    return _resize(_smooth_lanczos, x, *options)


def nearest_backward(grad: Array, size: Sizes, shape: Sizes, *scales: float | None) -> Array:
    return _pick_backward(grad, size, shape, scales, exact=False)


def nearest_exact_backward(grad: Array, size: Sizes, shape: Sizes, *scales: float | None) -> Array:
    return _pick_backward(grad, size, shape, scales, exact=True)


def linear_backward(grad: Array, *options: Any) -> Array:
    return _resize_backward(_linear, grad, *options)


def cubic_backward(grad: Array, *options: Any) -> Array:
    return _resize_backward(_cubic, grad, *options)


def linear_antialiased_backward(grad: Array, *options: Any) -> Array:
    return _resize_backward(_smooth_linear, grad, *options)


def cubic_antialiased_backward(grad: Array, *options: Any) -> Array:
    return _resize_backward(_smooth_cubic, grad, *options)


def lanczos_antialiased_backward(grad: Array, *options: Any) -> Array:
    return _resize_backward(_smooth_lanczos, grad, *options)


def cubic_filter(distance: Array, a: float = -0.75) -> Array:
    """Keys' cubic convolution kernel."""
    d = np.abs(distance)
    inner = ((a + 2) * d - (a + 3)) * d * d + 1
    outer = ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
    return np.where(d <= 1, inner, np.where(d >= 2, 0, outer))


def _step(old: int, new: int, scale: float | None, align_corners: bool, dtype: DType) -> Any:
    """The distance between neighbouring output pixels, in input pixels."""
    if align_corners:
        return dtype.type(old - 1) / (new - 1) if new > 1 else dtype.type(0)
    return dtype.type(1 / scale) if scale and scale > 0 else dtype.type(old) / new


def _nearest_sources(
    shape: Sizes, size: Sizes, scales: _Scales, exact: bool
) -> Iterator[tuple[int, Array]]:
    # For small images only, the CPU ignores the scale of an axis that keeps or doubles its size.
    rounds_scale = not exact and len(size) == 2 and sum(size) <= 128
    for axis, (old, new, scale) in enumerate(zip(shape[2:], size, scales, strict=True), 2):
        if rounds_scale and new in (old, 2 * old):
            scale = None
        step = _step(old, new, scale, False, np.dtype(np.float32))
        centers = np.arange(new, dtype=np.float32) + 0.5 * exact
        yield axis, np.minimum((centers * step).astype(np.int64), old - 1)


def _pick(x: Array, size: Sizes, scales: _Scales, exact: bool) -> Array:
    for axis, sources in reversed(list(_nearest_sources(x.shape, size, scales, exact))):
        x = x.take(sources, axis=axis)
    return x


def _pick_backward(grad: Array, size: Sizes, shape: Sizes, scales: _Scales, exact: bool) -> Array:
    for axis, sources in _nearest_sources(shape, size, scales, exact):
        grad = _sparse.sum_by_index(grad, sources, shape[axis], axis)
    return grad


def _matrices(
    method: _Method, shape: Sizes, size: Sizes, align_corners: bool, scales: _Scales, dtype: DType
) -> Iterator[tuple[int, _sparse.Matrix]]:
    for axis in reversed(range(2, len(shape))):
        old, new = shape[axis], size[axis - 2]
        step = _step(old, new, scales[axis - 2], align_corners, dtype)
        if (matrix := method(old, new, step, align_corners)) is not None:
            yield axis, matrix


def _resize(
    method: _Method, x: Array, size: Sizes, align_corners: bool, *scales: float | None
) -> Array:
    is_bytes = x.dtype == np.uint8
    dtype = np.dtype(np.float64) if is_bytes else x.dtype
    for axis, matrix in _matrices(method, x.shape, size, align_corners, scales, dtype):
        x = (_resize_bytes if is_bytes else _sparse.along_axis)(matrix, x, axis)
    return x


def _resize_backward(
    method: _Method,
    grad: Array,
    size: Sizes,
    shape: Sizes,
    align_corners: bool,
    *scales: float | None,
) -> Array:
    for axis, matrix in _matrices(method, shape, size, align_corners, scales, grad.dtype):
        grad = _sparse.along_axis(matrix.T, grad, axis)
    return grad


def _resize_bytes(matrix: _sparse.Matrix, x: Array, axis: int) -> Array:
    """Resize as the CPU does: with 16-bit fixed-point weights, rounding after each axis."""
    if matrix.shape[0] == matrix.shape[1]:
        return x
    matrix.sum_duplicates()
    largest = matrix.data.max()
    bits = next((bits for bits in range(22) if largest * 2 ** (bits + 1) + 0.5 >= 2**15), 22)
    matrix.data = np.trunc(matrix.data * 2**bits + np.copysign(0.5, matrix.data)).astype(np.int32)
    sums = _sparse.along_axis(matrix, x, axis)
    return ((sums + (1 << (bits - 1))) >> bits).clip(0, 255).astype(np.uint8)


def _coordinates(new: int, step: Any, align_corners: bool) -> Array:
    # One rounding at the end, as in the CPU's fused multiply-add.
    index = np.arange(new, dtype=np.float64)[:, None]
    return (step * index if align_corners else step * (index + 0.5) - 0.5).astype(step.dtype)


def _split(coordinates: Array, old: int) -> tuple[Array, Array]:
    """The pixel at or before each coordinate, and the way from it to the next."""
    pixels = np.minimum(np.floor(coordinates), old - 1)
    return pixels.astype(np.int64), (coordinates - pixels).clip(0, 1)


def _linear(old: int, new: int, step: Any, align_corners: bool) -> _sparse.Matrix | None:
    if old == new:
        return None
    pixels, fractions = _split(np.maximum(_coordinates(new, step, align_corners), 0), old)
    columns = np.minimum(pixels + np.arange(2), old - 1)
    return _sparse.from_taps(columns, np.hstack([1 - fractions, fractions]), old)


def _cubic(old: int, new: int, step: Any, align_corners: bool) -> _sparse.Matrix:
    pixels, fractions = _split(_coordinates(new, step, align_corners), old)
    offsets = np.arange(-1, 3, dtype=np.int8)
    columns = (pixels + offsets).clip(0, old - 1)
    return _sparse.from_taps(columns, cubic_filter(fractions - offsets), old)


def _smooth(
    shape: Callable[[Array], Array], radius: int, old: int, new: int, step: Any, _: bool
) -> _sparse.Matrix | None:
    """Resize with a filter that widens as the image shrinks, so that every pixel counts."""
    if old == new:
        return None
    stretch = max(step, step.dtype.type(1))
    centers = step * (np.arange(new, dtype=step.dtype)[:, None] + 0.5)
    starts = np.maximum((centers - radius * stretch + 0.5).astype(np.int64), 0)
    ends = np.minimum((centers + radius * stretch + 0.5).astype(np.int64), old)
    columns = starts + np.arange((ends - starts).max())
    used = columns < ends
    weights = used * shape((columns.astype(step.dtype) - centers + 0.5) / stretch)
    totals = weights.sum(axis=1, keepdims=True)
    return _sparse.from_taps(columns, weights / np.where(totals == 0, 1, totals), old, used)


_smooth_linear = functools.partial(_smooth, lambda d: np.maximum(1 - np.abs(d), 0), 1)
_smooth_cubic = functools.partial(_smooth, lambda d: cubic_filter(d, a=-0.5), 2)
_smooth_lanczos = functools.partial(
    _smooth, lambda d: np.sinc(d) * np.sinc(d / 3) * (np.abs(d) < 3), 3
)
