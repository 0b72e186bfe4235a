"""The LU factorization, and the solver, inverse and determinant that rest on it.

Pivots count from one, as in LAPACK and PyTorch. SciPy's wrappers count them from zero.
"""

import numpy as np

from . import _small_matrices
from ._matrices import (
    adjoint,
    as_divisors,
    check_info,
    check_invertible,
    empty_column_major,
    holds_vectors,
    lapack,
    over_batch,
    solve_all,
)
from ._types import Array


def lu_factor_ex(a: Array, pivot: bool, check_errors: bool) -> tuple[Array, Array, Array]:
    if not pivot and a.size:
        raise RuntimeError("linalg.lu_factor: LU without pivoting is not implemented")
    factors, pivots, info = _factor(a)
    if check_errors and info.any():
        zero = info[info != 0][0]
        raise RuntimeError(
            f"torch.linalg.lu_factor_ex: U[{zero},{zero}] is zero and using it on lu_solve would "
            "result in a division by zero."
        )
    return factors, pivots, info


def lu(a: Array, pivot: bool) -> tuple[Array, Array, Array]:
    factors, pivots, _ = lu_factor_ex(a, pivot, False)
    return lu_unpack(factors, pivots, True, pivot)


def lu_unpack(
    factors: Array, pivots: Array, unpack_data: bool, unpack_pivots: bool
) -> tuple[Array, Array, Array]:
    rows, columns = factors.shape[-2:]
    rank = min(rows, columns)
    permutation = lower = upper = np.empty(0, factors.dtype)
    if unpack_data:
        lower = np.tril(factors[..., :rank], -1) + np.eye(rows, rank, dtype=factors.dtype)
        upper = np.triu(factors[..., :rank, :])
    if unpack_pivots:
        _check_pivots("lu_unpack", pivots, rows)
        permutation = _row_order(pivots, rows)[..., None, :] == np.arange(rows)[:, None]
    return permutation, lower, upper


def lu_solve(factors: Array, pivots: Array, b: Array, left: bool, use_adjoint: bool) -> Array:
    if not left:
        return adjoint(lu_solve(factors, pivots, adjoint(b), True, not use_adjoint))
    _check_pivots("lu_solve", pivots, factors.shape[-1])
    return _solve(factors, pivots, b, use_adjoint)


def solve_ex(
    a: Array, b: Array, left: bool, check_errors: bool
) -> tuple[Array, Array, Array, Array]:
    factors, pivots, info = _factor(a)
    if check_errors:
        problem = "The solver failed because the input matrix is singular."
        check_info("torch.linalg.solve_ex", info, problem)
    columns = b[..., None] if holds_vectors(b, a) else b
    return lu_solve(factors, pivots, columns, left, False), factors, pivots, info


def inv_ex(a: Array, check_errors: bool) -> tuple[Array, Array]:
    factors, pivots, info = _factor(a)
    if check_errors:
        check_invertible("linalg.inv_ex", info)
    return _solve(factors, pivots, np.eye(a.shape[-1], dtype=a.dtype), False), info


def det(a: Array) -> tuple[Array, Array, Array]:
    factors, pivots = _factor_for_determinant(a)
    return _parity(pivots) * np.linalg.diagonal(factors).prod(-1), factors, pivots


def slogdet(a: Array) -> tuple[Array, Array, Array, Array]:
    factors, pivots = _factor_for_determinant(a)
    diagonal = np.linalg.diagonal(factors)
    # PyTorch's sign of a real NaN is zero, and that of a complex infinity is NaN.
    if a.dtype.kind == "c":
        signs = np.sign(np.linalg.diagonal(as_divisors(factors)))
    else:
        signs = np.nan_to_num(np.sign(diagonal))
    return _parity(pivots) * signs.prod(-1), np.log(np.abs(diagonal)).sum(-1), factors, pivots


def _factor(a: Array) -> tuple[Array, Array, Array]:
    factors = empty_column_major(a.shape, a.dtype)
    pivots = np.empty((*a.shape[:-2], min(a.shape[-2:])), np.int32)
    info = np.zeros(a.shape[:-2], np.int32)
    over_batch([a], [factors, pivots, info], lapack("getrf", a), _small_matrices.lu)
    return factors, pivots + 1, info


def _solve(factors: Array, pivots: Array, b: Array, use_adjoint: bool) -> Array:
    getrs = lapack("getrs", factors)

    def solve(factors: Array, b: Array) -> Array:
        own = (
            pivots.reshape(-1) if factors.ndim == 2 else np.broadcast_to(pivots, factors.shape[:-1])
        )
        solution = empty_column_major(b.shape, b.dtype)
        over_batch(
            [factors, own - 1, b],
            [solution],
            lambda *system: getrs(*system, 2 if use_adjoint else 0),
            lambda lu, rows, b: [_small_matrices.lu_solve(lu, rows, b, use_adjoint)],
        )
        return solution

    # The CPU's factorization divides by every pivot but the last, so only those become NaN.
    return solve_all(as_divisors(factors, -1), b, solve)


def _row_order(pivots: Array, rows: int) -> Array:
    """The order of the rows after the exchanges that `pivots` lists."""

    def one(order: Array, others: Array) -> list[Array]:
        places = list(range(rows))
        for row, other in enumerate(others.tolist()):
            places[row], places[other] = places[other], places[row]
        return [order[places]]

    order = np.broadcast_to(np.arange(rows)[:, None], (*pivots.shape[:-1], rows, 1)).copy()
    over_batch([order, pivots - 1], [order], one, lambda *args: [_small_matrices.permute(*args)])
    return order[..., 0]


def _factor_for_determinant(a: Array) -> tuple[Array, Array]:
    # PyTorch's derivative formulas expect the factors of the transpose in exactly this case.
    transposed = a.flags.c_contiguous and a.dtype.kind != "c"
    return _factor(a.mT if transposed else a)[:2]


def _parity(pivots: Array) -> Array:
    swaps = (pivots != np.arange(1, pivots.shape[-1] + 1)).sum(-1)
    return 1 - 2 * (swaps % 2)


def _check_pivots(name: str, pivots: Array, rows: int) -> None:
    # LAPACK would follow a bad pivot out of the matrix's memory.
    if ((pivots < 1) | (pivots > rows)).any():
        raise RuntimeError(
            f"Pivots given to {name} must all be between 1 and LU.size(-2) inclusive. "
            "Did you properly pass the result of lu_factor?"
        )
