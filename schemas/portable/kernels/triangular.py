"""Triangular systems, and the Cholesky factorization."""

import torch
from torch import Tensor

from ._solving import factor_cholesky, fresh_stack_of, identity_like, stack_of, substitute

aten = torch.ops.aten


def solve_triangular(
    a: Tensor, b: Tensor, upper: bool, left: bool, unitriangular: bool, *, out: Tensor
) -> None:
    if not left:
        a, b, out, upper = a.mT, b.mT, out.mT, not upper
    x = fresh_stack_of(b, out.shape[:-2])
    substitute(x, stack_of(a, out.shape[:-2]), upper=upper, unit=unitriangular)
    out.copy_(x.view(out.shape))


def triangular_solve(
    b: Tensor,
    a: Tensor,
    upper: bool,
    transpose: bool,
    unitriangular: bool,
    *,
    out: tuple[Tensor, Tensor],
) -> None:
    out[1].copy_(a)
    a = a.mT if transpose else a
    solve_triangular(a, b, upper != transpose, True, unitriangular, out=out[0])


def cholesky_ex(a: Tensor, upper: bool, check_errors: bool, *, out: tuple[Tensor, Tensor]) -> None:
    info = _factor(out[0], a, upper)
    out[1].copy_(info)
    if check_errors:
        aten._linalg_check_errors(info, "linalg.cholesky_ex", is_matrix=a.dim() == 2)


def cholesky(a: Tensor, upper: bool, *, out: Tensor) -> None:
    aten._linalg_check_errors(_factor(out, a, upper), "cholesky", is_matrix=a.dim() == 2)


def cholesky_solve(b: Tensor, factor: Tensor, upper: bool, *, out: Tensor) -> None:
    lower = stack_of(factor.mT if upper else factor, out.shape[:-2])
    x = fresh_stack_of(b, out.shape[:-2])
    substitute(x, lower, upper=False)
    substitute(x, lower.mT, upper=True)
    out.copy_(x.view(out.shape))


def cholesky_inverse(factor: Tensor, upper: bool, *, out: Tensor) -> None:
    is_zero = (factor.diagonal(0, -2, -1) == 0).int()
    info = (is_zero.amax(-1) * (is_zero.argmax(-1) + 1)).int()
    aten._linalg_check_errors(info, "cholesky_inverse", is_matrix=factor.dim() == 2)
    half = identity_like(factor)
    substitute(half, stack_of(factor.mT if upper else factor, factor.shape[:-2]), upper=False)
    out.copy_(torch.bmm(half.mT, half).view(out.shape))


def _factor(out: Tensor, a: Tensor, upper: bool) -> Tensor:
    """Return LAPACK's status for each matrix."""
    # The upper factor is the transpose of the transpose's lower one.
    a, out = (a.mT, out.mT) if upper else (a, out)
    lower = fresh_stack_of(a, a.shape[:-2])
    info = a.new_zeros(a.shape[:-2], dtype=torch.int32)
    factor_cholesky(lower, info, 0, a.shape[-1])
    out.copy_(lower.tril_().view(out.shape))
    return info
