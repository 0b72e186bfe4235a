"""Pooling along one axis, with windows that are reduced by `np.add` or `np.maximum`.

Windows are not unfolded, which would take memory. Nor are they computed as differences of running
totals, which would lose precision and spread infinities.
"""

import numpy as np

from ._axes import along
from ._separable import memory_order, pick
from ._types import Array, Scalar
from ._windows import overlap

_MOST_TAPS_IN_TURN = 16


class SlidingWindows:
    """Evenly spaced windows. Padding holds `fill`, as do the gaps that `spacing` inserts."""

    def __init__(
        self,
        combine: np.ufunc,
        fill: Scalar,
        size: int,
        kernel: int,
        stride: int,
        padding: int,
        dilation: int,
        windows: range,
        spacing: int = 1,
    ) -> None:
        self._combine, self._fill = combine, fill
        self._geometry = len(windows), kernel, stride, dilation
        self.length = (len(windows) - 1) * stride + dilation * (kernel - 1) + 1
        first = windows.start * stride - padding
        self.source, self._interior = overlap(first, self.length, size, spacing)

    def __call__(self, x: Array, axis: int) -> Array:
        axis %= x.ndim
        if x.shape[axis] != self.length:
            shape = (*x.shape[:axis], self.length, *x.shape[axis + 1 :])
            padded = np.full_like(x, self._fill, shape=shape)
            padded[along(axis, self._interior)] = x
            x = padded
        return slide(self._combine, x, axis, *self._geometry)


class AdaptiveWindows:
    """The windows of adaptive pooling, which divide `size` elements into `count` windows."""

    def __init__(self, combine: np.ufunc, size: int, count: int, windows: range) -> None:
        starts, ends = adaptive_intervals(size, count, windows)
        self.source = slice(int(starts[0]), int(ends[-1]))
        self.length = self.source.stop - self.source.start
        starts -= self.source.start
        ends -= self.source.start
        self._combine, self._starts, self._ends = combine, starts, ends
        # The lengths differ by one at most.
        lengths = ends - starts
        self._shortest = int(lengths.min())
        self._longer = np.flatnonzero(lengths > self._shortest)

    def __call__(self, x: Array, axis: int) -> Array:
        combine, starts, ends, longer = self._combine, self._starts, self._ends, self._longer
        axis %= x.ndim
        if len(starts) < self._shortest and memory_order(x)[-1] != axis:
            # `reduceat` would read against the memory order.
            windows = (x[along(axis, slice(*span))] for span in zip(starts, ends, strict=True))
            return np.concatenate(
                [combine.reduce(each, axis, keepdims=True) for each in windows], axis
            )
        if self._shortest > _MOST_TAPS_IN_TURN:
            # `reduceat` also reduces the gaps between windows, so every second result is dropped.
            bounds = np.stack([starts, ends], axis=1).ravel()[:-1]
            return combine.reduceat(x, bounds, axis)[along(axis, slice(None, None, 2))]
        result = pick(x, starts, axis)
        for tap in range(1, self._shortest):
            combine(result, pick(x, starts + tap, axis), out=result)
        if longer.size:
            last = pick(x, ends[longer] - 1, axis)
            result[along(axis, longer)] = combine(pick(result, longer, axis), last)
        return result


def adaptive_intervals(size: int, count: int, windows: range) -> tuple[Array, Array]:
    """The starts and ends of `windows`, a range of the `count` windows of adaptive pooling."""
    edges = np.arange(windows.start * size, (windows.stop + 1) * size, size)
    return edges[:-1] // count, (edges[1:] + (count - 1)) // count


def slide(
    combine: np.ufunc, x: Array, axis: int, count: int, kernel: int, stride: int, dilation: int
) -> Array:
    """Reduce `count` windows along `axis`. The result may be a view of `x`."""

    def tap(index: int) -> Array:
        first = index * dilation
        return x[along(axis, slice(first, first + (count - 1) * stride + 1, stride))]

    # Combining each element with its neighbour halves the kernel size of all windows at once.
    odd_taps: list[Array] = []
    while kernel > _MOST_TAPS_IN_TURN or (kernel > 3 and kernel * count > 3 * x.shape[axis]):
        if kernel % 2:
            last = tap(kernel - 1)
            odd_taps = [combine(odd_taps[0], last) if odd_taps else last.copy("K")]
        x = combine(x[along(axis, slice(-dilation))], x[along(axis, slice(dilation, None))])
        kernel, dilation = kernel // 2, 2 * dilation
    if kernel == 1:
        return tap(0)
    result = combine(tap(0), tap(1))
    for term in [*map(tap, range(2, kernel)), *odd_taps]:
        combine(result, term, out=result)
    return result
