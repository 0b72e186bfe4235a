"""Checking indices, and merging several indices into one.

NumPy is fastest with a single index on the first axis, and some of its functions take at most 32
axes. So the indexed tensor is viewed as a *table*, whose first axis replaces all the indexed axes,
and the indices become numbers of that table's *rows*.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ._axes import along
from ._conversion import as_bits, as_unsigned
from ._types import Array


def first_outside(index: Array, lowest: int, size: int) -> int | None:
    """The first value of `index` that is not in `range(lowest, size)`, or None."""
    if not index.size:
        return None
    if 0 in index.strides:
        index = index[tuple([slice(None if stride else 1) for stride in index.strides])]
    # A negative number is huge when it is read as unsigned, so one pass tests both ends.
    # On a few elements argmax is several times faster than max.
    unsigned = as_unsigned(index)
    if unsigned.item(unsigned.argmax()) < min(size, 1 << (8 * index.itemsize - 1)):
        return None
    if lowest <= index.min() and index.max() < size:
        return None
    return int(index[(index < lowest) | (index >= size)][0])


def check_bounds(
    index: Array, axis: int, size: int, error: type[Exception], *, from_end: bool = False
) -> None:
    """Raise `error` for an index out of range. A negative index is allowed only with `from_end`."""
    found = first_outside(index, -size if from_end else 0, size)
    if found is not None:
        raise error(f"index {found} is out of bounds for dimension {axis} with size {size}")


def as_table(x: Array, indexed: int) -> tuple[Array, list[int]]:
    """View the first `indexed` axes of `x` as one. Also return each axis's stride in rows.

    The table is a view whatever the strides. For a strided `x` it has extra rows, which lie between
    or overlap those of `x`, so only rows computed from valid indices may be accessed.
    """
    if indexed == 1:
        return x, [1]
    sizes, rest = x.shape[:indexed], x.shape[indexed:]
    strides = [stride * (size > 1) for size, stride in zip(sizes, x.strides, strict=False)]
    unit = math.gcd(*strides) or x.itemsize
    steps = [stride // unit for stride in strides]
    if x.flags.c_contiguous:
        return x.reshape(math.prod(sizes), *rest), steps
    count = 1 + sum([(size - 1) * step for size, step in zip(sizes, steps, strict=True)])
    table = as_strided(as_bits(x), (count, *rest), (unit, *x.strides[indexed:]))
    return table.view(x.dtype), steps


def element_rows(x: Array, axis: int, index: Array) -> tuple[Array, Array]:
    """The table and rows that gather and scatter access for `index` along `axis`."""
    indexed = index.ndim
    # An index that is expanded over the last axes selects whole rows, as in graph networks.
    while indexed - 1 > axis and (not index.strides[indexed - 1] or index.shape[indexed - 1] == 1):
        indexed -= 1
    if indexed < index.ndim:
        x = x[(slice(None),) * indexed + tuple(map(slice, index.shape[indexed:]))]
        index = index[(slice(None),) * indexed + (slice(1),) * (index.ndim - indexed)]
        index = index.reshape(index.shape[:indexed])
    table, steps = as_table(x, indexed)
    rows = index if steps[axis] == 1 else np.multiply(index, steps[axis], dtype=np.int64)
    if indexed > 1:
        rows = rows + grid(index.shape, [*steps[:axis], 0, *steps[axis + 1 :]])
    return table, rows


def grid(shape: Sequence[int], steps: Sequence[int]) -> Array:
    """The row number of each position in `shape`, in an array that broadcasts to `shape`."""
    rows = None
    for axis, (size, step) in enumerate(zip(shape, steps, strict=True)):
        if step:
            term = np.arange(0, size * step, step).reshape(-1, *[1] * (len(shape) - axis - 1))
            rows = term if rows is None else rows + term
    return np.zeros(1, np.int64) if rows is None else rows


def flat_rows(x: Array, flat: Array) -> tuple[Array, Array]:
    """The table and rows of the elements of `x` at the row-major positions `flat`."""
    if x.flags.c_contiguous or x.ndim == 1:
        return x.reshape(-1), flat
    table, steps = as_table(x, x.ndim)
    rows = np.zeros(flat.shape, np.int64)
    for axis, places in coordinates(flat, x.shape):
        rows += places * steps[axis]
    return table, rows


def coordinates(flat: Array, shape: Sequence[int]) -> Iterator[tuple[int, Array]]:
    """A faster `np.unravel_index` that yields one axis at a time. `flat` may be negative."""
    for axis in reversed(range(len(shape))):
        outer = flat // shape[axis]
        yield axis, flat - outer * shape[axis]
        flat = outer


def take_slices(x: Array, axis: int, index: Array, out: Array) -> None:
    """`np.take` into `out`, for indices that are known to be in range."""
    if x.flags.c_contiguous:
        # In its default mode, `take` writes to a temporary and then copies that to `out`.
        x.take(index, axis, out, "wrap")
    else:
        # Here take would first copy the whole of `x`.
        as_bits(out)[...] = as_bits(x)[along(axis, index)]
