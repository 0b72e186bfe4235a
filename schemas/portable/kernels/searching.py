"""Binary search in sorted sequences."""

import torch
from torch import Tensor

from ...launching import RUN, Fault, Kernel
from ._geometry import ceil_div
from ._working import Results

_SEARCHSORTED = Kernel("searching.searchsorted")
_ARRANGE = Kernel("searching.arrange")
_ISIN = Kernel("searching.isin")
_BAD_SORTER = Fault(
    RuntimeError, "torch.searchsorted(): sorter index out of range: {0}, in a row of {1}"
)

# Up to this many test elements, comparing with each is faster than sorting them.
_FEW_TESTS = 32


def searchsorted(
    sequence: Tensor,
    values: Tensor | float,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Tensor | None,
    *,
    out: Tensor,
) -> None:
    count, length, rows = out.numel(), sequence.shape[-1], sequence
    if sorter is not None:
        rows, size = torch.empty_like(sequence), sequence.numel()
        _ARRANGE(ceil_div(size, RUN), rows, sequence, sorter, size, length, _BAD_SORTER)
    sought = (values, 0, True) if isinstance(values, Tensor) else (None, values, False)
    per_row = count if sequence.dim() == 1 else out.shape[-1]
    right = right or side == "right"
    with Results() as results:
        places = results.written(out, torch.int64)
        _SEARCHSORTED(ceil_div(count, RUN), places, rows, *sought, count, per_row, length, right)


def bucketize(
    values: Tensor | float, boundaries: Tensor, out_int32: bool, right: bool, *, out: Tensor
) -> None:
    searchsorted(boundaries, values, out_int32, right, None, None, out=out)


def isin(
    elements: Tensor, tests: Tensor, assume_unique: bool, invert: bool, *, out: Tensor
) -> None:
    count, length = out.numel(), tests.numel()
    if is_sorted := length > _FEW_TESTS:
        tests = tests.view(-1).sort().values
    _ISIN(ceil_div(count, RUN), out, elements, tests, count, length, is_sorted, invert)


def isin_number(
    elements: Tensor, test: float, assume_unique: bool, invert: bool, *, out: Tensor
) -> None:
    (torch.ne if invert else torch.eq)(elements, test, out=out)


def number_isin(
    element: float, tests: Tensor, assume_unique: bool, invert: bool, *, out: Tensor
) -> None:
    out.copy_((tests != element).all() if invert else (tests == element).any())
