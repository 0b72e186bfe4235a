"""Dropout, whose mask depends only on the call's seed and on positions in row-major order."""

import torch
from torch import Tensor

from ...launching import RUN, Kernel, draw_seed
from ._geometry import ceil_div
from ._working import Results

_ROWS = Kernel("dropout.rows")

_MOST_DIMS = 8
# Shorter rows would not fill a vector, so such a tensor is made contiguous and taken as one row.
_LEAST_ROW = 32
# One block of random bits decides four elements, so an item takes at least four.
_RUN = max(RUN, 4)


def forward(x: Tensor, p: float, train: bool | None, *, out: tuple[Tensor, Tensor]) -> None:
    result, mask = out
    if train is False:
        result.copy_(x)
        mask.fill_(True)
    elif x.is_contiguous() and result.is_contiguous() and mask.is_contiguous():
        _drop(x, p, result, mask, x.numel(), 0)
    elif x.stride() == result.stride() == mask.stride() and _has_long_rows(x):
        # This spares a copy of attention's result, which is a transposed view.
        _drop(x, p, result, mask, x.size(-1), x.dim() - 1)
    else:
        with Results() as results:
            dense = results.written(result, x.dtype)
            dense_mask = results.written(mask, torch.bool)
            _drop(x.contiguous(), p, dense, dense_mask, x.numel(), 0)


def _has_long_rows(x: Tensor) -> bool:
    return x.dim() <= _MOST_DIMS and x.stride(-1) == 1 and x.size(-1) >= _LEAST_ROW


def _drop(x: Tensor, p: float, result: Tensor, mask: Tensor, length: int, ndim: int) -> None:
    """Launch the kernel on rows of `length` elements, indexed by the first `ndim` dimensions."""
    items = x.numel() // length * ceil_div(length, _RUN)
    threshold, scale = round(p * 2**32), 1 / (1 - p) if p < 1 else 0.0
    rows = ndim, x.shape[:ndim], x.stride()[:ndim]
    _ROWS(items, result, mask, x, draw_seed(None), threshold, scale, length, _RUN, *rows)
