"""The geometry of a window that slides over the last axes of an array."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._types import Array

Sizes: TypeAlias = tuple[int, ...]


def adaptive_intervals(size: int, count: int) -> tuple[Array, Array]:
    """Where the `count` windows of adaptive pooling start and end along an axis."""
    edges = np.arange(count + 1) * size
    return edges[:-1] // count, -(-edges[1:] // count)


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

    def padded_zeros(self, shape: Sizes, like: Array) -> tuple[Array, Array]:
        """Return zeros with room for the padding, and the view of them that has `shape`."""
        axes = list(zip(shape[-self.rank :], self.padding, strict=True))
        padded = np.zeros((*shape[: -self.rank], *(n + 2 * p for n, p in axes)), like.dtype)
        interior: tuple[Any, ...] = (..., *(slice(p, p + n) for n, p in axes))
        return padded, padded[interior]

    def gather(self, x: Array, count: Sizes) -> Array:
        """Return the windows of `x` as a view with the axes (*kernel, *leading, *count)."""
        if any(self.padding):
            padded, interior = self.padded_zeros(x.shape, x)
            interior[...] = x
            x = padded
        return self.view(x, count)

    def view(self, padded: Array, count: Sizes) -> Array:
        """Like `gather`, for an array that already includes the padding."""
        steps = padded.strides[-self.rank :]
        return np.lib.stride_tricks.as_strided(
            padded,
            (*self.kernel, *padded.shape[: -self.rank], *count),
            (
                *(step * d for step, d in zip(steps, self.dilation, strict=True)),
                *padded.strides[: -self.rank],
                *(step * s for step, s in zip(steps, self.stride, strict=True)),
            ),
        )

    def accumulate(self, windows: Array, values: Array) -> None:
        """Add `values` to a writable `view`, whose windows may share elements."""
        if all(s >= extent for s, extent in zip(self.stride, self.extent, strict=True)):
            windows += values
            return
        for tap in np.ndindex(self.kernel):
            target = windows[tap]
            target += values[tap]
