"""Checks and subscripts that the indexing kernels share."""

import numpy as np

from ._types import Array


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


def combine_at(
    combine: np.ufunc, target: Array, subscript: tuple[Array, ...], values: Array
) -> None:
    """`combine.at` for indices that are known to be in range and not negative."""
    if not target.flags.c_contiguous:
        combine.at(target, subscript, values)
        return
    # ufunc.at is many times faster when all its operands have one dimension.
    offsets = np.ravel_multi_index(subscript, target.shape)
    values = np.broadcast_to(values, offsets.shape)
    combine.at(target.reshape(-1), offsets.reshape(-1), values.reshape(-1))
