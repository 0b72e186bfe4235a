"""Resizing of any rank, one axis at a time."""

import ctypes
import enum
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from ...launching import Kernel, real_dtype
from ._separable import Step, axis_by_axis, new_spans, picking, summing, sums, transposed

_NEAREST = Kernel("resizing.nearest")
_INTERPOLATING = Kernel("resizing.interpolating")
_ANTIALIASED = Kernel("resizing.antialiased")
_WEIGHTED = Kernel("separable.weighted")
_WEIGHTED_TRANSPOSED = Kernel("separable.weighted_transposed")

_Sizes: TypeAlias = Sequence[int]


class _Rule(enum.IntEnum):
    """How the `nearest` kernel maps the output pixel j to an input pixel.

    REPEATED is j // (new // old). CORNER is floor(j * pace). CENTER is floor((j + 0.5) * pace), and
    COORDINATE is the same with another order of rounding.
    """

    REPEATED = 0
    CORNER = 1
    CENTER = 2
    COORDINATE = 3


class _Axis(NamedTuple):
    old: int
    new: int
    scale: float | None
    align_corners: bool
    dtype: torch.dtype

    @property
    def pace(self) -> float:
        """The distance between neighbouring new pixels, in old pixels."""
        if self.align_corners:
            return self._ratio(self.old - 1, self.new - 1) if self.new > 1 else 0.0
        return 1 / self.scale if self.scale and self.scale > 0 else self._ratio(self.old, self.new)

    def _ratio(self, a: int, b: int) -> float:
        # The CPU rounds the sizes before it divides them.
        number = ctypes.c_double if self.dtype == torch.float64 else ctypes.c_float
        return number(a).value / number(b).value


_Taps: TypeAlias = tuple[Tensor, Tensor]
"""Spans, and a row of weights for each."""
_Method: TypeAlias = Callable[[Tensor, _Axis], _Taps | None]
"""Computes the taps for resizing an axis, or returns None if the axis is unchanged."""


def _axes(
    x: Tensor, size: _Sizes, scales: Sequence[float | None], align_corners: bool, dtype: torch.dtype
) -> list[_Axis]:
    axes = zip(x.shape[2:], size, scales, strict=True)
    return [_Axis(old, new, scale, align_corners, dtype) for old, new, scale in axes]


def _neighbours(
    x: Tensor, size: _Sizes, scales: Sequence[float | None], exact: bool, backward: bool
) -> list[Tensor]:
    """For each axis, a table with the input pixel nearest to each output pixel.

    The CPU has two kernels that round differently, and `by_pixel` reproduces its choice between
    them. Its backward pass rounds in float32, as the `by_pixel` kernel does.
    """
    rank = len(size)
    by_pixel = (rank == 2 and sum(size) <= 128) or (
        rank > 1 and x.size(1) > 3 and x.movedim(1, -1).is_contiguous()
    )
    single = by_pixel or backward
    precision = x.new_empty(0, dtype=torch.float32 if single else real_dtype(x.dtype))
    tables = []
    for axis in _axes(x, size, scales, False, precision.dtype):
        if exact:
            rule = _Rule.CENTER if single else _Rule.COORDINATE
        elif axis.new in (axis.old, 2 * axis.old) and (by_pixel or (backward and not axis.scale)):
            rule = _Rule.REPEATED
        else:
            rule = _Rule.CORNER
        tables.append(spans := new_spans(x, axis.new))
        _NEAREST(axis.new, spans, precision, axis.old, axis.new, axis.pace, rule)
    return tables


def _nearest(exact: bool, x: Tensor, size: _Sizes, *scales: float | None, out: Tensor) -> None:
    tables = _neighbours(x, size, scales, exact, backward=False)
    axis_by_axis(x, out, list(map(picking, tables)), x.dtype)


def _nearest_backward(
    exact: bool, grad: Tensor, size: _Sizes, shape: _Sizes, *scales: float | None, out: Tensor
) -> None:
    tables = _neighbours(out, size, scales, exact, backward=True)
    steps = [sums(transposed(spans, old)) for spans, old in zip(tables, out.shape[2:], strict=True)]
    axis_by_axis(grad, out, steps, real_dtype(grad.dtype))


def _taps(kernel: Kernel, like: Tensor, axis: _Axis, width: int, setting: int) -> _Taps:
    spans, weights = new_spans(like, axis.new), like.new_empty((axis.new, width), dtype=axis.dtype)
    kernel(axis.new, spans, weights, axis.old, axis.new, axis.pace, width, setting)
    return spans, weights


def _linear(like: Tensor, axis: _Axis) -> _Taps | None:
    return (
        None if axis.old == axis.new else _taps(_INTERPOLATING, like, axis, 2, axis.align_corners)
    )


def _cubic(like: Tensor, axis: _Axis) -> _Taps:
    return _taps(_INTERPOLATING, like, axis, 4, axis.align_corners)


def _antialiased(radius: int, like: Tensor, axis: _Axis) -> _Taps | None:
    width = 2 * math.ceil(min(radius * max(axis.pace, 1), axis.old)) + 1
    return None if axis.old == axis.new else _taps(_ANTIALIASED, like, axis, width, radius)


def _resize(
    method: _Method,
    x: Tensor,
    size: _Sizes,
    align_corners: bool,
    *scales: float | None,
    out: Tensor,
) -> None:
    def step(axis: _Axis) -> Step | None:
        taps = method(x, axis)
        return taps and summing(_WEIGHTED, *taps, taps[1].size(1))

    dtype = real_dtype(x.dtype)
    axis_by_axis(x, out, list(map(step, _axes(x, size, scales, align_corners, dtype))), dtype)


def _resize_backward(
    method: _Method,
    grad: Tensor,
    size: _Sizes,
    shape: _Sizes,
    align_corners: bool,
    *scales: float | None,
    out: Tensor,
) -> None:
    def step(axis: _Axis) -> Step | None:
        taps = method(grad, axis)
        return taps and summing(
            _WEIGHTED_TRANSPOSED, transposed(taps[0], axis.old), *taps, taps[1].size(1)
        )

    dtype = real_dtype(grad.dtype)
    axis_by_axis(grad, out, list(map(step, _axes(out, size, scales, align_corners, dtype))), dtype)


def nearest(*arguments: Any, out: Tensor) -> None:
    _nearest(False, *arguments, out=out)


def nearest_backward(*arguments: Any, out: Tensor) -> None:
    _nearest_backward(False, *arguments, out=out)


def nearest_exact(*arguments: Any, out: Tensor) -> None:
    _nearest(True, *arguments, out=out)


def nearest_exact_backward(*arguments: Any, out: Tensor) -> None:
    _nearest_backward(True, *arguments, out=out)


def linear(*arguments: Any, out: Tensor) -> None:
    _resize(_linear, *arguments, out=out)


def linear_backward(*arguments: Any, out: Tensor) -> None:
    _resize_backward(_linear, *arguments, out=out)


def cubic(*arguments: Any, out: Tensor) -> None:
    _resize(_cubic, *arguments, out=out)


def cubic_backward(*arguments: Any, out: Tensor) -> None:
    _resize_backward(_cubic, *arguments, out=out)


def linear_antialiased(*arguments: Any, out: Tensor) -> None:
    _resize(functools.partial(_antialiased, 1), *arguments, out=out)


def linear_antialiased_backward(*arguments: Any, out: Tensor) -> None:
    _resize_backward(functools.partial(_antialiased, 1), *arguments, out=out)


def cubic_antialiased(*arguments: Any, out: Tensor) -> None:
    _resize(functools.partial(_antialiased, 2), *arguments, out=out)


def cubic_antialiased_backward(*arguments: Any, out: Tensor) -> None:
    _resize_backward(functools.partial(_antialiased, 2), *arguments, out=out)


def lanczos_antialiased(*arguments: Any, out: Tensor) -> None:
    _resize(functools.partial(_antialiased, 3), *arguments, out=out)


def lanczos_antialiased_backward(*arguments: Any, out: Tensor) -> None:
    _resize_backward(functools.partial(_antialiased, 3), *arguments, out=out)
