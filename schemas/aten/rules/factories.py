"""Ranges, identity matrices and the indices of triangles."""

import math

import torch
from torch import Tensor

from ._common import empty, is_inexact, require
from ._numbers import Scalar, require_fit


def arange(start: Scalar, end: Scalar, step: Scalar, *, out: Tensor) -> Tensor:
    _check_range(start, end, step)
    if out.dtype != torch.int64:
        return _row((float(end) - float(start)) / step, out.dtype)
    # The length is computed in integers, because float64 cannot represent every int64.
    require(abs(step) >= 1, f"step must be nonzero, but {step} is zero as an integer", ValueError)
    return _row(-((int(start) - int(end)) // int(step)), out.dtype)


def inclusive_range(start: Scalar, end: Scalar, step: Scalar, *, out: Tensor) -> Tensor:
    if not is_inexact(out.dtype):
        require_fit(torch.int64, start, end, step)
        start, end, step = int(start), int(end), int(step)
    _check_range(start, end, step)
    return _row(((end - start) / step + 1) // 1, out.dtype)


def _check_range(start: Scalar, end: Scalar, step: Scalar) -> None:
    require(not isinstance(start + end + step, complex), "a range cannot have complex bounds")
    require(step > 0 or step < 0, "step must be nonzero")
    require(math.isfinite(start) and math.isfinite(end), f"unsupported range: {start} -> {end}")
    require(
        end >= start if step > 0 else end <= start,
        "upper bound and lower bound inconsistent with step sign",
    )


def _row(count: float, dtype: torch.dtype) -> Tensor:
    require(count < 2**63, "invalid size, possible overflow?")
    return empty([math.ceil(count)], dtype)


def linspace(start: Scalar, end: Scalar, steps: int, *, out: Tensor) -> Tensor:
    require(steps >= 0, "number of steps must be non-negative")
    if steps > 1:
        require_fit(out.dtype, start, end)
    return empty([steps], out.dtype)


def logspace(start: Scalar, end: Scalar, steps: int, base: float, *, out: Tensor) -> Tensor:
    return linspace(start, end, steps, out=out)


def square_eye(n: int, *, out: Tensor) -> Tensor:
    return eye(n, n, out=out)


def eye(n: int, m: int, *, out: Tensor) -> Tensor:
    for name, size in (("n", n), ("m", m)):
        require(size >= 0, f"{name} must be greater or equal to 0, got {size}")
    return empty([n, m], out.dtype)


def tril_indices(
    rows: int, columns: int, offset: int, dtype: torch.dtype | None, *_: object
) -> Tensor:
    return _indices(rows, columns, _on_or_below(rows, columns, offset), dtype)


def triu_indices(
    rows: int, columns: int, offset: int, dtype: torch.dtype | None, *_: object
) -> Tensor:
    return _indices(rows, columns, _on_or_below(columns, rows, -offset), dtype)


def _indices(rows: int, columns: int, count: int, dtype: torch.dtype | None) -> Tensor:
    for name, size in (("row", rows), ("col", columns)):
        require(size >= 0, f"{name} must be non-negative, got {size}")
    require(
        dtype in (None, torch.int32, torch.int64),
        f"the indices of a triangle are int32 or int64, not {dtype}",
        NotImplementedError,
    )
    return empty([2, count], dtype or torch.int64)


def _on_or_below(rows: int, columns: int, offset: int) -> int:
    # Row r has r + offset + 1 elements on or below the diagonal, minus any past the last column.
    return _staircase(rows, offset) - _staircase(rows, offset - columns)


def _staircase(rows: int, offset: int) -> int:
    """The sum of the positive integers from `offset + 1` to `offset + rows`."""
    before, last = max(offset, 0), max(offset + rows, 0)
    return (last * (last + 1) - before * (before + 1)) // 2
