"""In-place triangular substitution and factorizations, on (batch, rows, columns) *stacks*.

Each function halves its problem recursively until it is small enough for a kernel, so that nearly
all the work is in matrix products.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ...launching import RUN, Fault, Kernel
from ._geometry import ceil_div
from ._products import multiply

_SUBSTITUTE = Kernel("linalg.substitute")
_EXCHANGE_ROWS = Kernel("linalg.exchange_rows")
_CHOLESKY = Kernel("linalg.cholesky")
_ELIMINATE = Kernel("linalg.eliminate")

_BAD_PIVOT = Fault(
    RuntimeError,
    "Pivots must be between 1 and {1}, but one is {0}. Pass those that lu_factor returned.",
)
_LARGEST_SIDE = 32
_COLUMNS_EACH = min(RUN, 128)


def stack_of(x: Tensor, batch: Sequence[int]) -> Tensor:
    """`x` broadcast to `batch`, as a stack that may share its memory and must not be written."""
    return x.expand(*batch, -1, -1).reshape(math.prod(batch), *x.shape[-2:])


def fresh_stack_of(x: Tensor, batch: Sequence[int]) -> Tensor:
    """`x` broadcast to `batch`, as a new contiguous stack."""
    copy = x.new_empty((*batch, *x.shape[-2:])).copy_(x)
    return copy.view(math.prod(batch), *x.shape[-2:])


def substitute(x: Tensor, a: Tensor, *, upper: bool, unit: bool = False) -> None:
    """Overwrite `x`, whose column stride is 1, with the solution of `a @ solution = x`."""
    side = x.shape[1]
    if side <= _LARGEST_SIDE:
        _by_columns(_SUBSTITUTE, x, a, a.stride(), side, upper, unit)
        return
    first, second = (slice(side // 2), slice(side // 2, side))[:: -1 if upper else 1]
    substitute(x[:, first], a[:, first, first], upper=upper, unit=unit)
    _subtract_product(x[:, second], a[:, second, first], x[:, first])
    substitute(x[:, second], a[:, second, second], upper=upper, unit=unit)


def exchange_rows(x: Tensor, pivots: Tensor, *, backwards: bool = False) -> None:
    count = pivots.shape[-1]
    _by_columns(_EXCHANGE_ROWS, x, pivots.contiguous(), count, x.shape[1], backwards, _BAD_PIVOT)


def factor_cholesky(a: Tensor, info: Tensor, first: int, end: int) -> None:
    """Factor the diagonal block from `first` to `end`. Its upper triangle is used as scratch."""
    if end - first <= _LARGEST_SIDE:
        _CHOLESKY(len(a), a, info, a.shape[1], first, end)
        return
    middle = (first + end) // 2
    head, tail = slice(first, middle), slice(middle, end)
    factor_cholesky(a, info, first, middle)
    a[:, head, tail] = a[:, tail, head].mT
    substitute(a[:, head, tail], a[:, head, head], upper=False)
    a[:, tail, head] = a[:, head, tail].mT
    _subtract_product(a[:, tail, tail], a[:, tail, head], a[:, head, tail])
    factor_cholesky(a, info, middle, end)


def factor_lu(a: Tensor, pivots: Tensor, info: Tensor, first: int, end: int) -> None:
    """Factor the columns from `first` to `end`, in the rows from `first` on."""
    if end - first <= _LARGEST_SIDE and end <= a.shape[1]:
        _ELIMINATE(len(a), a, pivots, info, *a.shape[1:], first, end)
        return
    middle = a.shape[1] if end > a.shape[1] else (first + end) // 2
    head, tail = slice(first, middle), slice(middle, end)
    factor_lu(a, pivots, info, first, middle)
    substitute(a[:, head, tail], a[:, head, head], upper=False, unit=True)
    if middle < a.shape[1]:
        _subtract_product(a[:, middle:, tail], a[:, middle:, head], a[:, head, tail])
        factor_lu(a, pivots, info, middle, end)


def identity_like(a: Tensor) -> Tensor:
    """A stack with one identity matrix for each matrix of `a`, with the same number of rows."""
    return fresh_stack_of(torch.eye(a.shape[-2], dtype=a.dtype, device=a.device), a.shape[:-2])


def _subtract_product(out: Tensor, a: Tensor, b: Tensor) -> None:
    multiply(out, a, b, out, -1)


def _by_columns(kernel: Kernel, x: Tensor, *rest: Tensor | Sequence[int] | int | Fault) -> None:
    batches, rows, columns = x.shape
    items = batches * ceil_div(columns, _COLUMNS_EACH) if rows else 0
    kernel(items, x, x.stride(), columns, _COLUMNS_EACH, *rest)
