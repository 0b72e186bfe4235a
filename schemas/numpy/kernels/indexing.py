"""Reading and writing by subscripts, masks and flat indices."""

import warnings
from typing import Any

import numpy as np

from ._axes import broadcast_shape
from ._blocks import block_slices
from ._combining import combine_rows
from ._conversion import as_bits
from ._indices import as_table, check_bounds, coordinates, first_outside, flat_rows, take_slices
from ._types import Array

_Subscript = tuple[Any, ...]


def index(x: Array, indices: list[Array | None]) -> Array:
    subscript = _subscript(indices)
    if len(subscript) == 1 and _is_mask(subscript[0]):
        return _selected(x, subscript[0])
    try:
        return as_bits(x)[subscript].view(x.dtype)
    except IndexError:
        # Either an index is invalid, which _locate reports in PyTorch's words, or there are more
        # than the 63 index arrays that NumPy accepts.
        table, rows, place = _locate(x, subscript)
        return _moved(table[rows], rows.ndim, place)


def index_put(
    x: Array,
    indices: list[Array | None],
    values: Array,
    accumulate: bool,
    unsafe: bool,
    *,
    out: Array,
) -> None:
    subscript = _subscript(indices)
    values = values.astype(x.dtype, copy=False)
    np.copyto(out, x)
    # With a mask, NumPy would accept `values` with extra leading axes, which PyTorch refuses. The
    # contract cannot check that, so such calls take the general path below.
    if not (accumulate or (values.ndim > 1 and any(map(_is_mask, subscript)))):
        try:
            as_bits(out)[subscript] = as_bits(values)
            return
        except (IndexError, ValueError):
            # NumPy has written nothing. The general path raises PyTorch's error, or handles the
            # case.
            pass
    table, rows, place = _locate(out, subscript)
    rest = table.shape[1:]
    values = _broadcast_values(values, (*rest[:place], *rows.shape, *rest[place:]))
    values = _moved(values, place, rows.ndim)
    if not values.size:
        return
    if accumulate:
        combine_rows(np.add, table, rows, values)
    else:
        table[rows] = values


def _subscript(indices: list[Array | None]) -> _Subscript:
    return tuple([slice(None) if item is None else _index_or_mask(item) for item in indices])


def _index_or_mask(index: Array) -> Array:
    if index.dtype != np.uint8:
        return index
    warnings.warn(
        "indexing with dtype torch.uint8 is now deprecated, please use a dtype torch.bool instead.",
        stacklevel=1,
    )
    return index != 0


def _is_mask(item: Array | slice) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind == "b"


def _locate(x: Array, subscript: _Subscript) -> tuple[Array, Array, int]:
    """The table and rows of `x[subscript]`, and where the indices' axes start in the result."""
    indices: dict[int, Array] = {}
    axis = 0
    for item in subscript:
        if _is_mask(item) and not item.ndim:
            x, item = np.expand_dims(x, axis), item[None]
        for each in nonzero(item).T if _is_mask(item) else [item]:
            if not isinstance(each, slice):
                indices[axis] = each
            axis += 1
    others = [axis for axis in range(x.ndim) if axis not in indices]
    table, steps = as_table(x.transpose(*indices, *others), len(indices))
    rows = _rows(indices, x.shape, steps)
    if rows.size and 0 not in table.shape[1:]:
        for axis, each in indices.items():
            check_bounds(each, axis, x.shape[axis], IndexError, from_end=True)
    else:
        table, rows = np.empty((1, *table.shape[1:]), x.dtype), np.zeros_like(rows)
    # As in NumPy, the indices' axes replace the indexed axes if those are adjacent, and otherwise
    # come first.
    first = min(indices, default=0)
    return table, rows, first if max(indices, default=0) - first < len(indices) else 0


def _rows(indices: dict[int, Array], shape: tuple[int, ...], steps: list[int]) -> Array:
    rows = None
    for (axis, each), step in zip(indices.items(), steps, strict=True):
        term = np.multiply(each, step, dtype=np.int64)
        if np.count_nonzero(negative := each < 0):
            term += negative * (shape[axis] * step)
        try:
            rows = term if rows is None else rows + term
        except ValueError:
            raise IndexError(
                "shape mismatch: indexing tensors could not be broadcast together with shapes "
                + ", ".join(str(list(index.shape)) for index in indices.values())
            ) from None
    return np.asarray(0 if rows is None else rows)


def _moved(x: Array, count: int, past: int) -> Array:
    """`x` with its first `count` axes moved behind the following `past` axes."""
    end = count + past
    return x.transpose(*range(count, end), *range(count), *range(end, x.ndim))


def _broadcast_values(values: Array, shape: tuple[int, ...]) -> Array:
    try:
        return values if values.shape == shape else np.broadcast_to(values, shape)
    except ValueError:
        # The contract cannot check this, because a mask's count is not known until now.
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to "
            f"indexing result of shape {list(shape)}"
        ) from None


def take(x: Array, index: Array, *, out: Array) -> None:
    _check_flat_index(x, index)
    if index.size:
        table, rows = flat_rows(x, index)
        take_slices(table, 0, rows, out)


def put(x: Array, index: Array, source: Array, accumulate: bool, *, out: Array) -> None:
    _check_flat_index(x, index)
    np.copyto(out, x)
    if not index.size:
        return
    table, rows = flat_rows(out, index.ravel())
    if accumulate:
        combine_rows(np.add, table, rows, source)
    else:
        as_bits(table)[rows] = as_bits(source).ravel()


def _check_flat_index(x: Array, index: Array) -> None:
    found = first_outside(index, -x.size, x.size)
    if found is not None:
        raise IndexError(
            f"out of range: tried to access index {found} on a tensor of {x.size} elements."
        )


def masked_select(x: Array, mask: Array) -> Array:
    if mask.shape != x.shape:
        shape = broadcast_shape(x, mask)
        x, mask = np.broadcast_to(x, shape), np.broadcast_to(mask, shape)
    return _selected(x, mask)


def _selected(x: Array, mask: Array) -> Array:
    """`x[mask]`, without NumPy's branch on each element of the mask if `x` is contiguous."""
    if not x.flags.c_contiguous:
        return x[mask]
    return x.reshape(mask.size, *x.shape[mask.ndim :]).take(np.flatnonzero(mask), 0)


def masked_scatter(x: Array, mask: Array, source: Array, *, out: Array) -> None:
    mask = np.broadcast_to(mask, x.shape)
    count = np.count_nonzero(mask)
    if count > source.size:
        raise RuntimeError("Number of elements of source < number of ones in mask")
    np.copyto(out, x)
    if not count:
        return
    # Flattening a strided source copies it, so the slices that are not needed are dropped first.
    source = np.atleast_1d(source)
    needed = source[: -(-count * len(source) // source.size)]
    as_bits(out)[mask] = as_bits(needed).reshape(-1)[:count]


def nonzero(x: Array) -> Array:
    return _coordinates(_flat_nonzero(x), x.shape)


def nonzero_static(x: Array, size: int, fill_value: int) -> Array:
    found = _coordinates(_flat_nonzero(x)[:size], x.shape)
    result = np.full((size, x.ndim), fill_value, np.int64)
    result[: len(found)] = found
    return result


def _flat_nonzero(x: Array) -> Array:
    # NumPy searches booleans several times faster than numbers.
    return np.flatnonzero(x if x.dtype.kind == "b" else x != 0)


def _coordinates(flat: Array, shape: tuple[int, ...]) -> Array:
    if len(shape) == 1:
        return flat[:, None]
    result = np.empty((len(shape), len(flat)), np.int64)
    for block in block_slices(len(flat), 8):
        for axis, places in coordinates(flat[block], shape):
            result[axis, block] = places
    return result.T
