"""The LU factorization, and the solver, inverse and determinant that rest on it."""

from types import NotImplementedType

import torch
from torch import Tensor

from ._solving import exchange_rows, factor_lu, fresh_stack_of, identity_like, stack_of, substitute

aten = torch.ops.aten

_Triple = tuple[Tensor, Tensor, Tensor]


def lu_factor_ex(
    a: Tensor, pivot: bool, check_errors: bool, *, out: _Triple
) -> NotImplementedType | None:
    if not pivot:
        return NotImplemented
    _, _, info = _fill(out, _factor(a))
    if check_errors:
        aten._linalg_check_errors(info, "torch.linalg.lu_factor_ex", is_matrix=a.dim() == 2)
    return None


def lu(a: Tensor, pivot: bool, *, out: _Triple) -> NotImplementedType | None:
    if not pivot:
        return NotImplemented
    lu_unpack(*_factor(a)[:2], True, True, out=out)
    return None


def lu_unpack(
    factors: Tensor, pivots: Tensor, unpack_data: bool, unpack_pivots: bool, *, out: _Triple
) -> None:
    permutation, lower, upper = out
    if unpack_data:
        rank = min(factors.shape[-2:])
        lower.copy_(factors[..., :rank].tril(-1)).diagonal(0, -2, -1).fill_(1)
        upper.copy_(factors[..., :rank, :].triu())
    if unpack_pivots:
        rows = identity_like(factors)
        exchange_rows(rows, pivots, backwards=True)
        permutation.copy_(rows.view(permutation.shape))


def lu_solve(
    factors: Tensor, pivots: Tensor, b: Tensor, left: bool, adjoint: bool, *, out: Tensor
) -> None:
    if not left:
        b, out, adjoint = b.mT, out.mT, not adjoint
    batch = out.shape[:-2]
    x, factors = fresh_stack_of(b, batch), stack_of(factors, batch)
    pivots = pivots.expand(*batch, -1)
    if adjoint:
        substitute(x, factors.mT, upper=False)
        substitute(x, factors.mT, upper=True, unit=True)
        exchange_rows(x, pivots, backwards=True)
    else:
        exchange_rows(x, pivots)
        substitute(x, factors, upper=False, unit=True)
        substitute(x, factors, upper=True)
    out.copy_(x.view(out.shape))


def solve_ex(
    a: Tensor, b: Tensor, left: bool, check_errors: bool, *, out: tuple[Tensor, ...]
) -> None:
    solution = out[0]
    factors, pivots, info = _fill(out[1:], _factor(a))
    if check_errors:
        aten._linalg_check_errors(info, "torch.linalg.solve_ex", is_matrix=a.dim() == 2)
    if b.dim() == 1 or b.shape == a.shape[:-1]:
        b, solution = b.unsqueeze(-1), solution.unsqueeze(-1)
    lu_solve(factors, pivots, b, left, False, out=solution)


def inv_ex(a: Tensor, check_errors: bool, *, out: tuple[Tensor, Tensor]) -> None:
    factors, pivots, info = _factor(a)
    if check_errors:
        aten._linalg_check_errors(info, "linalg.inv_ex", is_matrix=a.dim() == 2)
    lu_solve(factors, pivots, identity_like(a).view(a.shape), True, False, out=out[0])
    out[1].copy_(info)


def det(a: Tensor, *, out: _Triple) -> None:
    out[0].copy_(_signed_diagonal(a, out[1:]).prod(-1))


def slogdet(a: Tensor, *, out: tuple[Tensor, ...]) -> None:
    diagonal = _signed_diagonal(a, out[2:])
    out[0].copy_(diagonal.sign().prod(-1))
    out[1].copy_(diagonal.abs().log().sum(-1))


def _factor(a: Tensor) -> _Triple:
    """Both factors in one matrix, the pivots, and LAPACK's status."""
    *batch, rows, columns = a.shape
    factors = fresh_stack_of(a, batch)
    pivots = a.new_empty((*batch, min(rows, columns)), dtype=torch.int32)
    info = a.new_zeros(batch, dtype=torch.int32)
    if a.numel():
        factor_lu(factors, pivots, info, 0, columns)
    return factors.view(a.shape), pivots, info


def _signed_diagonal(a: Tensor, out: tuple[Tensor, ...]) -> Tensor:
    """The diagonal of U, negated where rows were exchanged, whose product is the determinant.

    `out` gets the factors and the pivots.
    """
    # PyTorch's derivative formulas expect the factors of the transpose in exactly this case.
    factors, pivots = _fill(out, _factor(a.mT if a.is_contiguous() else a)[:2])
    diagonal = factors.diagonal(0, -2, -1)
    is_in_place = pivots == torch.arange(1, a.shape[-1] + 1, device=a.device)
    return torch.where(is_in_place, diagonal, -diagonal)


def _fill(out: tuple[Tensor, ...], values: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each.copy_(value) for each, value in zip(out, values, strict=True))
