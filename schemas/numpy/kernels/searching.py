"""Binary search in sorted sequences."""

import numpy as np

from ._blocks import block_slices
from ._conversion import widened
from ._indices import first_outside
from ._rows import take_from_rows
from ._types import Array, Scalar

# The temporaries of a search for each value, in float32 elements.
_TEMPORARIES = 16
_LONG_ROW = 4096
# A row is widened only if it has fewer than this many elements for each value searched for.
_FEW_SEARCHES = 256


def searchsorted(
    sequence: Array,
    values: Array | Scalar,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Array | None,
) -> Array:
    values, length = np.asarray(values, sequence.dtype), sequence.shape[-1]
    if sorter is not None and first_outside(sorter, 0, length) is not None:
        raise RuntimeError("torch.searchsorted(): sorter index out of range")
    if not (values.size and length):
        return np.zeros(values.shape, np.int64)
    rows = sequence.reshape(-1, length)
    if sorter is not None:
        rows = take_from_rows(rows, sorter.reshape(rows.shape))
    sought, place_type = values.reshape(len(rows), -1), np.int32 if out_int32 else np.int64
    return search_rows(rows, sought, right or side == "right", place_type).reshape(values.shape)


def bucketize(values: Array | Scalar, boundaries: Array, out_int32: bool, right: bool) -> Array:
    return searchsorted(boundaries, values, out_int32, right, None, None)


def isin(elements: Array, tests: Array, assume_unique: bool, invert: bool) -> Array:
    if not tests.size:
        return np.full(elements.shape, invert)
    ordered, flat = np.sort(tests.ravel()), elements.ravel()
    found = np.empty(flat.shape, np.bool_)
    for block in block_slices(len(flat), 4):
        found[block] = ordered.take(ordered.searchsorted(flat[block]), mode="clip") == flat[block]
    return (~found if invert else found).reshape(elements.shape)


def search_rows(rows: Array, values: Array, right: bool, place_type: type = np.int64) -> Array:
    """The insertion points of each row of `values` in the corresponding row of `rows`."""
    # Half types are slow to compare, but widening a long row does not pay for a few searches.
    dtype = widened(rows.dtype) if values.shape[1] * _FEW_SEARCHES > rows.shape[1] else rows.dtype
    found: Array = np.empty(values.shape, place_type)
    for some in block_slices(len(rows), _TEMPORARIES * values.shape[1]):
        part = np.ascontiguousarray(rows[some], dtype)
        by_numpy = len(part) == 1 and _suits_numpy(part[0], values.shape[1])
        for columns in block_slices(values.shape[1], _TEMPORARIES):
            sought = values[some, columns].astype(dtype, copy=False)
            if by_numpy:
                found[some, columns] = part[0].searchsorted(sought, "right" if right else "left")
            else:
                found[some, columns] = _bisect(part, sought, right)
    return found


def _suits_numpy(row: Array, count: int) -> bool:
    """Whether np.searchsorted agrees with the CPU, which it may not for NaN or an unsorted row."""
    # Checking the order of a long row would take longer than a few searches.
    checked = row if len(row) <= max(_LONG_ROW, count) else row[-2:]
    return bool(row[-1] == row[-1] and (checked[:-1] <= checked[1:]).all())


def _bisect(rows: Array, values: Array, right: bool) -> Array:
    """Search all rows at once, probing the same elements as the CPU, which matters for NaN."""
    length = rows.shape[1]
    origins = np.arange(0, rows.size, length)[:, None]
    starts, remaining = np.repeat(origins, values.shape[1], 1), np.full(values.shape, length)
    for _ in range(length.bit_length()):
        half = remaining >> 1
        probes = rows.take(starts + half, mode="clip")
        beyond = ~(probes > values if right else probes >= values) & (remaining > 0)
        steps = beyond.astype(np.int64)
        half += 1
        half *= steps
        starts += half
        remaining -= steps
        remaining >>= 1
    return starts - origins
