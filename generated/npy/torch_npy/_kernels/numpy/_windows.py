"""The geometry of a window that slides over the last axes of an array."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._types import Array

Sizes: TypeAlias = tuple[int, ...]


def per_axis(name: str, values: Sequence[int], rank: int) -> Sizes:
    """Spell out an argument that may give one value for all spatial axes."""
    if len(values) not in (1, rank):
        raise RuntimeError(f"{name} must be a single int or {rank} ints, but got {list(values)}")
    return tuple(values) * (rank // len(values))


def check_planes(x: Array, rank: int, *, empty_channels: bool = False) -> None:
    """Require channels and `rank` spatial axes, none empty, after an optional batch axis."""
    if x.ndim not in (rank + 1, rank + 2) or 0 in x.shape[-rank - (not empty_channels) :]:
        raise RuntimeError(
            f"Expected {rank + 1}D or {rank + 2}D (batch mode) tensor with possibly 0 batch size "
            f"and other non-zero dimensions for input, but got: {list(x.shape)}"
        )


def check_shape(name: str, array: Array, shape: Sequence[int]) -> None:
    if array.shape != tuple(shape):
        raise RuntimeError(f"Expected {name} of shape {list(shape)}, but got {list(array.shape)}")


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
    def checked(
        cls, rank: int, kernel: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes = (1,)
    ) -> "Window":
        """Build a window from an operator's arguments."""
        fields = []
        for name, values in zip(cls._fields, (kernel, stride, padding, dilation), strict=True):
            fields.append(per_axis(name, values, rank))
            if min(values) < (name != "padding"):
                bound = "non-negative" if name == "padding" else "greater than zero"
                raise RuntimeError(f"{name} should be {bound}, but got {list(values)}")
        return cls(*fields)

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @property
    def extent(self) -> Sizes:
        """The distance from the first tap to just past the last."""
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    def output_size(self, shape: Sizes, ceil_mode: bool = False) -> Sizes:
        """How many windows fit along each spatial axis of an array of this shape."""
        counts = []
        axes = zip(shape[-self.rank :], self.extent, self.stride, self.padding, strict=True)
        for size, extent, stride, padding in axes:
            count = (size + 2 * padding - extent + ceil_mode * (stride - 1)) // stride + 1
            starts_in_padding = ceil_mode and (count - 1) * stride >= size + padding
            counts.append(count - starts_in_padding)
        if min(counts) < 1:
            raise RuntimeError(
                f"Given input size {list(shape)}, the calculated output size {counts} is too small"
            )
        return tuple(counts)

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
