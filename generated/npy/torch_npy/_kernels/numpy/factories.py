"""Ranges, identity matrices and the indices of triangles."""

import math

import numpy as np

from ._scalars import convert
from ._types import Array, DType, Scalar

_INT64 = np.dtype(np.int64)


def arange(start: Scalar, end: Scalar, step: Scalar, *, result_dtype: DType) -> Array:
    _check_range(start, end, step)
    if result_dtype == _INT64:
        # Counted in integers, because float64 cannot tell large ones apart.
        if not int(step):
            raise RuntimeError(f"step must be nonzero, but {step} is zero as an integer")
        count = -((int(start) - int(end)) // int(step))
    else:
        count = (end - start) / step
    return _progression(start, step, count, result_dtype)


def inclusive_range(start: Scalar, end: Scalar, step: Scalar, *, result_dtype: DType) -> Array:
    if result_dtype.kind in "iu":
        start, end, step = (convert(value, _INT64) for value in (start, end, step))
    _check_range(start, end, step)
    return _progression(start, step, np.floor((end - start) / step + 1), result_dtype)


def _check_range(start: Scalar, end: Scalar, step: Scalar) -> None:
    if not (step > 0 or step < 0):
        raise RuntimeError("step must be nonzero")
    if not (math.isfinite(start) and math.isfinite(end)):
        raise RuntimeError(f"unsupported range: {start} -> {end}")
    if end < start if step > 0 else end > start:
        raise RuntimeError("upper bound and lower bound inconsistent with step sign")


def _progression(start: Scalar, step: Scalar, count: float, dtype: DType) -> Array:
    if not count < 2**63:
        raise RuntimeError("invalid size, possible overflow?")
    number = int if dtype.kind in "iu" else float
    return number(start) + number(step) * np.arange(math.ceil(count))


def linspace(start: Scalar, end: Scalar, steps: int, *, result_dtype: DType) -> Array:
    if steps < 0:
        raise RuntimeError("number of steps must be non-negative")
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


def square_eye(n: int) -> Array:
    return eye(n, n)


def eye(n: int, m: int) -> Array:
    for name, size in (("n", n), ("m", m)):
        if size < 0:
            raise RuntimeError(f"{name} must be greater or equal to 0, got {size}")
    return np.eye(n, m, dtype=np.bool_)


def tril_indices(rows: int, columns: int, offset: int, dtype: DType | None, *_: object) -> Array:
    row = _row_numbers(rows, columns)
    return _spans(np.zeros_like(row), (row + offset + 1).clip(0, columns), dtype)


def triu_indices(rows: int, columns: int, offset: int, dtype: DType | None, *_: object) -> Array:
    first = (_row_numbers(rows, columns) + offset).clip(0, columns)
    return _spans(first, columns - first, dtype)


def _row_numbers(rows: int, columns: int) -> Array:
    for name, size in (("row", rows), ("col", columns)):
        if size < 0:
            raise RuntimeError(f"{name} must be non-negative, got {size}")
    return np.arange(rows)


def _spans(first: Array, lengths: Array, dtype: DType | None) -> Array:
    """List the coordinates of a run of columns in each row, without building the whole matrix."""
    if dtype not in (None, np.int32, np.int64):
        raise NotImplementedError(f"the indices of a triangle are int32 or int64, not {dtype}")
    row = np.repeat(np.arange(lengths.size), lengths)
    column = np.arange(row.size) + (first + lengths - lengths.cumsum())[row]
    return np.stack([row, column], dtype=dtype)
