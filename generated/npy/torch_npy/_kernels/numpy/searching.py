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
    _check_search(sequence, values, right, side)
    if sorter is not None:
        _check_sorter(sequence, sorter)
        sequence = np.take_along_axis(sequence, sorter, -1)
    queries = values.reshape(-1) if sequence.ndim == 1 else values
    places = _bisect(sequence, queries, right or side == "right")
    return places.reshape(values.shape).astype(np.int32 if out_int32 else np.int64, copy=False)


def bucketize(values: Array | Scalar, boundaries: Array, out_int32: bool, right: bool) -> Array:
    if boundaries.ndim != 1:
        raise RuntimeError(f"boundaries tensor must be 1 dimension, but got dim({boundaries.ndim})")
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


def _check_search(sequence: Array, values: Array, right: bool, side: str | None) -> None:
    if side not in (None, "left", "right"):
        raise RuntimeError(
            f"torch.searchsorted(): side can only be 'left' or 'right' but got {side}"
        )
    if right and side == "left":
        raise RuntimeError(
            "torch.searchsorted(): side and right can't be set to opposites, got side of left "
            "while right was True"
        )
    if not sequence.ndim:
        raise RuntimeError(
            "torch.searchsorted(): boundaries tensor should have positive dimension, but got 0 "
            "dimension"
        )
    if sequence.ndim > 1 and sequence.shape[:-1] != values.shape[:-1]:
        raise RuntimeError(
            "torch.searchsorted(): boundaries tensor should be 1 dimension or the first N-1 "
            "dimensions of boundaries tensor and input value tensor must match, but we got "
            f"boundaries tensor {list(sequence.shape)} and input value tensor {list(values.shape)}"
        )


def _check_sorter(sequence: Array, sorter: Array) -> None:
    if sorter.shape != sequence.shape:
        raise RuntimeError(
            "torch.searchsorted(): boundary and sorter must have the same size, but got boundary "
            f"tensor {list(sequence.shape)} and got sorter tensor {list(sorter.shape)}"
        )
    if sorter.dtype != np.int64:
        raise RuntimeError(
            "torch.searchsorted(): sorter must be a tensor of long dtype but got dtype "
            f"{sorter.dtype}"
        )
    if first_outside(sorter, 0, sequence.shape[-1]) is not None:
        raise RuntimeError("torch.searchsorted(): sorter index out of range")
