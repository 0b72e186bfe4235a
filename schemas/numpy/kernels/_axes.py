"""From PyTorch's dimension arguments to NumPy's axes."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from ._types import Array

Axes = tuple[int, ...]


def wrap_dims(dims: Sequence[int], ndim: int) -> Axes:
    """`dims` as non-negative axes. A tensor with no dimensions has no axes."""
    return tuple([dim % ndim for dim in dims]) if ndim else ()


def reduced_axes(x: Array, dims: Sequence[int] | None) -> Axes:
    """The axes to reduce, where None or an empty list means all of them."""
    return wrap_dims(dims, x.ndim) if dims else tuple(range(x.ndim))


def extent(x: Array, axes: Sequence[int]) -> int:
    """The number of elements that a reduction over `axes` combines into one."""
    shape = x.shape
    return math.prod([shape[axis] for axis in axes])


def broadcast_shape(*arrays: Array | float) -> tuple[int, ...]:
    """The shape to which the arrays broadcast. NumPy's functions for it stop at 32 axes."""
    shapes = zip_longest(*[np.shape(each)[::-1] for each in arrays], fillvalue=1)
    return tuple([min(sizes) and max(sizes) for sizes in shapes][::-1])


def along(axis: int, index: Array | slice | int) -> tuple[Array | slice | int, ...]:
    """The subscript that applies `index` to the non-negative `axis`."""
    return (slice(None),) * axis + (index,)


def around(x: Array, dim: int) -> Array:
    """`x` reshaped to (outer, length, inner) around `dim`. It may be a copy."""
    shape = x.shape or (1,)
    axis = dim % len(shape)
    return x.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
