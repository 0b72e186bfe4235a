"""Average pooling of any rank. A box is summed one axis at a time, and so is its gradient."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._pooling import AdaptiveWindows, SlidingWindows, adaptive_intervals
from ._separable import AxisMap, blocks, shrinkage
from ._types import Array, DType
from ._windows import Sizes, Window


class _Boxes(NamedTuple):
    """The pooling windows (boxes) along one axis. Each function takes a range of positions."""

    sums: Callable[[range], AxisMap]
    shares: Callable[[range], AxisMap]
    """For the gradient: sums over the boxes that cover each input element."""
    lengths: Callable[[range], Array]
    """Each box's length along this axis. A box's divisor is the product over the axes."""


def avg_pool2d(x: Array, *options: Any, out: Array) -> None:
    _average(x, _sliding(x.shape, out.shape[-2:], *options), out)


def avg_pool3d(x: Array, *options: Any, out: Array) -> None:
    _average(x, _sliding(x.shape, out.shape[-3:], *options), out)


def avg_pool2d_backward(grad: Array, x: Array, *options: Any, out: Array) -> None:
    _distribute(grad, _sliding(x.shape, grad.shape[-2:], *options), out)


def avg_pool3d_backward(grad: Array, x: Array, *options: Any, out: Array) -> None:
    _distribute(grad, _sliding(x.shape, grad.shape[-3:], *options), out)


def adaptive_avg_pool(x: Array, output_size: Sizes, *, out: Array) -> None:
    _average(x, _adaptive(x.shape, output_size), out)


def adaptive_avg_pool2d_backward(grad: Array, x: Array, *, out: Array) -> None:
    _distribute(grad, _adaptive(x.shape, grad.shape[-2:]), out)


def adaptive_avg_pool3d_backward(grad: Array, x: Array, *, out: Array) -> None:
    _distribute(grad, _adaptive(x.shape, grad.shape[-3:]), out)


def _sliding(
    shape: Sizes,
    counts: Sizes,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> list[_Boxes]:
    rank = len(counts)
    window = Window.of(rank, kernel_size, stride or kernel_size, padding)

    def boxes(axis: int, size: int, count: int, kernel: int, step: int, pad: int) -> _Boxes:
        def lengths(windows: range) -> Array:
            if divisor_override is not None:
                return np.array([1 if axis else divisor_override])
            margin = pad if count_include_pad else 0
            starts = np.arange(windows.start, windows.stop) * step - pad
            return np.minimum(starts + kernel, size + margin) - np.maximum(starts, -margin)

        summing = functools.partial(SlidingWindows, np.add, 0)
        shares: Callable[[range], AxisMap]
        if kernel == step and size == count * kernel and not pad:
            # Exactly one box covers each element, so the gradient only repeats its values.
            shares = functools.partial(AdaptiveWindows, np.add, count, size)
        else:
            shares = functools.partial(summing, count, kernel, 1, kernel - 1 - pad, 1, spacing=step)
        return _Boxes(functools.partial(summing, size, kernel, step, pad, 1), shares, lengths)

    return list(map(boxes, range(rank), shape[-rank:], counts, *window[:3]))


def _adaptive(shape: Sizes, counts: Sizes) -> list[_Boxes]:
    def boxes(size: int, count: int) -> _Boxes:
        def lengths(windows: range) -> Array:
            starts, ends = adaptive_intervals(size, count, windows)
            return ends - starts

        # The boxes that cover an element are a window of adaptive pooling from `count` back to
        # `size`.
        return _Boxes(
            functools.partial(AdaptiveWindows, np.add, size, count),
            functools.partial(AdaptiveWindows, np.add, count, size),
            lengths,
        )

    return list(map(boxes, shape[-len(counts) :], counts))


def _average(x: Array, boxes: list[_Boxes], out: Array) -> None:
    divisors = _divisors(boxes, x.dtype)
    for block in blocks(x, out, [each.sums for each in boxes], shrinkage(x, out)):
        sums, divisor = block.apply(block.source), divisors(block.region)
        if x.dtype.kind == "i":
            block.result[...] = (sums - np.fmod(sums, divisor)) // divisor  # This truncates.
        else:
            np.divide(sums, divisor, out=block.result)


def _distribute(grad: Array, boxes: list[_Boxes], out: Array) -> None:
    divisors = _divisors(boxes, grad.dtype)
    for block in blocks(grad, out, [each.shares for each in boxes], shrinkage(grad, out)):
        block.result[...] = block.apply(block.source / divisors(block.source_region))


def _divisors(boxes: list[_Boxes], dtype: DType) -> Callable[[Sequence[slice]], Array]:
    """The function from a region of boxes to their divisors."""

    @functools.lru_cache(1)
    def volumes(*windows: range) -> Array:
        lengths = (each.lengths(part) for each, part in zip(boxes, windows, strict=True))
        # Usually all boxes have one length, and dividing by a single number is the fastest.
        factors = (n[:1] if (n == n[:1]).all() else n for n in lengths)
        return functools.reduce(np.multiply.outer, factors).astype(dtype)

    return lambda region: volumes(*(range(part.start, part.stop) for part in region))
