"""Triangular systems, and the Cholesky factorization.

Some launchers return their result instead of taking `out`, to make it column-major as on the CPU.
"""

import torch
from torch import Tensor

from ._solving import factor_cholesky, fresh_stack_of, identity_like, stack_of, substitute

aten = torch.ops.aten


def solve_triangular(a: Tensor, b: Tensor, upper: bool, left: bool, unitriangular: bool) -> Tensor:
    if left:
        return _by_columns(_solution(a, b, upper, unitriangular))
    return _solution(a.mT, b.mT, not upper, unitriangular).mT


def triangular_solve(
    b: Tensor,
    a: Tensor,
    upper: bool,
    transpose: bool,
    unitriangular: bool,
    *,
    out: tuple[Tensor, Tensor],
) -> None:
    out[0].copy_(_solution(a.mT if transpose else a, b, upper != transpose, unitriangular))
    out[1].copy_(a)


def cholesky_ex(a: Tensor, upper: bool, check_errors: bool, *, out: tuple[Tensor, Tensor]) -> None:
    factor, info = _factor(a, upper)
    if check_errors:
        aten._linalg_check_errors(info, "linalg.cholesky_ex", is_matrix=a.dim() == 2)
    out[0].copy_(factor)
    out[1].copy_(info)


def cholesky(a: Tensor, upper: bool) -> Tensor:
    factor, info = _factor(a, upper)
    aten._linalg_check_errors(info, "cholesky", is_matrix=a.dim() == 2)
    return _by_columns(factor)


def cholesky_solve(b: Tensor, factor: Tensor, upper: bool) -> Tensor:
    lower = factor.mT if upper else factor
    return _by_columns(_solution(lower.mT, _solution(lower, b, upper=False), upper=True))


def cholesky_inverse(factor: Tensor, upper: bool) -> Tensor:
    if factor.numel():
        is_zero, place = (factor.diagonal(0, -2, -1) == 0).max(-1)
        info = (is_zero * (place + 1)).int()
        aten._linalg_check_errors(info, "cholesky_inverse", is_matrix=factor.dim() == 2)
    half = identity_like(factor)
    substitute(half, stack_of(factor.mT if upper else factor, factor.shape[:-2]), upper=False)
    return torch.bmm(half.mT, half).view(factor.shape).mT


def _solution(a: Tensor, b: Tensor, upper: bool, unit: bool = False) -> Tensor:
    batch = torch.broadcast_tensors(a[..., :0, :0], b[..., :0, :0])[0].shape[:-2]
    x = fresh_stack_of(b, batch)
    substitute(x, stack_of(a, batch), upper=upper, unit=unit)
    return x.view(*batch, *b.shape[-2:])


def _factor(a: Tensor, upper: bool) -> tuple[Tensor, Tensor]:
    """The factor, and LAPACK's status for each matrix."""
    # The upper factor is the transpose of the transpose's lower one.
    stack = fresh_stack_of(a.mT if upper else a, a.shape[:-2])
    info = a.new_zeros(a.shape[:-2], dtype=torch.int32)
    factor_cholesky(stack, info, 0, a.shape[-1])
    lower = stack.tril_().view(a.shape)
    return lower.mT if upper else lower, info


def _by_columns(x: Tensor) -> Tensor:
    return x.mT.contiguous().mT
