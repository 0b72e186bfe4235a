"""Ranges, identity matrices and the indices of triangles."""

import numpy as np

from ._scalars import convert
from ._types import Array, DType, Scalar


def progression(start: Scalar, end: Scalar, step: Scalar, *, out: Array) -> None:
    number = int if out.dtype.kind in "iu" else float
    out[...] = number(start) + number(step) * np.arange(out.size)


def linspace(start: Scalar, end: Scalar, steps: int, *, result_dtype: DType) -> Array:
    start, end = convert(start, result_dtype), convert(end, result_dtype)
    if steps < 2:
        return np.full(steps, start)
    # Each half is measured from its own end, so that both ends are exact.
    step, index = (end - start) / (steps - 1), np.arange(steps)
    return np.where(index < steps // 2, start + step * index, end - step * index[::-1])


def logspace(start: Scalar, end: Scalar, steps: int, base: float, *, result_dtype: DType) -> Array:
    if steps == 1 and result_dtype.kind != "c":
        return np.power(base, [start])
    return np.power(base, linspace(start, end, steps, result_dtype=result_dtype))


def tril_indices(rows: int, columns: int, offset: int, *_: object) -> Array:
    row = np.arange(rows)
    return _spans(np.zeros_like(row), (row + offset + 1).clip(0, columns))


def triu_indices(rows: int, columns: int, offset: int, *_: object) -> Array:
    first = (np.arange(rows) + offset).clip(0, columns)
    return _spans(first, columns - first)


def _spans(first: Array, lengths: Array) -> Array:
    """List the coordinates of a run of columns in each row, without building the whole matrix."""
    row = np.repeat(np.arange(lengths.size), lengths)
    column = np.arange(row.size) + (first + lengths - lengths.cumsum())[row]
    return np.stack([row, column])
