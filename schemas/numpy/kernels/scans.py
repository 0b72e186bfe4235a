"""Cumulative sums, products and extremes."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ._axes import around
from ._blocks import block_slices
from ._conversion import converted
from ._types import Array, DType
from .elementary import logaddexp

_Accumulate = Callable[[Array, Array], None]
"""Scans the middle axis of a block in place, continuing from the values carried into it."""

# With this many scans side by side, a NumPy call for each step is faster than ufunc.accumulate.
_MANY_LANES = 256
# If the scans are not adjacent in memory, a call for each step is faster only up to this many
# steps.
_FEW_STEPS = 8


def cumsum(x: Array, dim: int, dtype: DType | None, *, out: Array, result_dtype: DType) -> None:
    _arithmetic_scan(np.add, converted(x, result_dtype), dim, out)


def cumprod(x: Array, dim: int, dtype: DType | None, *, out: Array, result_dtype: DType) -> None:
    _arithmetic_scan(np.multiply, converted(x, result_dtype), dim, out)


def _arithmetic_scan(combine: np.ufunc, x: Array, dim: int, out: Array) -> None:
    if x.dtype.kind == "b" and x.ndim and x.size:
        raise NotImplementedError("cumsum and cumprod are not implemented for a bool result")
    _scan(functools.partial(_accumulate_from, combine), combine.identity, x, dim, out)


def logcumsumexp(x: Array, dim: int, *, out: Array) -> None:
    of_reals = functools.partial(_accumulate_from, np.logaddexp)
    _scan(_accumulate_complex_logs if x.dtype.kind == "c" else of_reals, -np.inf, x, dim, out)


def _scan(accumulate: _Accumulate, start: float, x: Array, dim: int, out: Array) -> None:
    if not x.size:
        return
    # A scan cannot add pairwise, so it keeps its running value in double precision.
    running = np.promote_types(x.dtype, np.float64) if x.dtype.kind in "fc" else x.dtype
    source = around(x, dim)
    result = around(out, dim) if out.flags.c_contiguous else np.empty(source.shape, out.dtype)
    outer, length, inner = source.shape
    # Each element of a block takes twice the room of a float32.
    for rows in block_slices(outer, 2 * length * inner):
        carried = np.array(start, running)
        for steps in block_slices(length, 2 * inner):
            block = source[rows, steps].astype(running, order="C")
            accumulate(carried, block)
            result[rows, steps], carried = block, block[:, -1]
    if not out.flags.c_contiguous:
        out[...] = result.reshape(out.shape)


def _accumulate_from(combine: np.ufunc, carried: Array, block: Array) -> None:
    combine(carried, block[:, 0], out=block[:, 0])
    _accumulate(combine, block)


def _accumulate(combine: np.ufunc, block: Array) -> None:
    outer, length, inner = block.shape
    if outer * inner >= _MANY_LANES and (inner > _FEW_STEPS or length <= _FEW_STEPS):
        for step in range(1, length):
            combine(block[:, step - 1], block[:, step], out=block[:, step])
    else:
        combine.accumulate(block, 1, block.dtype, block)


def _accumulate_complex_logs(carried: Array, block: Array) -> None:
    """logcumsumexp of complex numbers, for which NumPy has no ufunc.

    A pairwise scan gives each result up to a multiple of 2 pi i. The multiple is then corrected to
    match the CPU's sequential scan.
    """
    block[:, 0] = logaddexp(block[:, 0], carried)
    estimates = _scan_by_pairs(block)
    terms, before = block[:, 1:], estimates[:, :-1]
    # In a sequential scan, each result's phase stays near that of the larger of its two operands.
    follows = terms.real < before.real
    terms[...] = logaddexp(terms, before)
    turns = np.rint((block.imag - estimates.imag) / math.tau)
    turns[~np.isfinite(turns)] = 0
    # So a correction carries on to later results, until a term is larger than the running sum.
    owed = turns.cumsum(1) - turns
    leaders = np.zeros(block.shape, np.int64)
    leaders[:, 1:] = ~follows * np.arange(1, block.shape[1])[:, None]
    owed -= np.take_along_axis(owed, np.maximum.accumulate(leaders, 1), 1)
    block.imag += math.tau * owed


def _scan_by_pairs(x: Array) -> Array:
    result = x.copy()
    if x.shape[1] > 1:
        result[:, 1::2] = _scan_by_pairs(logaddexp(x[:, 1::2], x[:, :-1:2]))
        result[:, 2::2] = logaddexp(x[:, 2::2], result[:, 1:-1:2])
    return result


def cummax(x: Array, values: Array, indices: Array, dim: int) -> None:
    _running_extreme(np.maximum, x, values, indices, dim)


def cummin(x: Array, values: Array, indices: Array, dim: int) -> None:
    _running_extreme(np.minimum, x, values, indices, dim)


def _running_extreme(pick: np.ufunc, x: Array, values: Array, indices: Array, dim: int) -> None:
    source = around(x, dim)
    extremes = source.copy()
    _accumulate(pick, extremes)
    # Among equal elements the last one gives the index, and so does the last NaN.
    leads = (source == extremes) | (source != source)
    values[...] = extremes.reshape(x.shape)
    _, length, inner = source.shape
    if inner == 1 and length > _FEW_STEPS:
        # Most rows have few new extremes, so each one's index is repeated up to the next. The first
        # element of a row always is one.
        starts = np.flatnonzero(leads)
        places = (starts % length).repeat(np.diff(starts, append=x.size))
    else:
        places = leads * np.arange(length)[:, None]
        _accumulate(np.maximum, places)
    indices[...] = places.reshape(x.shape)
