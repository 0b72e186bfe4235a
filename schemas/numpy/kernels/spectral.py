"""Eigenvalues, singular values and the matrix exponential."""

import numpy as np
import scipy

from ._matrices import check_info, column_major, each_matrix, lapack
from ._types import Array


def svd(
    a: Array, full_matrices: bool, compute_uv: bool, driver: str | None
) -> tuple[Array, Array, Array]:
    check_info(
        "linalg.svd",
        np.asarray(np.isnan(a).any((-2, -1))),
        "The algorithm failed to converge because the input matrix contained non-finite values.",
    )
    a, infinite = _without_non_finite(a)
    if not compute_uv:
        absent = np.empty(0, a.dtype)
        return absent, _undefined(np.linalg.svdvals(a), infinite), absent
    u, s, vh = np.linalg.svd(a, full_matrices)
    return _undefined(u, infinite), _undefined(s, infinite), _undefined(vh, infinite)


def eigh(a: Array, uplo: str, compute_v: bool) -> tuple[Array, Array]:
    values = np.empty(a.shape[:-1], a.real.dtype)
    vectors = np.empty(a.shape if compute_v else 0, a.dtype)
    info = np.zeros(a.shape[:-2], np.int32)
    decompose = lapack("heevd" if a.dtype.kind == "c" else "syevd", a)
    for place in each_matrix(a):
        values[place], found, info[place] = decompose(a[place], compute_v, uplo in "Ll")
        if compute_v:
            vectors[place] = found
    check_info(
        "linalg.eigh",
        info,
        "The algorithm failed to converge because the input matrix is ill-conditioned or has too "
        "many repeated eigenvalues (error code: {}).",
    )
    return values, vectors


def eig(a: Array) -> tuple[Array, Array]:
    _check_finite("linalg.eig", a)
    values, vectors = np.linalg.eig(a)
    return values, column_major(vectors)


def eigvals(a: Array) -> Array:
    _check_finite("linalg.eigvals", a)
    return np.linalg.eigvals(a)


def matrix_exp(a: Array) -> Array:
    if a.shape[-1] <= 1 or not a.size:
        return np.exp(a)
    # Repeated squaring multiplies the rounding error, which single precision cannot afford.
    a, non_finite = _without_non_finite(a.astype(np.promote_types(a.dtype, np.float64)))
    return _undefined(np.ascontiguousarray(scipy.linalg.expm(a)), non_finite)


def _check_finite(name: str, a: Array) -> None:
    if not np.isfinite(a).all():
        raise RuntimeError(f"torch.{name}: input tensor should not contain infs or NaNs.")


def _without_non_finite(a: Array) -> tuple[Array, Array]:
    """`a` with zeros for the matrices that might make an iteration endless, and their mask."""
    non_finite = np.asarray(~np.isfinite(a).all((-2, -1)))
    return np.where(non_finite[..., None, None], 0, a), non_finite


def _undefined(results: Array, where: Array) -> Array:
    results[where] = np.nan
    return results
