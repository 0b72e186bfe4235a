"""Average pooling of any rank. A box is summed one axis at a time."""

import functools
from typing import Any

import numpy as np

from . import _sparse
from ._types import Array
from ._windows import Sizes, Window, adaptive_intervals

_Intervals = list[tuple[Array, Array]]
"""For each spatial axis, where the boxes start and end."""


def avg_pool2d(x: Array, *options: Any, out: Array) -> Array:
    return _average(x, *_sliding_boxes(x.shape, out.shape[-2:], *options), out)


def avg_pool3d(x: Array, *options: Any, out: Array) -> Array:
    return _average(x, *_sliding_boxes(x.shape, out.shape[-3:], *options), out)


def avg_pool2d_backward(grad: Array, x: Array, *options: Any) -> Array:
    return _distribute(grad, x.shape, *_sliding_boxes(x.shape, grad.shape[-2:], *options))


def avg_pool3d_backward(grad: Array, x: Array, *options: Any) -> Array:
    return _distribute(grad, x.shape, *_sliding_boxes(x.shape, grad.shape[-3:], *options))


def adaptive_avg_pool(x: Array, output_size: Sizes) -> Array:
    return _average(x, *_adaptive_boxes(x, output_size))


def adaptive_avg_pool2d_backward(grad: Array, x: Array) -> Array:
    return _distribute(grad, x.shape, *_adaptive_boxes(x, grad.shape[-2:]))


def adaptive_avg_pool3d_backward(grad: Array, x: Array) -> Array:
    return _distribute(grad, x.shape, *_adaptive_boxes(x, grad.shape[-3:]))


def _sliding_boxes(
    shape: Sizes,
    counts: Sizes,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> tuple[_Intervals, Array]:
    """Return the boxes, and what the sum of each is divided by."""
    rank = len(counts)
    window = Window.of(rank, kernel_size, stride or kernel_size, padding)
    padded, clipped = [], []
    axes = zip(shape[-rank:], counts, *window, strict=True)
    for size, count, kernel, step, pad, _ in axes:
        starts = np.arange(count) * step - pad
        padded.append((starts, np.minimum(starts + kernel, size + pad)))
        clipped.append((np.maximum(starts, 0), np.minimum(starts + kernel, size)))
    if divisor_override is not None:
        return clipped, np.array(divisor_override)
    return clipped, _volumes(padded if count_include_pad else clipped)


def _adaptive_boxes(x: Array, output_size: Sizes) -> tuple[_Intervals, Array]:
    boxes = list(map(adaptive_intervals, x.shape[-len(output_size) :], output_size))
    return boxes, _volumes(boxes)


def _volumes(boxes: _Intervals) -> Array:
    return functools.reduce(np.multiply.outer, (ends - starts for starts, ends in boxes))


def _average(x: Array, boxes: _Intervals, divisor: Array, out: Array | None = None) -> Array:
    for axis, (starts, ends) in enumerate(boxes, -len(boxes)):
        x = _sparse.along_axis(_summation(starts, ends, x.shape[axis], x), x, axis)
    if x.dtype.kind == "i":
        return (x - np.fmod(x, divisor)) // divisor  # Integer division truncates.
    return np.divide(x, divisor.astype(x.dtype), out=out)


def _distribute(grad: Array, shape: Sizes, boxes: _Intervals, divisor: Array) -> Array:
    grad = grad / divisor.astype(grad.dtype)
    for axis, (starts, ends) in enumerate(boxes, -len(boxes)):
        grad = _sparse.along_axis(_summation(starts, ends, shape[axis], grad).T, grad, axis)
    return grad


def _summation(starts: Array, ends: Array, size: int, like: Array) -> _sparse.Matrix:
    columns = starts[:, None] + np.arange((ends - starts).max(initial=0))
    return _sparse.from_taps(columns, np.ones((), like.dtype), size, columns < ends[:, None])
