"""From PyTorch's dimension arguments to NumPy's axes."""

import math
from collections.abc import Sequence

import numpy as np

from ._types import Array

Axes = tuple[int, ...]


def wrap_dims(dims: Sequence[int], ndim: int) -> Axes:
    """`dims`, counted from the front. A tensor with no dimensions has no axes."""
    return tuple([dim % ndim for dim in dims]) if ndim else ()


def reduced_axes(x: Array, dims: Sequence[int] | None) -> Axes:
    """The axes that a reduction removes: all of them, unless `dims` names some."""
    return wrap_dims(dims, x.ndim) if dims else tuple(range(x.ndim))


def extent(x: Array, axes: Sequence[int]) -> int:
    """The number of elements that a reduction over `axes` combines into one."""
    shape = x.shape
    return math.prod([shape[axis] for axis in axes])


def along(axis: int, index: Array | slice | int) -> tuple[Array | slice | int, ...]:
    """The subscript that applies `index` to one axis, counted from the front."""
    return (slice(None),) * axis + (index,)


def positions(x: Array, axis: int) -> Array:
    """Each element's position along `axis`, in a shape that broadcasts against `x`."""
    shape = [1] * x.ndim
    shape[axis] = x.shape[axis]
    return np.arange(x.shape[axis]).reshape(shape)
