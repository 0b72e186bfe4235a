"""Cumulative sums, products and extremes."""

import math

import torch
from torch import Tensor

from ...launching import RUN, Kernel, scratch
from ._geometry import around, ceil_div

_CUMSUM = Kernel("scans.cumsum")
_CUMPROD = Kernel("scans.cumprod")
_INTEGER_CUMSUM = Kernel("scans.integer_cumsum")
_INTEGER_CUMPROD = Kernel("scans.integer_cumprod")
_LOGCUMSUMEXP = Kernel("scans.logcumsumexp")
_CUMMAX = Kernel("scans.cummax")
_CUMMIN = Kernel("scans.cummin")

_STATE_WORDS = 4
# A line that is cut into pieces is read twice, so only long lines are cut.
_SHORTEST_PIECE = max(16 * RUN, 64)


def _scan(kernel: Kernel, out: Tensor, x: Tensor, dim: int, *own: Tensor) -> None:
    if not x.numel():
        return
    outer, length, inner = around(x.shape, dim)
    # An item joins the states of all earlier pieces, so a piece is at least as long as their
    # number.
    piece = max(_SHORTEST_PIECE, math.isqrt(length))
    lines, pieces, lines_per_item = outer * inner, ceil_div(length, piece), max(RUN // length, 1)
    items = ceil_div(lines, lines_per_item) * pieces
    layout = (lines, length, inner, piece, pieces, lines_per_item)
    summaries = None
    if pieces > 1:
        summaries = scratch(x, lines * pieces * _STATE_WORDS)
        kernel(items, out, x, summaries, True, *layout, *own)
    kernel(items, out, x, summaries, False, *layout, *own)


def _arithmetic(of_floats: Kernel, of_integers: Kernel, out: Tensor, x: Tensor, dim: int) -> None:
    if out.dtype == torch.bool or out.is_complex():
        return NotImplemented
    # `out` can hold the converted input, since an item reads each element before it overwrites it.
    terms = x if x.dtype == out.dtype else out.copy_(x)
    _scan(of_floats if out.is_floating_point() else of_integers, out, terms, dim)


def cumsum(self: Tensor, dim: int, dtype: torch.dtype | None, *, out: Tensor) -> None:
    return _arithmetic(_CUMSUM, _INTEGER_CUMSUM, out, self, dim)


def cumprod(self: Tensor, dim: int, dtype: torch.dtype | None, *, out: Tensor) -> None:
    return _arithmetic(_CUMPROD, _INTEGER_CUMPROD, out, self, dim)


def logcumsumexp(self: Tensor, dim: int, *, out: Tensor) -> None:
    _scan(_LOGCUMSUMEXP, out, self, dim)


def cummax(self: Tensor, values: Tensor, indices: Tensor, dim: int) -> None:
    _scan(_CUMMAX, values, self, dim, indices)


def cummin(self: Tensor, values: Tensor, indices: Tensor, dim: int) -> None:
    _scan(_CUMMIN, values, self, dim, indices)
