"""The geometry of a window that slides over the last axes of an array."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._blocks import block_slices
from ._types import Array

Sizes: TypeAlias = tuple[int, ...]
Region: TypeAlias = tuple[slice, ...]
"""A slice for each of several axes, with an explicit start and stop."""


def tiles(shape: Sizes, elements_each: int) -> Iterator[Region]:
    """Cover an array with blocks. An axis is split only if the axes after it fill a block."""
    by_axis = []
    for size in reversed(shape):
        if not size:
            return iter(())
        by_axis.append(parts := list(block_slices(size, elements_each)))
        elements_each *= parts[0].stop
    return itertools.product(*reversed(by_axis))


def last_axes(region: Region) -> tuple[Any, ...]:
    """The subscript that applies `region` to the last axes of an array."""
    return (..., *region)


def shape_of(region: Region) -> Sizes:
    return tuple([part.stop - part.start for part in region])


def overlap(first: int, length: int, size: int, spacing: int = 1) -> tuple[slice, slice]:
    """Intersect `size` elements with the `length` positions that start at `first`.

    Element i is at position `i * spacing`, and all other positions are padding. Return the slice of
    the elements that are inside, and the slice of their positions relative to `first`.
    """
    start = min(max(-(-first // spacing), 0), size)
    stop = min(max(-(-(first + length) // spacing), start), size)
    place = max(start * spacing - first, 0)
    return slice(start, stop), slice(place, place + (stop - start) * spacing, spacing)


class Footprint(NamedTuple):
    """The area that some windows cover.

    `size` includes padding, `source` is the covered region of the image, and `interior` is where
    that region lies within the padded area.
    """

    size: Sizes
    source: Region
    interior: Region


class Window(NamedTuple):
    """Each field has an item per spatial axis. A *tap* is one position inside the window."""

    kernel: Sizes
    stride: Sizes
    padding: Sizes
    dilation: Sizes

    @classmethod
    def of(
        cls, rank: int, kernel: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes = (1,)
    ) -> "Window":
        """Build a window from an operator's arguments, which may give one value for all axes."""
        return cls(*(each * (rank // len(each)) for each in (kernel, stride, padding, dilation)))

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @property
    def extent(self) -> Sizes:
        """The distance from the first tap to just past the last."""
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    def counts(self, size: Sizes) -> Sizes:
        """How many windows fit along each axis of an image of this size."""
        axes = zip(size, self.extent, self.stride, self.padding, strict=True)
        return tuple((n + 2 * pad - extent) // stride + 1 for n, extent, stride, pad in axes)

    def footprint(self, windows: Region, size: Sizes) -> Footprint:
        axes = []
        for part, n, kernel, stride, pad, dilation in zip(windows, size, *self, strict=True):
            length = (part.stop - part.start - 1) * stride + dilation * (kernel - 1) + 1
            axes.append((length, *overlap(part.start * stride - pad, length, n)))
        return Footprint(*zip(*axes, strict=True))

    def gather(self, x: Array, windows: Region, whole_rows: bool = False) -> Array:
        """Return these windows of `x` as a view with the axes (*leading, *kernel, *count).

        `whole_rows` needs strides of 1. It extends each row of windows to the padded width, with
        extra windows that the caller must discard. NumPy can then copy one tap of all windows as a
        single contiguous run, however short the rows are.
        """
        count = shape_of(windows)
        size, source, interior = self.footprint(windows, x.shape[-self.rank :])
        x = x[last_axes(source)]
        if whole_rows:
            count, size = (count[0], *size[1:]), (size[0] + 1, *size[1:])
        # The extra windows read past the end of the last row, so `size` has one more row.
        if whole_rows or x.shape[-self.rank :] != size:
            padded: Array = np.zeros(x.shape[: -self.rank] + size, x.dtype)
            padded[last_axes(interior)] = x
            x = padded
        return self._view(x, count)

    def scatter(self, values: Array, windows: Region, image: Array) -> None:
        """The adjoint of `gather`: add `values` to the elements of `image` that they stand for."""
        size, source, interior = self.footprint(windows, image.shape[-self.rank :])
        target = image[last_axes(source)]
        has_padding = target.shape[-self.rank :] != size
        padded = np.zeros(image.shape[: -self.rank] + size, image.dtype) if has_padding else target
        view = self._view(padded, shape_of(windows))
        for part in self._disjoint_parts(shape_of(windows)):
            terms = view[part]
            terms += values[part]
        if has_padding:
            target += padded[last_axes(interior)]

    def _view(self, padded: Array, count: Sizes) -> Array:
        steps = padded.strides[-self.rank :]
        return np.lib.stride_tricks.as_strided(
            padded,
            (*padded.shape[: -self.rank], *self.kernel, *count),
            (
                *padded.strides[: -self.rank],
                *(step * d for step, d in zip(steps, self.dilation, strict=True)),
                *(step * s for step, s in zip(steps, self.stride, strict=True)),
            ),
        )

    def _disjoint_parts(self, count: Sizes) -> Iterator[tuple[Any, ...]]:
        """Subscripts that cover a view of windows. None overlaps itself, so += is safe."""
        whole = [slice(None)]
        taps: list[Any] = []
        windows: list[Any] = []
        for kernel, n in zip(self.kernel, count, strict=True):
            taps.append(range(kernel) if kernel <= n else whole)
            windows.append(whole if kernel <= n else range(n))
        apart = all(s >= extent for s, extent in zip(self.stride, self.extent, strict=True))
        # A few taps are faster one by one, since NumPy would make them its innermost loop.
        if apart and math.prod(self.kernel) > 16:
            return iter([(...,)])
        return itertools.product([...], *taps, *windows)
