"""Triangular systems, and the Cholesky and LDL factorizations."""

import functools

import numpy as np
import scipy

from . import _small_matrices
from ._matrices import (
    adjoint,
    as_divisors,
    broadcast_batches,
    check_info,
    check_invertible,
    column_major,
    empty_column_major,
    lapack,
    over_batch,
    solve_all,
    together,
)
from ._types import Array

_NOT_POSITIVE_DEFINITE = (
    "The factorization could not be completed because the input is not positive-definite "
    "(the leading minor of order {} is not positive-definite)."
)


def solve_triangular(a: Array, b: Array, upper: bool, left: bool, unitriangular: bool) -> Array:
    if not left:
        return column_major(solve_triangular(a.mT, b.mT, not upper, True, unitriangular).mT)
    trsm = scipy.linalg.get_blas_funcs("trsm", dtype=a.dtype)

    def one(a: Array, b: Array) -> list[Array]:
        # BLAS reads a row-major matrix as its transpose, with no copy.
        by_rows = a.flags.c_contiguous
        return [trsm(1, a.T if by_rows else a, b, 0, upper == by_rows, by_rows, unitriangular)]

    def many(a: Array, b: Array) -> list[Array]:
        return [_small_matrices.solve_triangular(a, b, upper, unitriangular)]

    def solve(a: Array, b: Array) -> Array:
        solution = empty_column_major(b.shape, b.dtype)
        over_batch([a, b], [solution], one, many)
        return solution

    return solve_all(as_divisors(a), b, solve)


def triangular_solve(
    b: Array, a: Array, upper: bool, transpose: bool, unitriangular: bool
) -> tuple[Array, Array]:
    solution = solve_triangular(
        a.mT if transpose else a, b, upper != transpose, True, unitriangular
    )
    return solution, broadcast_batches(a, b)[0]


def cholesky_ex(a: Array, upper: bool, check_errors: bool) -> tuple[Array, Array]:
    factor = empty_column_major(a.shape, a.dtype)
    info = np.zeros(a.shape[:-2], np.int32)
    # The upper factor is the transpose of the transpose's lower one.
    a, lower = (a.mT, factor.mT) if upper else (a, factor)
    potrf = lapack("potrf", a)
    over_batch([a], [lower, info], lambda a: potrf(a, True), _small_matrices.cholesky)
    # Unlike LAPACK's own routine, OpenBLAS's reports success after a NaN.
    if not (finite := np.isfinite(np.linalg.diagonal(factor))).all():
        again = ~finite.all(axis=-1)
        lower[again], info[again] = together(_small_matrices.cholesky, a[again])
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
    if not (diagonal := np.linalg.diagonal(factor)).all():
        is_zero = diagonal == 0
        check_invertible("cholesky_inverse", is_zero.any(-1) * (is_zero.argmax(-1) + 1))
    identity = np.eye(factor.shape[-1], dtype=factor.dtype)
    half = solve_triangular(adjoint(factor) if upper else factor, identity, False, True, False)
    if half.dtype.kind != "c":
        return (half.mT @ half).mT
    # A valid factor has a real diagonal. For any other, LAPACK drops the imaginary parts of all
    # diagonal elements but the last, which this reproduces.
    last = half[..., -1:, -1:].copy()
    half.imag[..., range(len(identity)), range(len(identity))] = 0
    inverse = (half.mT @ half.conj()).mT
    inverse[..., -1:, -1:] = last.real * (last.conj() if upper else last)
    return inverse


def ldl_factor_ex(a: Array, hermitian: bool, check_errors: bool) -> tuple[Array, Array, Array]:
    factors = np.empty(a.shape, a.dtype)
    pivots = np.empty(a.shape[:-1], np.int32)
    info = np.zeros(a.shape[:-2], np.int32)
    factorize = lapack("hetrf" if hermitian and a.dtype.kind == "c" else "sytrf", a)
    # Each matrix pivots differently, so only very small ones gain from being factored together.
    many = functools.partial(_small_matrices.ldl, hermitian=hermitian) if a.shape[-1] < 6 else None
    over_batch([np.tril(a)], [factors, pivots, info], lambda a: factorize(a, True), many)
    if check_errors and info.any():
        raise RuntimeError(
            f"torch.linalg.ldl_factor_ex: the diagonal element {info[info != 0][0]} of D is zero"
        )
    return factors, pivots, info


def ldl_solve(factors: Array, pivots: Array, b: Array, hermitian: bool) -> Array:
    _check_ldl_pivots(pivots)
    factors, b = broadcast_batches(factors, b)
    pivots = np.broadcast_to(pivots, factors.shape[:-1])
    solve = lapack("hetrs" if hermitian and b.dtype.kind == "c" else "sytrs", b)
    solution = np.empty(b.shape, b.dtype)

    def many(factors: Array, pivots: Array, b: Array) -> list[Array]:
        return [_small_matrices.ldl_solve(factors, pivots, b, hermitian)]

    over_batch([factors, pivots, b], [solution], lambda *system: solve(*system, True), many)
    return solution


def _check_ldl_pivots(pivots: Array) -> None:
    # LAPACK would follow a bad pivot out of the matrix's memory. Negative ones mark 2x2 blocks.
    blocks, side = np.flatnonzero(pivots < 0), pivots.shape[-1]
    paired = np.array_equal(blocks[::2] + 1, blocks[1::2]) and (blocks[1::2] % side).all()
    if not paired or ((pivots == 0) | (pivots < -side) | (pivots > side)).any():
        raise RuntimeError(
            "Pivots given to ldl_solve are not valid. "
            "Did you properly pass the result of ldl_factor?"
        )
