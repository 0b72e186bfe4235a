"""The QR factorization, Householder reflectors and least squares."""

import numpy as np
import scipy

from ._matrices import (
    broadcast_batches,
    check_info,
    check_matrix,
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
    if a.ndim < 2:
        raise RuntimeError("torch.geqrf: input must have at least 2 dimensions.")
    reflectors = column_major(a)
    tau = np.empty((*a.shape[:-2], min(a.shape[-2:])), a.dtype)
    factorize = lapack("geqrf", a)
    for place in each_matrix(a):
        reflectors[place], tau[place], *_ = factorize(a[place], lwork=_BLOCK * a.shape[-1])
    return reflectors, tau


def householder_product(reflectors: Array, tau: Array) -> Array:
    name = "torch.linalg.householder_product"
    _check_reflectors(name, reflectors, tau)
    rows, columns = reflectors.shape[-2:]
    if rows < columns:
        raise RuntimeError(
            f"{name}: input.shape[-2] must be greater than or equal to input.shape[-1]"
        )
    if columns < tau.shape[-1]:
        raise RuntimeError(
            f"{name}: input.shape[-1] must be greater than or equal to tau.shape[-1]"
        )
    product = column_major(reflectors)
    if not tau.size:
        product[...] = np.eye(rows, columns)
        return product
    orgqr = lapack("orgqr", reflectors)
    for place in each_matrix(reflectors):
        product[place], *_ = orgqr(reflectors[place], tau[place], lwork=_BLOCK * columns)
    return product


def ormqr(reflectors: Array, tau: Array, other: Array, left: bool, transpose: bool) -> Array:
    name = "torch.ormqr"
    if other.ndim < 2:
        raise RuntimeError(f"{name}: other must have at least 2 dimensions.")
    _check_reflectors(name, reflectors, tau)
    side = -2 if left else -1
    if other.shape[side] != reflectors.shape[-2]:
        raise RuntimeError(f"{name}: other.shape[{side}] must be equal to input.shape[-2]")
    if tau.shape[-1] != min(reflectors.shape[-2:]):
        raise RuntimeError(
            f"{name}: tau.shape[-1] must be equal to min(other.shape[{side}], input.shape[-1])"
        )
    if other.shape[:-2] != reflectors.shape[:-2]:
        raise RuntimeError(
            f"{name}: Expected batch dimensions of other to be equal to input.shape[:-2]"
        )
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
    _check_least_squares(a, b, driver)
    of_vectors = holds_vectors(b, a)
    a, b = broadcast_batches(a, b[..., None] if of_vectors else b)
    *batch, rows, columns = a.shape
    if rows != b.shape[-2]:
        raise RuntimeError("torch.linalg.lstsq: input.size(-2) should match other.size(-2)")
    precision = np.finfo(a.dtype)
    cutoff = precision.eps * max(rows, columns) if rcond is None else rcond

    solution = column_major(np.zeros((*batch, columns, b.shape[-1]), a.dtype))
    rank = np.zeros(batch, np.int64)
    singular_values = np.zeros((*batch, min(rows, columns)), precision.dtype)
    for place in each_matrix(a):
        if driver == "gels":
            solution[place] = _solve_full_rank(a[place], b[place])
            continue
        solution[place], _, rank[place], found = scipy.linalg.lstsq(
            a[place], b[place], cutoff, lapack_driver=driver
        )
        if driver != "gelsy":
            singular_values[place] = found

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


def _check_least_squares(a: Array, b: Array, driver: str) -> None:
    name = "torch.linalg.lstsq"
    check_matrix(name, a, "input")
    if not b.ndim:
        raise RuntimeError(f"{name}: other must have at least 1 dimension.")
    if a.ndim - b.ndim not in (0, 1):
        raise RuntimeError(
            f"{name}: input.dim() must be greater or equal to other.dim() and "
            "(input.dim() - other.dim()) <= 1"
        )
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(
            f"{name}: parameter `driver` should be one of (gels, gelsy, gelsd, gelss)"
        )


def _check_reflectors(name: str, reflectors: Array, tau: Array) -> None:
    if reflectors.ndim < 2:
        raise RuntimeError(f"{name}: input must have at least 2 dimensions.")
    if tau.ndim != reflectors.ndim - 1:
        raise RuntimeError(
            f"{name}: Expected tau to have one dimension less than input, but got tau.ndim equal "
            f"to {tau.ndim} and input.ndim is equal to {reflectors.ndim}"
        )
    if tau.shape[:-1] != reflectors.shape[:-2]:
        raise RuntimeError(
            f"{name}: Expected batch dimensions of tau to be equal to input.shape[:-2], "
            f"but got {list(tau.shape[:-1])}"
        )
