"""Rows of different lengths that lie end to end. Row `i` runs from `offsets[i]` to the next."""

import numpy as np

from ._indices import check_bounds
from ._scalars import limits
from ._types import Array


def pad(
    values: Array, offsets: list[Array], max_lengths: tuple[int], padding: float, *, out: Array
) -> None:
    (bounds,) = offsets
    # A row that is too long is cut.
    rows, places = _positions(_lengths(bounds).clip(max=max_lengths[0]))
    sources = bounds[rows] + places
    check_bounds(sources, 0, len(values), RuntimeError)
    if out.dtype.kind in "iu":
        # Reductions of a jagged tensor pass infinity as padding, which for integers means their
        # limit.
        least, greatest = limits(out.dtype)
        out[...] = int(min(max(padding, least), greatest))
    else:
        out[...] = np.array(padding).astype(out.dtype)
    out[rows, places] = values[sources]


def unpad(dense: Array, offsets: list[Array], total: int | None) -> Array:
    (bounds,) = offsets
    lengths = _lengths(bounds)
    if total not in (None, bounds[-1]):
        raise RuntimeError(f"final offset {bounds[-1]} should match total_L value {total}")
    if (longest := lengths.max(initial=0)) > dense.shape[1]:
        raise RuntimeError(
            f"found batch item of length {longest} when max length specified by padded input is "
            f"{dense.shape[1]}"
        )
    values = np.zeros((bounds[-1], *dense.shape[2:]), dense.dtype)
    values[bounds[0] :] = dense[_positions(lengths)]
    return values


def compress_rows(rows: Array, size: int, out_int32: bool) -> Array:
    rows = rows.reshape(-1)
    check_bounds(rows, 0, size, RuntimeError)
    if (rows[1:] < rows[:-1]).any():
        raise RuntimeError("the row indices must be sorted. Sort them, or coalesce the tensor.")
    return np.searchsorted(rows, np.arange(size + 1))


def expand_rows(
    offsets: Array, columns: Array, out_int32: bool, transpose: bool, *, out: Array
) -> None:
    """Write each element's indices in the batch, then its row and column."""
    if not columns.size:
        return
    batch, count = columns.shape[:-1], columns.shape[-1]
    lengths = _lengths(offsets)
    if offsets.shape[:-1] != batch or (lengths.sum(-1) != count).any() or offsets[..., 0].any():
        raise RuntimeError(
            f"crow_indices must run from 0 to {count} for each matrix of the batch {list(batch)}"
        )
    rows = np.broadcast_to(np.arange(lengths.shape[-1]), lengths.shape).repeat(lengths.reshape(-1))
    out[:-2] = np.indices(columns.shape)[:-1].reshape(len(batch), columns.size)
    out[-2:] = (columns.reshape(-1), rows) if transpose else (rows, columns.reshape(-1))


def _lengths(offsets: Array) -> Array:
    lengths = np.diff(offsets.astype(np.int64, copy=False))
    if (offsets < 0).any() or (lengths < 0).any():
        raise RuntimeError("offsets must not be negative, and must not decrease")
    return lengths


def _positions(lengths: Array) -> tuple[Array, Array]:
    """Each element's row, and its place in that row."""
    rows = np.arange(len(lengths)).repeat(lengths)
    return rows, np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
