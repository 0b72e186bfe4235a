"""Factorizations, solvers and eigenproblems."""

from types import EllipsisType

import torch
from torch import Tensor

from ._common import empty, is_inexact, require
from ._dimensions import broadcast_shape


def check_lu_unpack(
    factors: Tensor, pivots: Tensor, unpack_data: bool, unpack_pivots: bool
) -> None:
    shape = _diagonal_shape(factors)
    require(
        not unpack_pivots or list(pivots.shape) == shape,
        f"Expected LU_pivots to have shape {shape}, but got {list(pivots.shape)}",
    )


def check_svd(a: Tensor, full_matrices: bool, compute_uv: bool, driver: str | None) -> None:
    require(
        driver is None,
        "torch.linalg.svd: keyword argument `driver=` is only supported on CUDA inputs with "
        "cuSOLVER backend.",
    )


def check_eig(a: Tensor) -> None:
    require(
        is_inexact(a.dtype),
        f"linalg.eig: Expected a floating point or complex tensor as input. Got {a.dtype}",
    )


def geqrf(a: Tensor) -> tuple[Tensor, Tensor]:
    require(a.dim() >= 2, "torch.geqrf: input must have at least 2 dimensions.")
    return a, empty(_diagonal_shape(a), a.dtype)


def check_ormqr(
    reflectors: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool
) -> None:
    require(reflectors.dim() >= 2, "torch.ormqr: input must have at least 2 dimensions.")
    require(
        tau.shape[-1:] == (min(reflectors.shape[-2:]),),
        f"torch.ormqr: tau.shape[-1] must be equal to min(other.shape[{-2 if left else -1}], "
        "input.shape[-1])",
    )


def lstsq(
    a: Tensor, b: Tensor, rcond: float | None, driver: str | None
) -> tuple[Tensor, Tensor | EllipsisType, Tensor, Tensor]:
    """The solution, residuals, rank and singular values. Those that a driver omits are empty."""
    name = "torch.linalg.lstsq"
    driver = "gelsy" if driver is None else driver.lower()
    require(a.dim() >= 2, f"{name}: input must have at least 2 dimensions.")
    require(b.dim(), f"{name}: other must have at least 1 dimension.")
    require(
        a.dim() - b.dim() in (0, 1),
        f"{name}: input.dim() must be greater or equal to other.dim() and "
        "(input.dim() - other.dim()) <= 1",
    )
    require(
        driver in ("gels", "gelsy", "gelsd", "gelss"),
        f"{name}: parameter `driver` should be one of (gels, gelsy, gelsd, gelss)",
    )
    *a_batch, rows, columns = a.shape
    of_vectors = b.dim() == 1 or b.shape == a.shape[:-1]
    *b_batch, b_rows, count = (*b.shape, 1) if of_vectors else b.shape
    require(rows == b_rows, f"{name}: input.size(-2) should match other.size(-2)")
    batch = broadcast_shape(a_batch, b_batch)
    real = a.dtype.to_real()
    by_svd = driver in ("gelsd", "gelss")
    residuals = empty([*batch, count] if rows > columns and driver == "gels" else [0], real)
    return (
        empty([*batch, columns] if of_vectors else [*batch, columns, count], a.dtype),
        # The SVD drivers give residuals only at full rank, so their shape depends on the data.
        ... if rows > columns and by_svd else residuals,
        empty([0] if driver == "gels" else a_batch, torch.int64),
        empty(_diagonal_shape(a) if by_svd else [0], real),
    )


def _diagonal_shape(a: Tensor) -> list[int]:
    return [*a.shape[:-2], min(a.shape[-2:])]
