"""Eigenvalues, singular values and the matrix exponential."""

import math
from typing import Literal

import numpy as np

from ._blocks import block_slices
from ._matrices import (
    NO_CONVERGENCE,
    check_info,
    column_major,
    double,
    lapack,
    over_batch,
    stacked,
    without_non_finite,
)
from ._types import Array

_NOT_FINITE = (
    "The algorithm failed to converge because the input matrix contained non-finite values."
)
# At a norm of at most 1, this many terms of the exponential series are exact in double precision.
_TERMS = 21
_TERMS_PER_PRODUCT = 3


def svd(
    a: Array, full_matrices: bool, compute_uv: bool, driver: str | None
) -> tuple[Array, Array, Array]:
    _check_no_nan("linalg.svd", a)
    finite, infinite = without_non_finite(stacked(a))
    if not compute_uv:
        absent = np.empty(0, a.dtype)
        return absent, _restored(np.linalg.svdvals(finite), infinite, a), absent
    u, s, vh = (_restored(each, infinite, a) for each in np.linalg.svd(finite, full_matrices))
    return u, s, vh


def eigh(a: Array, uplo: str, compute_v: bool) -> tuple[Array, Array]:
    side: Literal["L", "U"] = "L" if uplo in "Ll" else "U"
    if a.ndim > 2 and np.isfinite(a).all():
        # NumPy loops over a batch in C, but cannot tell which matrix failed.
        if not compute_v:
            return np.linalg.eigvalsh(stacked(a), side).reshape(a.shape[:-1]), np.empty(0, a.dtype)
        values, vectors = np.linalg.eigh(stacked(a), side)
        return values.reshape(a.shape[:-1]), vectors.reshape(a.shape)
    values = np.empty(a.shape[:-1], a.real.dtype)
    vectors = np.empty(a.shape if compute_v else 0, a.dtype)
    info = np.zeros(a.shape[:-2], np.int32)
    decompose = lapack("heevd" if a.dtype.kind == "c" else "syevd", a)
    results: list[Array] = [values, vectors, info]
    kept = slice(None, None, 1 if compute_v else 2)
    over_batch([a], results[kept], lambda a: decompose(a, compute_v, side == "L")[kept])
    check_info("linalg.eigh", info, NO_CONVERGENCE)
    return values, vectors


def eig(a: Array) -> tuple[Array, Array]:
    if not np.isfinite(a).all():
        raise RuntimeError("torch.linalg.eig: input tensor should not contain infs or NaNs.")
    values, vectors = np.linalg.eig(stacked(a))
    return values.reshape(a.shape[:-1]), column_major(vectors.reshape(a.shape))


def eigvals(a: Array) -> Array:
    # On the CPU, NaN makes LAPACK's iteration fail, but the smallest matrices need no iteration.
    if a.shape[-1] > (1 if a.dtype.kind == "c" else 2):
        _check_no_nan("torch.linalg.eigvals", a)
    finite, non_finite = without_non_finite(stacked(a))
    return _restored(np.linalg.eigvals(finite), non_finite, a)


def matrix_exp(a: Array) -> Array:
    if a.shape[-1] <= 1 or not a.size:
        return np.exp(a)
    finite, non_finite = without_non_finite(stacked(a))
    result = np.empty(finite.shape, a.dtype)
    for block in block_slices(len(finite), 2 * _TERMS_PER_PRODUCT * finite[0].size):
        # Repeated squaring multiplies the rounding error, which single precision cannot afford.
        result[block] = _exponentials(finite[block].astype(double(a.dtype)))
    return _restored(result, non_finite, a)


def _exponentials(a: Array) -> Array:
    """Scale down, sum the series, and square back. SciPy's `expm` loops over a batch in Python."""
    squarings = np.maximum(np.frexp(np.abs(a).sum(axis=1).max(axis=1))[1], 0)
    a *= np.exp2(-squarings.astype(np.float64))[:, None, None]
    powers = [np.eye(a.shape[1], dtype=bool), a]
    while len(powers) <= _TERMS_PER_PRODUCT:
        powers.append(powers[-1] @ a)
    # Horner's rule in the highest of the powers.
    result = np.zeros_like(a)
    for term in reversed(range(_TERMS)):
        result += powers[term % _TERMS_PER_PRODUCT] * (1 / math.factorial(term))
        if term and not term % _TERMS_PER_PRODUCT:
            result = result @ powers[-1]
    for done in range(squarings.max()):
        unfinished = result[chosen := squarings > done]
        result[chosen] = unfinished @ unfinished
    return result


def _check_no_nan(name: str, a: Array) -> None:
    if (is_nan := np.isnan(a)).any():
        check_info(name, np.asarray(is_nan.any((-2, -1))), _NOT_FINITE)


def _restored(results: Array, undefined: Array, a: Array) -> Array:
    """Reshape the results for `stacked(a)` to its batch, with NaN for the `undefined` matrices."""
    results[undefined] = np.nan
    return results.reshape(a.shape[:-2] + results.shape[1:])
