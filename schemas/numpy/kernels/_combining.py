"""Reducing values into the rows of a table, where an index may repeat.

The cost is proportional to the number of values, and not to the size of the table.
"""

import numpy as np

from ._blocks import BLOCK_ELEMENTS, block_slices
from ._conversion import as_bits, widened
from ._halves import narrow, widen
from ._indices import as_table, grid
from ._scalars import limits
from ._sparse import sum_by_index
from ._types import Array, DType, Scalar

COMBINERS: dict[str, np.ufunc] = {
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
# From this width on, one NumPy call for each row is faster than the elementwise ufunc.at.
_LONG_ROW = 512
# Below this width or size, building a sparse matrix takes longer than its product saves.
_LEAST_SPARSE_WIDTH = 4
_LEAST_SPARSE_SIZE = 1 << 16
# Up to this many rows, a dictionary finds the distinct ones faster than NumPy does.
_FEW_ROWS = 64


def identity(combine: np.ufunc, dtype: DType) -> Scalar:
    if combine.identity is not None:
        return combine.identity
    lowest, highest = limits(dtype) if dtype.kind in "biu" else (-np.inf, np.inf)
    return lowest if combine is np.maximum else highest


def reduce_rows(reduce: str, table: Array, rows: Array, values: Array, include_self: bool) -> None:
    """Reduce `values` into `table[rows]`. A half type is computed in float32, and rounded once."""
    combine, dtype = COMBINERS[reduce], widened(table.dtype)
    needs_order = combine.identity is None
    if (needs_order and dtype.kind == "c") or (reduce == "mean" and dtype.kind == "b"):
        raise NotImplementedError(f"the reduction '{reduce}' is not implemented for {dtype}")
    if dtype == table.dtype and reduce != "mean":
        if not include_self:
            table[rows] = identity(combine, dtype)
        combine_rows(combine, table, rows, values)
        return
    touched, slots = _distinct(rows.reshape(-1), len(table))
    if slots is not None:
        _reduce_aside(reduce, table, touched, slots, values, include_self)
        return
    values = values.reshape(len(touched), *table.shape[1:])
    for block in block_slices(len(touched), 4 * values.size // len(touched)):
        _reduce_aside(reduce, table, touched[block], None, values[block], include_self)


def _reduce_aside(
    reduce: str,
    table: Array,
    touched: Array,
    slots: Array | None,
    values: Array,
    include_self: bool,
) -> None:
    """Reduce into a widened copy of the rows `touched`. `slots` is as `_distinct` returns it."""
    combine, bits, values = COMBINERS[reduce], as_bits(table), widen(values)
    dtype = values.dtype
    if include_self:
        totals = widen(bits[touched].view(table.dtype))
    else:
        totals = np.full((len(touched), *table.shape[1:]), identity(combine, dtype), dtype)
    if slots is None:
        combine(totals, values, out=totals)
    else:
        combine_rows(combine, totals, slots, values)
    if reduce == "mean":
        counts = (np.ones(1, int) if slots is None else np.bincount(slots)) + include_self
        if dtype.kind in "fc":
            np.divide(totals.T, counts.astype(totals.real.dtype), out=totals.T)
        else:
            np.floor_divide(totals.T, counts, out=totals.T, casting="unsafe")
    bits[touched] = as_bits(narrow(totals, table.dtype))


def combine_rows(combine: np.ufunc, table: Array, rows: Array, values: Array) -> None:
    """`combine.at(table, rows, values)`, in the table's dtype. `values` does not broadcast."""
    if not values.size:
        return
    rows = rows.reshape(-1)
    values = values.reshape(len(rows), *table.shape[1:])
    width = values.size // len(rows)
    by_columns = table.strides[0] == table.itemsize
    if width == 1:
        column, values = table.reshape(-1), values.reshape(-1)
        for block in block_slices(len(rows), 1):
            combine.at(column, rows[block], values[block].astype(table.dtype, copy=False))
    elif width >= (BLOCK_ELEMENTS if by_columns else _LONG_ROW):
        for place, value in zip(rows.tolist(), values, strict=True):
            row = table[place]
            combine(row, value.astype(table.dtype, copy=False), out=row)
    elif combine is np.add and table.dtype.char in "fd" and _suits_sparse_product(values, width):
        touched, slots = _distinct(rows, len(table))
        values = values.astype(table.dtype, copy=False)
        table[touched] += values if slots is None else sum_by_index(values, slots, len(touched))
    else:
        _combine_elements(combine, table, rows, values, by_columns)


def _suits_sparse_product(values: Array, width: int) -> bool:
    return (
        width >= _LEAST_SPARSE_WIDTH
        and values.size >= _LEAST_SPARSE_SIZE
        and values.flags.c_contiguous
    )


def _combine_elements(
    combine: np.ufunc, table: Array, rows: Array, values: Array, by_columns: bool
) -> None:
    elements, (step, *steps) = as_table(table, table.ndim)
    within = np.broadcast_to(grid(table.shape[1:], steps), table.shape[1:])
    for block in block_slices(len(rows), within.size):
        starts = np.multiply(rows[block], step, dtype=np.int64).reshape(-1, *[1] * within.ndim)
        terms = values[block].astype(table.dtype, copy=False)
        # Follow the table's memory order. In both orders, each element gets its values in sequence.
        if by_columns:
            combine.at(elements, (starts.T + within.T[..., None]).ravel(), terms.T.ravel())
        else:
            combine.at(elements, (starts + within).ravel(), terms.ravel())


def _distinct(rows: Array, count: int) -> tuple[Array, Array | None]:
    """Return the distinct values of `rows`, which are below `count`, and the inverse indices.

    If no value repeats, return `rows` itself and None.
    """
    if len(rows) <= _FEW_ROWS:
        found: dict[int, int] = {}
        places = [found.setdefault(row, len(found)) for row in rows.tolist()]
        return (rows, None) if len(found) == len(rows) else (np.array([*found]), np.array(places))
    if count > 2 * len(rows):
        ordered = np.sort(rows)
        if (ordered[1:] != ordered[:-1]).all():
            return rows, None
        return np.unique(rows, return_inverse=True)
    named = np.zeros(count, np.bool_)
    named[rows] = True
    touched = np.flatnonzero(named)
    if len(touched) == len(rows):
        return rows, None
    if len(touched) == count:
        return touched, rows
    slots = np.empty(count, np.int64)
    slots[touched] = np.arange(len(touched))
    return touched, slots.take(rows)
