"""Matrix and vector products."""

import numpy as np
import scipy

from ._scalars import convert
from ._types import Array, Scalar


def mm(a: Array, b: Array, *, out: Array) -> None:
    np.matmul(_for_blas(a), _for_blas(b), out=out)


def addmm(bias: Array, a: Array, b: Array, beta: Scalar, alpha: Scalar, *, out: Array) -> None:
    if alpha == 0:
        out.fill(0)
    else:
        mm(a, b, out=out)
    _scale_and_add(out, alpha, bias, beta)


def addmm_activation(
    bias: Array, a: Array, b: Array, beta: Scalar, alpha: Scalar, use_gelu: bool, *, out: Array
) -> None:
    addmm(bias, a, b, beta, alpha, out=out)
    if use_gelu:
        out *= scipy.special.ndtr(out)
    else:
        np.maximum(out, 0, out=out)


def addbmm(bias: Array, a: Array, b: Array, beta: Scalar, alpha: Scalar) -> Array:
    product = np.tensordot(a, b, ((0, 2), (0, 1)))
    _scale_and_add(product, alpha, bias, beta)
    return product


def addr(bias: Array, u: Array, v: Array, beta: Scalar, alpha: Scalar) -> Array:
    product = np.multiply(u[:, None], v, order="F" if np.isfortran(bias) else "C")
    _scale_and_add(product, alpha, bias, beta)
    return product


def int_mm(a: Array, b: Array) -> Array:
    # NumPy has no BLAS for integers, and float64 holds these sums exactly.
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64).astype(np.int32)


def weight_int8pack_mm(x: Array, weight: Array, scales: Array) -> Array:
    return x @ weight.T.astype(x.dtype) * scales


def linear_combination(x: Array, coefficients: Array) -> Array:
    return np.tensordot(coefficients, x, 1)


def cross(a: Array, b: Array, dim: int) -> Array:
    return np.cross(a, b, axis=dim)


def _for_blas(x: Array) -> Array:
    """`x`, or a copy if BLAS cannot read its rows or columns, as with an expanded gradient."""
    if x.flags.forc or x.ndim < 2:
        return x
    row_step, column_step = x.strides[-2:]
    rows, columns = x.shape[-2:]
    by_rows = column_step == x.itemsize and row_step >= columns * x.itemsize
    by_columns = row_step == x.itemsize and column_step >= rows * x.itemsize
    return x if by_rows or by_columns else np.ascontiguousarray(x)


def _scale_and_add(product: Array, alpha: Scalar, bias: Array, beta: Scalar) -> None:
    if alpha != 1:
        product *= convert(alpha, product.dtype)
    # With a beta of zero the bias is not read, so NaN in it does not spread.
    if beta != 0:
        product += bias if beta == 1 else bias * convert(beta, product.dtype)
