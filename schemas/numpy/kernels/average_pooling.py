"""Average pooling of any rank. A box is summed one axis at a time."""

import functools
from typing import Any

import numpy as np

from . import _sparse
from ._types import Array
from ._windows import Sizes, Window, adaptive_intervals, check_planes, check_shape

_Intervals = list[tuple[Array, Array]]
"""For each spatial axis, where the boxes start and end."""


def avg_pool2d(x: Array, *options: Any) -> Array:
    return _average(x, *_sliding_boxes(2, x.shape, *options))


def avg_pool3d(x: Array, *options: Any) -> Array:
    return _average(x, *_sliding_boxes(3, x.shape, *options))


def avg_pool2d_backward(grad: Array, x: Array, *options: Any) -> Array:
    return _distribute(grad, x.shape, *_sliding_boxes(2, x.shape, *options))


def avg_pool3d_backward(grad: Array, x: Array, *options: Any) -> Array:
    return _distribute(grad, x.shape, *_sliding_boxes(3, x.shape, *options))


def adaptive_avg_pool(x: Array, output_size: Sizes) -> Array:
    return _average(x, *_adaptive_boxes(x, output_size))


def adaptive_avg_pool2d_backward(grad: Array, x: Array) -> Array:
    return _distribute(grad, x.shape, *_adaptive_boxes(x, grad.shape[-2:]))


def adaptive_avg_pool3d_backward(grad: Array, x: Array) -> Array:
    return _distribute(grad, x.shape, *_adaptive_boxes(x, grad.shape[-3:]))


def _sliding_boxes(
    rank: int,
    shape: Sizes,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> tuple[_Intervals, Array]:
    """Return the boxes, and what the sum of each is divided by."""
    window = Window.checked(rank, kernel_size, stride or kernel_size, padding)
    padded, clipped = [], []
    axes = zip(shape[-rank:], window.output_size(shape, ceil_mode), *window, strict=True)
    for size, count, kernel, step, pad, _ in axes:
        starts = np.arange(count) * step - pad
        padded.append((starts, np.minimum(starts + kernel, size + pad)))
        clipped.append((np.maximum(starts, 0), np.minimum(starts + kernel, size)))
    if divisor_override is not None:
        return clipped, np.array(divisor_override)
    return clipped, _volumes(padded if count_include_pad else clipped)


def _adaptive_boxes(x: Array, output_size: Sizes) -> tuple[_Intervals, Array]:
    check_planes(x, len(output_size), empty_channels=len(output_size) == 2)
    if min(output_size) < 0:
        raise RuntimeError(
            f"elements of output_size must be greater than or equal to 0, but got {output_size}"
        )
    boxes = list(map(adaptive_intervals, x.shape[-len(output_size) :], output_size))
    return boxes, _volumes(boxes)


def _volumes(boxes: _Intervals) -> Array:
    return functools.reduce(np.multiply.outer, (ends - starts for starts, ends in boxes))


def _average(x: Array, boxes: _Intervals, divisor: Array) -> Array:
    for axis, (starts, ends) in enumerate(boxes, -len(boxes)):
        x = _sparse.along_axis(_summation(starts, ends, x.shape[axis], x), x, axis)
    if x.dtype.kind == "i":
        return (x - np.fmod(x, divisor)) // divisor  # Integer division truncates.
    return x / divisor.astype(x.dtype)


def _distribute(grad: Array, shape: Sizes, boxes: _Intervals, divisor: Array) -> Array:
    check_shape("grad_output", grad, (*shape[: -len(boxes)], *(len(ends) for _, ends in boxes)))
    grad = grad / divisor.astype(grad.dtype)
    for axis, (starts, ends) in enumerate(boxes, -len(boxes)):
        grad = _sparse.along_axis(_summation(starts, ends, shape[axis], grad).T, grad, axis)
    return grad


def _summation(starts: Array, ends: Array, size: int, like: Array) -> _sparse.Matrix:
    columns = starts[:, None] + np.arange((ends - starts).max(initial=0))
    return _sparse.from_taps(columns, np.ones((), like.dtype), size, columns < ends[:, None])
