"""Resizing of any rank, one axis at a time."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _resizing
from ._blocks import block_slices
from ._resizing import Axis, Taps
from ._separable import AxisMap, blocks, shrinkage
from ._types import Array
from ._windows import Sizes

_Scales: TypeAlias = Sequence[float | None]
_Method: TypeAlias = Callable[[Axis, range], Taps]
_Makers: TypeAlias = Sequence[Callable[[range], Taps]]


def nearest(x: Array, size: Sizes, *scales: float | None, out: Array) -> None:
    _forward(x, _nearest(x, size, scales, exact=False), out)


def nearest_exact(x: Array, size: Sizes, *scales: float | None, out: Array) -> None:
    _forward(x, _nearest(x, size, scales, exact=True), out)


def linear(x: Array, *options: Any, out: Array) -> None:
    _resize(_resizing.linear, x, *options, out=out)


def cubic(x: Array, *options: Any, out: Array) -> None:
    _resize(_resizing.cubic, x, *options, out=out)


def linear_antialiased(x: Array, *options: Any, out: Array) -> None:
    _resize(_resizing.smooth_linear, x, *options, out=out)


def cubic_antialiased(x: Array, *options: Any, out: Array) -> None:
    _resize(_resizing.smooth_cubic, x, *options, out=out)


def lanczos_antialiased(x: Array, *options: Any, out: Array) -> None:
    _resize(_resizing.smooth_lanczos, x, *options, out=out)


def nearest_backward(grad: Array, *options: Any, out: Array) -> None:
    _nearest_backward(False, grad, *options, out=out)


def nearest_exact_backward(grad: Array, *options: Any, out: Array) -> None:
    _nearest_backward(True, grad, *options, out=out)


def linear_backward(grad: Array, *options: Any, out: Array) -> None:
    _resize_backward(_resizing.linear, grad, *options, out=out)


def cubic_backward(grad: Array, *options: Any, out: Array) -> None:
    _resize_backward(_resizing.cubic, grad, *options, out=out)


def linear_antialiased_backward(grad: Array, *options: Any, out: Array) -> None:
    _resize_backward(_resizing.smooth_linear, grad, *options, out=out)


def cubic_antialiased_backward(grad: Array, *options: Any, out: Array) -> None:
    _resize_backward(_resizing.smooth_cubic, grad, *options, out=out)


def lanczos_antialiased_backward(grad: Array, *options: Any, out: Array) -> None:
    _resize_backward(_resizing.smooth_lanczos, grad, *options, out=out)


def _axes(x: Array, size: Sizes, align_corners: bool, scales: _Scales, dtype: Any) -> list[Axis]:
    axes = zip(x.shape[2:], size, scales, strict=True)
    return [Axis.of(*axis, align_corners, np.dtype(dtype)) for axis in axes]


def _runs_by_pixel(x: Array, size: Sizes) -> bool:
    """Whether the CPU uses its nearest-neighbour kernel for channels-last and small images."""
    many_channels = x.shape[1] > 3 and np.moveaxis(x, 1, -1).flags.c_contiguous
    return (len(size) > 1 and many_channels) or (len(size) == 2 and sum(size) <= 128)


def _nearest(
    x: Array, size: Sizes, scales: _Scales, exact: bool, backward: bool = False
) -> _Makers:
    """The nearest-neighbour maps for each axis.

    The CPU has two kernels that round differently: see `_runs_by_pixel`. Its backward pass rounds
    in float32, as the by-pixel kernel does.
    """
    by_pixel = _runs_by_pixel(x, size)
    single = by_pixel or backward
    axes = _axes(
        x, size, False, scales, np.float64 if x.dtype == np.float64 and not single else np.float32
    )
    if exact:
        method = _resizing.nearest_center if single else _resizing.nearest_coordinate
        return [functools.partial(method, axis) for axis in axes]
    makers = []
    for axis, scale in zip(axes, scales, strict=True):
        # The by-pixel kernel ignores the scale of an axis that keeps or doubles its size.
        is_whole = axis.new in (axis.old, 2 * axis.old) and (by_pixel or (backward and not scale))
        makers.append(
            functools.partial(_resizing.repeated if is_whole else _resizing.nearest_corner, axis)
        )
    return makers


def _nearest_backward(
    exact: bool, grad: Array, size: Sizes, shape: Sizes, *scales: float | None, out: Array
) -> None:
    _backward(grad, _nearest(out, size, scales, exact, backward=True), out)


def _resize(
    method: _Method, x: Array, size: Sizes, align_corners: bool, *scales: float | None, out: Array
) -> None:
    if x.dtype == np.uint8:
        _resize_bytes(method, x, _axes(x, size, align_corners, scales, np.float64), out)
    else:
        axes = _axes(x, size, align_corners, scales, x.dtype)
        _forward(x, [functools.partial(method, axis) for axis in axes], out)


def _resize_backward(
    method: _Method,
    grad: Array,
    size: Sizes,
    shape: Sizes,
    align_corners: bool,
    *scales: float | None,
    out: Array,
) -> None:
    axes = _axes(out, size, align_corners, scales, grad.dtype)
    _backward(grad, [functools.partial(method, axis) for axis in axes], out)


def _forward(x: Array, makers: _Makers, out: Array) -> None:
    # However far the image shrinks, only the rows under the taps are read, so blocks can be larger.
    rows = max(1, x.shape[2] // out.shape[2]) if out.ndim > 3 else 1
    skipped = max(1, rows // len(makers[0](range(1)).positions))
    for block in blocks(x, out, makers, max(1, shrinkage(x, out) // skipped)):
        block.result[...] = block.apply(block.source)


def _backward(grad: Array, makers: _Makers, out: Array) -> None:
    out.fill(0)
    for block in blocks(out, grad, makers, shrinkage(out, grad)):
        shares = block.result
        for axis, taps in reversed(block.steps):
            shares = taps.transposed(shares, axis)
        np.add(block.source, shares, out=block.source)


def _resize_bytes(method: _Method, x: Array, axes: list[Axis], out: Array) -> None:
    """Resize as the CPU does: with 16-bit fixed-point weights, rounding after each axis."""

    def maker(axis: Axis) -> Callable[[range], AxisMap]:
        if axis.old == axis.new:
            return functools.partial(_resizing.repeated, axis)
        # All weights along an axis have the same number of fractional bits.
        parts = (
            range(axis.new)[part] for part in block_slices(axis.new, 8 * (1 + axis.old // axis.new))
        )
        largest = max(_resizing.merged(method(axis, part)).data.max() for part in parts)
        bits = next((bits for bits in range(22) if largest * 2 ** (bits + 1) + 0.5 >= 2**15), 22)
        return lambda part: _resizing.FixedPointTaps(method(axis, part), bits)

    # Block sizes count float32 elements, each of which has room for four bytes.
    for block in blocks(x, out, list(map(maker, axes)), max(1, shrinkage(x, out) // 4)):
        pixels = block.source
        for axis, taps in sorted(block.steps, key=lambda step: -step[0]):
            pixels = taps(pixels, axis)
        # Copying one channel at a time keeps NumPy from looping innermost over three or four
        # colours.
        for channel in range(pixels.shape[1]) if pixels.shape[1] <= 4 else [slice(None)]:
            block.result[:, channel] = pixels[:, channel]
