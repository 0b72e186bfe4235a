"""Reading and writing by subscripts, masks and flat indices."""

import warnings
from typing import Any

import numpy as np

from ._axes import along
from ._indices import (
    add_rows,
    check_bounds,
    element_subscript,
    first_outside,
    flattened,
    has_long_rows,
)
from ._types import Array


def index(x: Array, indices: list[Array | None]) -> Array:
    try:
        return x[_subscript(indices)]
    except IndexError as error:
        raise _in_torch_words(error) from None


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
    try:
        if accumulate:
            _accumulate(out, subscript, values)
        elif len(subscript) == 1 and values.ndim > 1:
            # NumPy has a path of its own for a lone mask, which refuses to broadcast.
            out[*subscript, ...] = values
        else:
            out[subscript] = values
    except IndexError as error:
        raise _in_torch_words(error) from None
    except ValueError:
        # Only now is it known how many elements a mask selects.
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to "
            f"indexing result of shape {list(x[subscript].shape)}"
        ) from None


def _accumulate(out: Array, subscript: tuple[Any, ...], values: Array) -> None:
    index = subscript[0] if len(subscript) == 1 else None
    if not (isinstance(index, np.ndarray) and index.dtype.kind == "i" and has_long_rows(out)):
        # ufunc.at does not always broadcast its values, and then reads past their end.
        shape = np.broadcast_to(False, out.shape)[subscript].shape
        np.add.at(out, subscript, np.broadcast_to(values, shape))
        return
    check_bounds(index, 0, len(out), IndexError, from_end=True)
    rows = np.broadcast_to(values, index.shape + out.shape[1:]).reshape(-1, *out.shape[1:])
    add_rows(out, index.reshape(-1), rows)


def _subscript(indices: list[Array | None]) -> tuple[Any, ...]:
    return tuple([slice(None) if item is None else _index_or_mask(item) for item in indices])


def _index_or_mask(index: Array) -> Array:
    if index.dtype != np.uint8:
        return index
    warnings.warn(
        "indexing with dtype torch.uint8 is now deprecated, please use a dtype torch.bool instead.",
        stacklevel=1,
    )
    return index != 0


def _in_torch_words(error: IndexError) -> IndexError:
    return IndexError(str(error).replace("axis", "dimension").replace("array", "tensor"))


def index_select(x: Array, dim: int, index: Array) -> Array:
    axis = dim % (x.ndim or 1)
    size = x.shape[axis] if x.ndim else 1
    if first_outside(index, 0, size) is not None:
        if axis == 1 and x.ndim > 1:
            check_bounds(index, axis, size, RuntimeError)
        raise IndexError("index out of range in self")
    if not x.ndim:
        return x
    # take is the faster, but would first copy the whole of a strided array.
    index = index.reshape(-1)
    return x.take(index, axis) if x.flags.c_contiguous else x[along(axis, index)]


def gather(x: Array, dim: int, index: Array, sparse_grad: bool) -> Array:
    if not index.size:
        return np.empty(index.shape, x.dtype)
    x, index = np.atleast_1d(x, index)
    axis = dim % x.ndim
    check_bounds(index, axis, x.shape[axis], RuntimeError)
    x, subscript = flattened(x, element_subscript(index, axis))
    return x[subscript]


def take(x: Array, index: Array) -> Array:
    _check_flat_index(x, index)
    return x.take(index) if x.flags.c_contiguous else x.flat[index.ravel()].reshape(index.shape)


def put(x: Array, index: Array, source: Array, accumulate: bool, *, out: Array) -> None:
    _check_flat_index(x, index)
    np.copyto(out, x)
    if not index.size:
        return
    target = np.atleast_1d(out)
    subscript = np.unravel_index(index.ravel() % x.size, target.shape)
    if accumulate:
        np.add.at(target, subscript, source.ravel())
    else:
        target[subscript] = source.ravel()


def _check_flat_index(x: Array, index: Array) -> None:
    found = first_outside(index, -x.size, x.size)
    if found is not None:
        raise IndexError(
            f"out of range: tried to access index {found} on a tensor of {x.size} elements."
        )


def masked_select(x: Array, mask: Array) -> Array:
    x, mask = np.broadcast_arrays(x, mask)
    return x[mask]


def masked_scatter(x: Array, mask: Array, source: Array, *, out: Array) -> None:
    mask = np.broadcast_to(mask, x.shape)
    count = np.count_nonzero(mask)
    if count > source.size:
        raise RuntimeError("Number of elements of source < number of ones in mask")
    np.copyto(out, x)
    out[mask] = source.reshape(-1)[:count]


def nonzero(x: Array) -> Array:
    return np.argwhere(x)


def nonzero_static(x: Array, size: int, fill_value: int) -> Array:
    found = np.argwhere(x)[:size]
    result = np.full((size, x.ndim), fill_value, np.int64)
    result[: len(found)] = found
    return result
