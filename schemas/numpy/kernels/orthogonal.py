"""The QR factorization, Householder reflectors and least squares."""

import numpy as np
import scipy

from ._matrices import (
    broadcast_batches,
    check_info,
    column_major,
    each_matrix,
    holds_vectors,
    lapack,
)
from ._types import Array

# Workspace for each row or column, enough for LAPACK to use its blocked algorithms.
_BLOCK = 64


def qr(a: Array, mode: str) -> tuple[Array, Array]:
    reflectors, tau = geqrf(a)
    rows = a.shape[-2]
    kept = rows if mode == "complete" else tau.shape[-1]
    r = np.triu(reflectors[..., :kept, :])
    if mode == "r":
        return np.empty(0, a.dtype), r
    padded = np.zeros((*a.shape[:-2], rows, kept), a.dtype)
    padded[..., : tau.shape[-1]] = reflectors[..., : tau.shape[-1]]
    return householder_product(padded, tau), r


def geqrf(a: Array) -> tuple[Array, Array]:
    reflectors = column_major(a)
    tau = np.empty((*a.shape[:-2], min(a.shape[-2:])), a.dtype)
    factorize = lapack("geqrf", a)
    for place in each_matrix(a):
        reflectors[place], tau[place], *_ = factorize(a[place], lwork=_BLOCK * a.shape[-1])
    return reflectors, tau


def householder_product(reflectors: Array, tau: Array) -> Array:
    rows, columns = reflectors.shape[-2:]
    product = column_major(reflectors)
    if not tau.size:
        product[...] = np.eye(rows, columns)
        return product
    orgqr = lapack("orgqr", reflectors)
    for place in each_matrix(reflectors):
        product[place], *_ = orgqr(reflectors[place], tau[place], lwork=_BLOCK * columns)
    return product


def ormqr(reflectors: Array, tau: Array, other: Array, left: bool, transpose: bool) -> Array:
    product = column_major(other)
    if not tau.size:
        return product
    multiply = lapack("ormqr", other)
    operation = "N" if not transpose else "C" if other.dtype.kind == "c" else "T"
    workspace = _BLOCK * max(other.shape[-2:])
    for place in each_matrix(other):
        # LAPACK writes to the reflectors while it works.
        used = np.array(reflectors[place][:, : tau.shape[-1]], order="F")
        product[place], *_ = multiply(
            "L" if left else "R", operation, used, tau[place], other[place], workspace
        )
    return product


def lstsq(
    a: Array, b: Array, rcond: float | None, driver: str | None
) -> tuple[Array, Array, Array, Array]:
    driver = "gelsy" if driver is None else driver.lower()
    own_batch = a.shape[:-2]
    of_vectors = holds_vectors(b, a)
    a, b = broadcast_batches(a, b[..., None] if of_vectors else b)
    *batch, rows, columns = a.shape
    precision = np.finfo(a.dtype)
    cutoff = precision.eps * max(rows, columns) if rcond is None else rcond

    solution = column_major(np.zeros((*batch, columns, b.shape[-1]), a.dtype))
    rank = np.zeros(own_batch, np.int64)
    singular_values = np.zeros((*own_batch, min(rows, columns)), precision.dtype)
    for place in each_matrix(a):
        if driver == "gels":
            solution[place] = _solve_full_rank(a[place], b[place])
            continue
        own_place = tuple(index % size for index, size in zip(place, own_batch, strict=True))
        solution[place], _, rank[own_place], found = scipy.linalg.lstsq(
            a[place], b[place], cutoff, lapack_driver=driver
        )
        if driver != "gelsy":
            singular_values[own_place] = found

    # What a driver does not compute is an empty tensor.
    residuals = absent = np.empty(0, precision.dtype)
    if rows > columns and (driver == "gels" or (driver != "gelsy" and (rank == columns).all())):
        residuals = np.square(np.abs(a @ solution - b)).sum(-2)
    return (
        solution[..., 0] if of_vectors else solution,
        residuals,
        np.empty(0, np.int64) if driver == "gels" else rank,
        singular_values if driver in ("gelsd", "gelss") else absent,
    )


def _solve_full_rank(a: Array, b: Array) -> Array:
    rows, columns = a.shape
    padded = np.pad(b, ((0, max(columns - rows, 0)), (0, 0)))
    _, solution, info = lapack("gels", a)(a, padded)
    check_info(
        "torch.linalg.lstsq",
        np.array(info),
        "The least squares solution could not be computed because the input matrix does not have "
        "full rank (error code: {}).",
    )
    return solution[:columns]
