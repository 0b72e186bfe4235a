"""Checks and subscripts that the indexing kernels share."""

import functools

import numpy as np

from ._types import Array

_LONG_ROW = 128


def first_outside(index: Array, lowest: int, size: int) -> int | None:
    """The first of `index` that is not in `range(lowest, size)`, if there is one."""
    if not index.size or (
        lowest <= np.minimum.reduce(index, None) and np.maximum.reduce(index, None) < size
    ):
        return None
    return int(index[(index < lowest) | (index >= size)][0])


def check_bounds(
    index: Array, axis: int, size: int, error: type[Exception], *, from_end: bool = False
) -> None:
    """Raise `error` for an index out of range. NumPy would count a negative one from the end."""
    found = first_outside(index, -size if from_end else 0, size)
    if found is not None:
        raise error(f"index {found} is out of bounds for dimension {axis} with size {size}")


def element_subscript(index: Array, axis: int) -> tuple[Array, ...]:
    """The subscript of gather and scatter: `index` on `axis`, and its own places elsewhere."""
    trailing = index.ndim - 1
    return tuple(
        index if dim == axis else np.arange(size).reshape((size,) + (1,) * (trailing - dim))
        for dim, size in enumerate(index.shape)
    )


def flattened(x: Array, subscript: tuple[Array, ...]) -> tuple[Array, tuple[Array, ...]]:
    """A view and a subscript of one dimension, if there are such, as NumPy is much faster so.

    `subscript` has an index for every axis, known to be in range and not negative.
    """
    if not x.flags.c_contiguous or x.ndim == 1:
        return x, subscript
    terms = [
        np.multiply(index, stride // x.itemsize, dtype=np.int64)
        for index, stride in zip(subscript, x.strides, strict=True)
    ]
    return x.reshape(-1), (functools.reduce(np.add, sorted(terms, key=np.size)),)


def combine_at(
    combine: np.ufunc, target: Array, subscript: tuple[Array, ...], values: Array
) -> None:
    """`combine.at`, for a subscript that `flattened` takes."""
    target, subscript = flattened(target, subscript)
    if target.ndim == 1:
        values = np.broadcast_to(values, subscript[0].shape).reshape(-1)
        subscript = (subscript[0].reshape(-1),)
    combine.at(target, subscript, values)


def has_long_rows(x: Array) -> bool:
    """Whether `add_rows` is faster on `x` than ufunc.at, which goes element by element."""
    return x.size >= _LONG_ROW * len(x) > 0


def add_rows(target: Array, index: Array, rows: Array) -> None:
    """Add each of `rows` to the row of `target` that the vector `index` names."""
    for place, row in zip(index.tolist(), rows, strict=True):
        selected = target[place]
        selected += row
