"""Ranges, identity matrices and the indices of triangles."""

from collections.abc import Iterator

import numpy as np

from ._blocks import block_slices
from ._conversion import as_bits
from ._scalars import convert
from ._types import Array, DType, Scalar


def progression(start: Scalar, end: Scalar, step: Scalar, *, out: Array) -> None:
    number = int if out.dtype.kind in "iu" else float
    for block in block_slices(out.size, 4):
        values = np.arange(block.start, block.stop, dtype=number)
        values *= number(step)
        np.add(values, number(start), out[block], casting="unsafe")


def linspace(start: Scalar, end: Scalar, steps: int, *, out: Array, result_dtype: DType) -> None:
    if steps:
        fill_evenly(out, *_rounded(result_dtype, start, end))


def fill_evenly(out: Array, start: Scalar, end: Scalar) -> None:
    """Fill `out` like linspace, with exactly the CPU's rounding, as the values are coordinates."""
    precision = out.dtype if out.dtype.kind in "fc" else np.dtype(np.float64)
    if len(out) == 1:
        out[...] = start
        return
    start, end = precision.type(start), precision.type(end)
    step = (end - start) / (len(out) - 1)
    for block, origin, distances in _from_nearer_end(len(out), start, end):
        out[block] = _multiply_add(step, distances, origin)


def _multiply_add(step: Scalar, distances: Array, origin: Scalar) -> Array:
    """`step * distances + origin` with a single rounding, like the CPU's fused multiply-add."""
    if step.dtype != np.float64:
        return step * distances + origin
    # `step` is split into two halves whose products are exact, and two-sum recovers the rounding
    # error of the first addition.
    leading = (step.view(np.int64) & -(1 << 27)).view(np.float64)
    product = leading * distances
    total = product + origin
    added = total - origin
    error = (origin - (total - added)) + (product - added)
    return total + (error + (step - leading) * distances)


def logspace(
    start: Scalar, end: Scalar, steps: int, base: float, *, out: Array, result_dtype: DType
) -> None:
    if steps < 2:
        out[...] = np.power(base, start if out.dtype.kind == "c" else convert(start, np.dtype("d")))
        return
    start, end = _rounded(result_dtype, start, end)
    step = (end - start) / (steps - 1)
    for block, origin, distances in _from_nearer_end(steps, start, end):
        out[block] = np.power(base, step * distances + origin)


def _rounded(dtype: DType, *numbers: Scalar) -> list[Scalar]:
    return [np.array(convert(number, dtype), dtype).item() for number in numbers]


def _from_nearer_end(
    count: int, start: Scalar, end: Scalar
) -> Iterator[tuple[slice, Scalar, Array]]:
    """Yield blocks of positions, the nearer of `start` and `end`, and the distances from it.

    Measuring from the nearer end makes both ends exact.
    """
    half = count // 2
    for first, size, origin, place in ((0, half, start, 0), (half, count - half, end, count - 1)):
        for block in block_slices(size, 8):
            low, high = first + block.start, first + block.stop
            yield slice(low, high), origin, np.arange(low - place, high - place, dtype=np.float64)


def eye(n: int, m: int | None = None, *, out: Array) -> None:
    as_bits(out)[...] = 0
    np.fill_diagonal(out, 1)


def tril_indices(rows: int, columns: int, offset: int, *_: object) -> Array:
    offset = max(-rows, min(offset, columns))
    row = np.arange(max(-offset, 0), rows if columns else 0)
    return _spans(row, np.zeros_like(row), np.minimum(row + offset + 1, columns))


def triu_indices(rows: int, columns: int, offset: int, *_: object) -> Array:
    offset = max(-rows, min(offset, columns))
    row = np.arange(min(rows, columns - offset) if columns else 0)
    first = np.maximum(row + offset, 0)
    return _spans(row, first, columns - first)


def _spans(rows: Array, first: Array, lengths: Array) -> Array:
    """The coordinates of the `lengths` columns from `first` in each of `rows`."""
    result = np.stack([rows, first + lengths - lengths.cumsum()]).repeat(lengths, 1)
    result[1] += np.arange(result.shape[1])
    return result
