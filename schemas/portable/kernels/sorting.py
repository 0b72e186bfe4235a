"""Sorting and order statistics. NaN is the largest value, and equal values keep their order."""

import math

import torch
from torch import Tensor

from ...launching import RUN, Kernel, scratch, stored_dtype
from ._geometry import around, ceil_div

_RUNS = Kernel("sorting.runs")
_MERGE = Kernel("sorting.merge")
_TAKE = Kernel("sorting.take")
_MEDIAN = Kernel("sorting.median")
_MODE = Kernel("sorting.mode")

# Insertion sort takes quadratic time. So it either sorts runs of _SHORT_SPAN elements, or keeps at
# most _FEW elements of a long run.
_SHORT_SPAN = 32
_FEW = 256
# Each item of a merge starts with a binary search, so it should write several records.
_SHARE = max(RUN, 16)
# A record has 32 bits for its position, unless its key has 64 bits.
_LONGEST_ROW = 2**32

_Pair = tuple[Tensor, Tensor]


def _first_records(x: Tensor, dim: int, count: int, descending: bool = False) -> Tensor:
    """For each row, the records (key and position) of its first `count` sorted elements."""
    outer, length, inner = around(x.shape, dim)
    rows, is_wide = outer * inner, stored_dtype(x.dtype).itemsize == 8

    def new_runs(span: int) -> tuple[Tensor, int, int]:
        kept = min(count, span)
        held = length // span * kept + min(count, length % span)
        return scratch(x, rows * held * (1 + is_wide)), kept, held

    span = max(4 * RUN, 16 * count) if count <= min(_FEW, length // 8) else _SHORT_SPAN
    runs, runs_per_item = ceil_div(length, span), max(RUN // min(span, length), 1)
    records, kept, held = new_runs(span)
    items = ceil_div(rows * runs, runs_per_item)
    _RUNS(items, records, x, rows, length, inner, descending, span, runs, kept, held, runs_per_item)
    while span < length:
        span *= 2
        merged, merged_kept, merged_held = new_runs(span)
        items = ceil_div(rows * merged_held, _SHARE)
        _MERGE(items, merged, records, rows, kept, held, merged_kept, merged_held, _SHARE, is_wide)
        records, kept, held = merged, merged_kept, merged_held
    return records


def _take(out: _Pair, x: Tensor, dim: int, descending: bool, first: int, end: int) -> None:
    """Write the elements of ranks `first` to `end`."""
    outer, length, inner = around(x.shape, dim)
    if length > _LONGEST_ROW:
        return NotImplemented
    records = _first_records(x, dim, end, descending)
    items = ceil_div(out[0].numel(), RUN)
    _TAKE(items, *out, x, records, outer * inner, length, inner, end, RUN, end - first)


def _choose(kernel: Kernel, out: _Pair, x: Tensor, dim: int, *own: bool) -> None:
    outer, length, inner = around(x.shape, dim)
    if length > _LONGEST_ROW:
        return NotImplemented
    rows, share = outer * inner, max(RUN // length, 1)
    records = _first_records(x, dim, length)
    kernel(ceil_div(rows, share), *out, x, records, rows, length, inner, length, share, *own)


def sort(self: Tensor, stable: bool | None, dim: int, descending: bool, *, out: _Pair) -> None:
    return _take(out, self, dim, descending, 0, around(self.shape, dim)[1])


def topk(self: Tensor, k: int, dim: int, largest: bool, sorted_: bool, *, out: _Pair) -> None:
    return _take(out, self, dim, largest, 0, k if self.dim() else 1)


def kthvalue(self: Tensor, k: int, dim: int, keepdim: bool, *, out: _Pair) -> None:
    return _take(out, self, dim, False, k - 1, k)


def median_dim(self: Tensor, dim: int, keepdim: bool, *, out: _Pair) -> None:
    return _choose(_MEDIAN, out, self, dim, False)


def nanmedian_dim(self: Tensor, dim: int, keepdim: bool, *, out: _Pair) -> None:
    return _choose(_MEDIAN, out, self, dim, True)


def median(self: Tensor, *, out: Tensor) -> None:
    return _median_of_all(out, self, skips_nan=False)


def nanmedian(self: Tensor, *, out: Tensor) -> None:
    return _median_of_all(out, self, skips_nan=True)


def _median_of_all(out: Tensor, x: Tensor, skips_nan: bool) -> None:
    if x.numel():
        return _choose(_MEDIAN, (out, x.new_empty((), dtype=torch.int64)), x.view(-1), 0, skips_nan)
    out.copy_(x.new_full((), math.nan, dtype=torch.float32))


def mode(self: Tensor, dim: int, keepdim: bool, *, out: _Pair) -> None:
    return _choose(_MODE, out, self, dim)
