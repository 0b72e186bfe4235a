"""From PyTorch's dimension arguments to NumPy's axes."""

import math
from collections.abc import Sequence

import numpy as np

from ._types import Array

Axes = tuple[int, ...]


def wrap_dim(dim: int, ndim: int) -> int:
    """Count `dim` from the front. A tensor with no dimensions accepts 0 and -1."""
    rank = ndim or 1
    if not -rank <= dim < rank:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], "
            f"but got {dim})"
        )
    return dim % rank


def wrap_dims(dims: Sequence[int], ndim: int) -> Axes:
    """The axes that `dims` names, each at most once. A tensor with no dimensions has none."""
    axes: list[int] = []
    for dim in dims:
        axis = wrap_dim(dim, ndim)
        if axis in axes:
            raise RuntimeError(f"dim {axis} appears multiple times in the list of dims")
        axes.append(axis)
    return tuple(axes) if ndim else ()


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
