"""Triangular systems, and the Cholesky and LDL factorizations."""

import numpy as np
import scipy

from ._matrices import (
    adjoint,
    broadcast_batches,
    check_info,
    check_invertible,
    column_major,
    each_matrix,
    lapack,
)
from ._types import Array

_NOT_POSITIVE_DEFINITE = (
    "The factorization could not be completed because the input is not positive-definite "
    "(the leading minor of order {} is not positive-definite)."
)


def solve_triangular(a: Array, b: Array, upper: bool, left: bool, unitriangular: bool) -> Array:
    a, b = broadcast_batches(a, b)
    trsm = scipy.linalg.get_blas_funcs("trsm", dtype=a.dtype)
    solution = column_major(b)
    for place in each_matrix(b):
        solution[place] = trsm(
            1, a[place], b[place], side=not left, lower=not upper, diag=unitriangular
        )
    return solution


def triangular_solve(
    b: Array, a: Array, upper: bool, transpose: bool, unitriangular: bool
) -> tuple[Array, Array]:
    a, b = broadcast_batches(a, b)
    return solve_triangular(a.mT if transpose else a, b, upper != transpose, True, unitriangular), a


def cholesky_ex(a: Array, upper: bool, check_errors: bool) -> tuple[Array, Array]:
    factor = column_major(a)
    info = np.zeros(a.shape[:-2], np.int32)
    potrf = lapack("potrf", a)
    for place in each_matrix(a):
        factor[place], info[place] = potrf(a[place], lower=not upper)
    if check_errors:
        check_info("linalg.cholesky_ex", info, _NOT_POSITIVE_DEFINITE)
    return factor, info


def cholesky(a: Array, upper: bool) -> Array:
    factor, info = cholesky_ex(a, upper, False)
    check_info("cholesky", info, _NOT_POSITIVE_DEFINITE)
    return factor


def cholesky_solve(b: Array, factor: Array, upper: bool) -> Array:
    first, second = (adjoint(factor), factor) if upper else (factor, adjoint(factor))
    halfway = solve_triangular(first, b, False, True, False)
    return solve_triangular(second, halfway, True, True, False)


def cholesky_inverse(factor: Array, upper: bool) -> Array:
    inverse = column_major(factor)
    info = np.zeros(factor.shape[:-2], np.int32)
    potri = lapack("potri", factor)
    for place in each_matrix(factor):
        half, info[place] = potri(factor[place], lower=not upper)
        half = adjoint(half) if upper else half
        inverse[place] = np.tril(half) + adjoint(np.tril(half, -1))
    check_invertible("cholesky_inverse", info)
    return inverse


def ldl_factor_ex(a: Array, hermitian: bool, check_errors: bool) -> tuple[Array, Array, Array]:
    factors = np.empty(a.shape, a.dtype)
    pivots = np.empty(a.shape[:-1], np.int32)
    info = np.zeros(a.shape[:-2], np.int32)
    factorize = lapack("hetrf" if hermitian and a.dtype.kind == "c" else "sytrf", a)
    for place in each_matrix(a):
        factors[place], pivots[place], info[place] = factorize(np.tril(a[place]), lower=True)
    if check_errors and info.any():
        raise RuntimeError(
            f"torch.linalg.ldl_factor_ex: the diagonal element {info[info != 0][0]} of D is zero"
        )
    return factors, pivots, info


def ldl_solve(factors: Array, pivots: Array, b: Array, hermitian: bool) -> Array:
    factors, b = broadcast_batches(factors, b)
    pivots = np.broadcast_to(pivots, factors.shape[:-1])
    solve = lapack("hetrs" if hermitian and b.dtype.kind == "c" else "sytrs", b)
    solution = np.empty(b.shape, b.dtype)
    for place in each_matrix(b):
        _check_ldl_pivots(pivots[place])
        solution[place], _ = solve(factors[place], pivots[place], b[place], lower=True)
    return solution


def _check_ldl_pivots(pivots: Array) -> None:
    # LAPACK would follow a bad pivot out of the matrix's memory. Negative ones mark 2x2 blocks.
    blocks = np.flatnonzero(pivots < 0)
    paired = np.array_equal(blocks[::2] + 1, blocks[1::2])
    if not paired or ((pivots == 0) | (pivots < -len(pivots)) | (pivots > len(pivots))).any():
        raise RuntimeError(
            "Pivots given to ldl_solve are not valid. "
            "Did you properly pass the result of ldl_factor?"
        )
