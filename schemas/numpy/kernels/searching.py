"""Binary search in sorted sequences."""

import numpy as np

from ._indices import first_outside
from ._types import Array, Scalar


def searchsorted(
    sequence: Array,
    values: Array | Scalar,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Array | None,
) -> Array:
    values = np.asarray(values, sequence.dtype)
    if sorter is not None:
        if first_outside(sorter, 0, sequence.shape[-1]) is not None:
            raise RuntimeError("torch.searchsorted(): sorter index out of range")
        sequence = np.take_along_axis(sequence, sorter, -1)
    queries = values.reshape(-1) if sequence.ndim == 1 else values
    return _bisect(sequence, queries, right or side == "right").reshape(values.shape)


def bucketize(values: Array | Scalar, boundaries: Array, out_int32: bool, right: bool) -> Array:
    return searchsorted(boundaries, values, out_int32, right, None, None)


def _bisect(sequence: Array, values: Array, right: bool) -> Array:
    """Search all rows at once. np.searchsorted takes one, and orders NaN differently."""
    size = sequence.shape[-1]
    start = np.zeros(values.shape, np.int64)
    end = np.full(values.shape, size)
    for _ in range(size.bit_length()):
        middle = (start + end) >> 1
        probe = np.take_along_axis(sequence, np.minimum(middle, size - 1), -1)
        lies_before = (probe > values if right else probe >= values) | (start == end)
        start = np.where(lies_before, start, middle + 1)
        end = np.where(lies_before, middle, end)
    return start
