"""The QR factorization, Householder reflectors and least squares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _small_matrices
from ._matrices import (
    NO_CONVERGENCE,
    broadcast_batches,
    check_info,
    column_major,
    empty_column_major,
    holds_vectors,
    lapack,
    over_batch,
    without_non_finite,
)
from ._summation import total
from ._types import Array

# Workspace for each row or column, enough for LAPACK to use its blocked algorithms.
_BLOCK = 64
_RANK_TOO_LOW = (
    "The least squares solution could not be computed because the input matrix does not have "
    "full rank (error code: {})."
)


def qr(a: Array, mode: str) -> tuple[Array, Array]:
    reflectors, tau = geqrf(a)
    rows = a.shape[-2]
    kept = rows if mode == "complete" else tau.shape[-1]
    r = np.triu(reflectors[..., :kept, :])
    if mode == "r":
        return np.empty(0, a.dtype), r
    if kept <= a.shape[-1]:
        return householder_product(reflectors[..., :kept], tau), r
    padded = np.zeros((*a.shape[:-2], rows, kept), a.dtype)
    padded[..., : tau.shape[-1]] = reflectors
    return householder_product(padded, tau), r


def geqrf(a: Array) -> tuple[Array, Array]:
    reflectors = empty_column_major(a.shape, a.dtype)
    tau = np.empty((*a.shape[:-2], min(a.shape[-2:])), a.dtype)
    factorize = lapack("geqrf", a)

    def many(a: Array) -> list[Array]:
        transposed, tau = np.linalg.qr(np.moveaxis(a, -1, 0), mode="raw")
        return [transposed.T, tau.T]

    over_batch([a], [reflectors, tau], lambda a: factorize(a, _BLOCK * a.shape[1])[:2], many)
    return reflectors, tau


def householder_product(reflectors: Array, tau: Array) -> Array:
    rows, columns = reflectors.shape[-2:]
    product = empty_column_major(reflectors.shape, reflectors.dtype)
    if not tau.size:
        product[...] = np.eye(rows, columns)
    orgqr = lapack("orgqr", reflectors)

    def many(reflectors: Array, tau: Array) -> list[Array]:
        identity = np.eye(rows, columns, dtype=tau.dtype)[..., None].repeat(tau.shape[1], axis=2)
        return [_small_matrices.reflect(reflectors, tau, identity, False)]

    over_batch([reflectors, tau], [product], lambda *args: orgqr(*args, _BLOCK * columns)[:1], many)
    return product


def ormqr(reflectors: Array, tau: Array, other: Array, left: bool, transpose: bool) -> Array:
    product = column_major(other)
    multiply = lapack("ormqr", other)
    operation = "N" if not transpose else "C" if other.dtype.kind == "c" else "T"
    workspace = _BLOCK * max(other.shape[-2:])

    def one(reflectors: Array, tau: Array, other: Array) -> Any:
        # LAPACK writes to the reflectors while it works.
        used = np.array(reflectors, order="F")
        return multiply("L" if left else "R", operation, used, tau, other, workspace)[:1]

    def many(reflectors: Array, tau: Array, other: Array) -> list[Array]:
        if left:
            return [_small_matrices.reflect(reflectors, tau, other, transpose)]
        flipped = other.swapaxes(0, 1).conj()
        flipped = _small_matrices.reflect(reflectors, tau, flipped, not transpose)
        return [flipped.swapaxes(0, 1).conj()]

    over_batch([reflectors[..., : tau.shape[-1]], tau, other], [product], one, many)
    return product


def lstsq(
    a: Array, b: Array, rcond: float | None, driver: str | None
) -> tuple[Array, Array, Array, Array]:
    driver = "gelsy" if driver is None else driver.lower()
    if np.isnan(a).any() or np.isnan(b).any():
        raise RuntimeError("torch.linalg.lstsq: input and other should not contain NaNs.")
    own_batch, of_vectors = a.shape[:-2], holds_vectors(b, a)
    a, infinite = without_non_finite(a)
    a, b = broadcast_batches(a, b[..., None] if of_vectors else b)
    *batch, rows, columns = a.shape
    precision = np.finfo(a.dtype)
    cutoff = float(precision.eps) * max(rows, columns) if rcond is None else rcond

    # LAPACK overwrites `work` with the solution, and the rows below it with the residuals. It
    # computes singular values only if `work` has at least one column.
    count, by_svd = b.shape[-1], driver in ("gelsd", "gelss")
    work = np.zeros((*batch, max(rows, columns), max(count, by_svd)), a.dtype)
    work[..., :rows, :count] = b if columns or driver != "gels" else 0
    info, rank = np.zeros(batch, np.int32), np.zeros(batch, np.int64)
    singular_values = np.zeros((*batch, min(rows, columns)), precision.dtype)
    if a.size and work.size:
        solver = _solver(driver, a, work.shape[-1], cutoff)
        over_batch([a, work], [work, info, rank, singular_values], solver)
    # On the CPU, an infinite matrix makes gels and gelsd fail, and the other drivers give NaN.
    infinite = np.broadcast_to(infinite, batch)
    info[infinite] = driver in ("gels", "gelsd")
    check_info("torch.linalg.lstsq", info, _RANK_TOO_LOW if driver == "gels" else NO_CONVERGENCE)
    work[infinite] = singular_values[infinite] = np.nan

    # What a driver does not compute is an empty tensor.
    residuals = absent = np.empty(0, precision.dtype)
    if rows > columns and (driver == "gels" or (driver != "gelsy" and (rank == columns).all())):
        residuals = total(np.square(np.abs(work[..., columns:, :count])), (work.ndim - 2,))
    solution = column_major(work[..., :columns, :count])
    return (
        solution[..., 0] if of_vectors else solution,
        residuals,
        np.empty(0, np.int64) if driver == "gels" else _unbroadcast(rank, own_batch),
        _unbroadcast(singular_values, own_batch) if by_svd else absent,
    )


def _solver(driver: str, a: Array, count: int, cutoff: float) -> Callable[[Array, Array], Any]:
    """A function of one system that gives LAPACK's result, status, rank and singular values."""
    solve, query = lapack(driver, a), lapack(f"{driver}_lwork", a)
    options = () if driver == "gels" else (cutoff,)
    room = [int(size.real) for size in query(*a.shape[-2:], count, *options)[:-1]]

    def one(a: Array, b: Array) -> Any:
        if driver == "gels":
            return solve(a, b, lwork=room[0])[1:]
        if driver == "gelsy":
            _, x, _, rank, info = solve(a, b, np.zeros(a.shape[1], np.int32), cutoff, *room)
            return x, info, rank
        if driver == "gelsd":
            x, values, rank, info = solve(a, b, *room, cutoff)
        else:
            _, x, values, rank, _, info = solve(a, b, cutoff, *room)
        return x, info, rank, values

    return one


def _unbroadcast(x: Array, batch: tuple[int, ...]) -> Array:
    """Undo the broadcasting of `batch`, along which the results in `x` repeat."""
    if not x.size:
        return np.zeros(batch + x.shape[len(batch) :], x.dtype)
    return x[tuple(map(slice, batch))]
