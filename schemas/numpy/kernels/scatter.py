"""Along one dimension: the gather, scatter and index_* families.

A kernel that writes first copies `x` to `out`, which costs nothing when the operator runs in place.
"""

from collections.abc import Iterable

import numpy as np

from ._axes import along
from ._blocks import block_slices
from ._combining import reduce_rows
from ._conversion import as_bits, widened
from ._halves import narrow, widen
from ._indices import check_bounds, element_rows, take_slices
from ._scalars import convert
from ._types import Array, Scalar


def gather(x: Array, dim: int, index: Array, sparse_grad: bool, *, out: Array) -> None:
    if not index.size:
        return
    x, index, out = np.atleast_1d(x, index, out)
    axis = dim % x.ndim
    check_bounds(index, axis, x.shape[axis], RuntimeError)
    for block in _independent_blocks(index, axis):
        table, rows = element_rows(x[block], axis, index[block])
        take_slices(table, 0, rows, out[block])


def scatter(
    x: Array,
    dim: int,
    index: Array,
    source: Array,
    reduce: str | None = None,
    include_self: bool = True,
    *,
    out: Array,
) -> None:
    np.copyto(out, x)
    if not index.size:
        return
    out, index, source = np.atleast_1d(out, index, source)
    axis = dim % out.ndim
    check_bounds(index, axis, out.shape[axis], RuntimeError)
    values = source[tuple(map(slice, index.shape))]
    for block in _independent_blocks(index, axis):
        target, terms = out[block], values[block]
        if reduce is None:
            table, rows = element_rows(target, axis, index[block])
            as_bits(table)[rows] = as_bits(terms)
        else:
            work, terms = _widened_if_crowded(target, terms)
            reduce_rows(reduce, *element_rows(work, axis, index[block]), terms, include_self)
            _write_back(work, target)


def _widened_if_crowded(target: Array, terms: Array) -> tuple[Array, Array]:
    """Widen a whole half-type `target` if there are as many terms as elements.

    Finding the touched elements would then save nothing.
    """
    return (widen(target), widen(terms)) if terms.size >= target.size else (target, terms)


def _write_back(work: Array, target: Array) -> None:
    if work is not target:
        as_bits(target)[...] = as_bits(narrow(work, target.dtype))


def _independent_blocks(index: Array, axis: int) -> Iterable[slice]:
    """Slices of the first axis that can be processed separately, since they share no element."""
    return block_slices(len(index), index.size // len(index)) if axis else [slice(None)]


def scatter_value(
    x: Array, dim: int, index: Array, value: Scalar, reduce: str | None = None, *, out: Array
) -> None:
    dtype = x.dtype if reduce is None else widened(x.dtype)
    source = np.broadcast_to(np.array(convert(value, dtype), dtype), index.shape)
    scatter(x, dim, index, source, reduce, out=out)


def scatter_add(x: Array, dim: int, index: Array, source: Array, *, out: Array) -> None:
    scatter(x, dim, index, source, "sum", out=out)


def index_select(x: Array, dim: int, index: Array, *, out: Array) -> None:
    x, index, out = np.atleast_1d(x, index, out)
    axis = dim % x.ndim
    # The CPU has separate kernels for dim 1 and for empty tensors, which raise RuntimeError.
    error = RuntimeError if axis == 1 or (x.ndim > 1 and not x.size) else IndexError
    _check_index_of_self(index, axis, x.shape[axis], error)
    if out.size:
        take_slices(x, axis, index, out)


def index_add(
    x: Array, dim: int, index: Array, source: Array, alpha: Scalar, *, out: Array
) -> None:
    np.copyto(out, x)
    if alpha != 1:
        source = widen(source) * convert(alpha, widened(x.dtype))
    out, index, source = np.atleast_1d(out, index, source)
    axis = dim % out.ndim
    if out.ndim > 1 and not out.size:
        return
    # In these cases the CPU calls its scatter kernel, which raises RuntimeError.
    scatters = out.ndim > 1 and axis in (0, out.ndim - 1) and index.itemsize == 8 and alpha == 1
    _check_index_of_self(index, axis, out.shape[axis], RuntimeError if scatters else IndexError)
    _reduce_slices("sum", out, axis, index, source, True)


def index_reduce(
    x: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool, *, out: Array
) -> None:
    np.copyto(out, x)
    out, index, source = np.atleast_1d(out, index, source)
    axis = dim % out.ndim
    _check_index_of_self(index, axis, out.shape[axis], IndexError)
    _reduce_slices(reduce, out, axis, index, source, include_self)


def _reduce_slices(
    reduce: str, out: Array, axis: int, index: Array, source: Array, include_self: bool
) -> None:
    if source.size:
        work, source = _widened_if_crowded(out, source)
        reduce_rows(reduce, work.swapaxes(0, axis), index, source.swapaxes(0, axis), include_self)
        _write_back(work, out)


def _check_index_of_self(index: Array, axis: int, size: int, error: type[Exception]) -> None:
    try:
        check_bounds(index, axis, size, error)
    except IndexError as found:
        raise IndexError(f"index out of range in self: {found}") from None


def index_copy(x: Array, dim: int, index: Array, source: Array, *, out: Array) -> None:
    np.copyto(out, x)
    if not source.size:
        return
    out, index = np.atleast_1d(out, index)
    axis = dim % out.ndim
    check_bounds(index, axis, out.shape[axis], IndexError)
    as_bits(out)[along(axis, index)] = as_bits(source)


def index_fill(x: Array, dim: int, index: Array, value: Scalar, *, out: Array) -> None:
    np.copyto(out, x)
    out = np.atleast_1d(out)
    axis = dim % out.ndim
    filler = np.array(convert(value, x.dtype), x.dtype)
    if index.size and 0 not in out.shape[:axis] + out.shape[axis + 1 :]:
        check_bounds(index, axis, out.shape[axis], IndexError, from_end=True)
        as_bits(out)[along(axis, index)] = as_bits(filler)


def index_fill_tensor(x: Array, dim: int, index: Array, value: Array, *, out: Array) -> None:
    index_fill(x, dim, index, value.item(), out=out)
