"""Writing along one dimension: the scatter and index_* families.

Each kernel copies `x` to `out`, which costs nothing when the operator runs in place.
"""

import numpy as np

from ._axes import along
from ._indices import (
    add_rows,
    check_bounds,
    combine_at,
    element_subscript,
    flattened,
    has_long_rows,
)
from ._scalars import convert, limits
from ._types import Array, DType, Scalar

_COMBINE: dict[str, np.ufunc] = {
    "add": np.add,
    "sum": np.add,
    "mean": np.add,
    "multiply": np.multiply,
    "prod": np.multiply,
    "amax": np.maximum,
    "max": np.maximum,
    "amin": np.minimum,
    "min": np.minimum,
}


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
    subscript = element_subscript(index, axis)
    values = source[tuple(slice(size) for size in index.shape)]
    if reduce is None:
        out, subscript = flattened(out, subscript)
        out[subscript] = values
    else:
        _reduce_at(reduce, out, subscript, values, include_self)


def scatter_value(
    x: Array, dim: int, index: Array, value: Scalar, reduce: str | None = None, *, out: Array
) -> None:
    source = np.broadcast_to(np.array(convert(value, x.dtype), x.dtype), index.shape)
    scatter(x, dim, index, source, reduce, out=out)


def scatter_add(x: Array, dim: int, index: Array, source: Array, *, out: Array) -> None:
    scatter(x, dim, index, source, "sum", out=out)


def index_add(
    x: Array, dim: int, index: Array, source: Array, alpha: Scalar, *, out: Array
) -> None:
    if alpha != 1:
        source = source * convert(alpha, x.dtype)
    index_reduce(x, dim, index, source, "sum", True, out=out)


def index_reduce(
    x: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool, *, out: Array
) -> None:
    np.copyto(out, x)
    out, index, source = np.atleast_1d(out, index, source)
    axis = dim % out.ndim
    # As on the CPU, which hands all but vectors to its scatter kernel.
    check_bounds(index, axis, out.shape[axis], RuntimeError if out.ndim > 1 else IndexError)
    if reduce == "sum" and axis == 0 and has_long_rows(out):
        add_rows(out, index, source)
    elif source.size:
        subscript: list[Array] = list(np.indices(source.shape, sparse=True))
        subscript[axis] = index.reshape(subscript[axis].shape)
        _reduce_at(reduce, out, tuple(subscript), source, include_self)


def index_copy(x: Array, dim: int, index: Array, source: Array, *, out: Array) -> None:
    np.copyto(out, x)
    out, index = np.atleast_1d(out, index)
    axis = dim % out.ndim
    check_bounds(index, axis, out.shape[axis], IndexError)
    out[along(axis, index)] = source


def index_fill(x: Array, dim: int, index: Array, value: Scalar, *, out: Array) -> None:
    np.copyto(out, x)
    out = np.atleast_1d(out)
    axis = dim % out.ndim
    check_bounds(index, axis, out.shape[axis], IndexError, from_end=True)
    out[along(axis, index)] = convert(value, x.dtype)


def index_fill_tensor(x: Array, dim: int, index: Array, value: Array, *, out: Array) -> None:
    index_fill(x, dim, index, value.item(), out=out)


def _reduce_at(
    reduce: str, out: Array, subscript: tuple[Array, ...], values: Array, include_self: bool
) -> None:
    combine = _COMBINE[reduce]
    needs_order = combine.identity is None
    if (needs_order and out.dtype.kind == "c") or (reduce == "mean" and out.dtype.kind == "b"):
        raise NotImplementedError(f"the reduction '{reduce}' is not implemented for {out.dtype}")
    if not include_self:
        out[subscript] = _identity(combine, out.dtype)
    combine_at(combine, out, subscript, values)
    if reduce == "mean":
        counts = np.full(out.shape, include_self, np.int64)
        combine_at(np.add, counts, subscript, np.array(1))
        divide = np.true_divide if out.dtype.kind in "fc" else np.floor_divide
        divide(out, counts, out=out, where=counts > 1, casting="unsafe")


def _identity(combine: np.ufunc, dtype: DType) -> Scalar:
    if combine.identity is not None:
        return combine.identity
    lowest, highest = limits(dtype) if dtype.kind in "biu" else (-np.inf, np.inf)
    return lowest if combine is np.maximum else highest
