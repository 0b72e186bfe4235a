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
    for name, batch in (("batch1", a), ("batch2", b)):
        if batch.ndim != 3:
            raise RuntimeError(f"{name} must be a 3D tensor")
    if len(a) != len(b):
        raise RuntimeError(
            f"batch1 and batch2 must have same number of batches, got {len(a)} and {len(b)}"
        )
    if a.shape[2] != b.shape[1]:
        raise RuntimeError(
            "Incompatible matrix sizes for bmm "
            f"({a.shape[1]}x{a.shape[2]} and {b.shape[1]}x{b.shape[2]})"
        )
    product = np.tensordot(a, b, ((0, 2), (0, 1)))
    _scale_and_add(product, alpha, _expanded(bias, product.shape), beta)
    return product


def addr(bias: Array, u: Array, v: Array, beta: Scalar, alpha: Scalar) -> Array:
    for name, vector in (("vec1", u), ("vec2", v)):
        if vector.ndim != 1:
            raise RuntimeError(f"addr: Expected 1-D argument {name}, but got {vector.ndim}-D")
    for name, factor in (("beta", beta), ("alpha", alpha)):
        if isinstance(factor, bool) and u.dtype.kind != "b":
            raise RuntimeError(f"Boolean {name} only supported for Boolean results.")
        if not isinstance(factor, int) and u.dtype.kind in "biu":
            raise RuntimeError(
                f"For integral input tensors, argument {name} must not be a floating point number."
            )
    product = np.multiply(u[:, None], v, order="F" if np.isfortran(bias) else "C")
    _scale_and_add(product, alpha, _expanded(bias, product.shape), beta)
    return product


def dot(u: Array, v: Array) -> Array:
    _check_vectors(u, v)
    return np.dot(u, v)


def vdot(u: Array, v: Array) -> Array:
    _check_vectors(u, v)
    return np.vecdot(u, v)


def int_mm(a: Array, b: Array) -> Array:
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
        raise RuntimeError(f"_int_mm: cannot multiply shapes {list(a.shape)} and {list(b.shape)}")
    if a.dtype not in (np.int8, np.uint8) or b.dtype != np.int8:
        raise RuntimeError(f"_int_mm: expected int8 matrices, but got {a.dtype} and {b.dtype}")
    # NumPy has no BLAS for integers, and float64 holds these sums exactly.
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64).astype(np.int32)


def weight_int8pack_mm(x: Array, weight: Array, scales: Array) -> Array:
    if x.ndim != 2 or weight.ndim != 2 or weight.dtype != np.int8:
        raise RuntimeError("_weight_int8pack_mm: expected a matrix and an int8 matrix of weights")
    if scales.shape != weight.shape[:1]:
        raise RuntimeError(f"_weight_int8pack_mm: expected a vector of {len(weight)} scales")
    return x @ weight.T.astype(x.dtype) * scales


def linear_combination(x: Array, coefficients: Array) -> Array:
    if not x.ndim or not x.size:
        raise RuntimeError("Empty tensor not supported")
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


def _expanded(bias: Array, shape: tuple[int, ...]) -> Array:
    try:
        return np.broadcast_to(bias, shape)
    except ValueError:
        raise RuntimeError(
            f"The expanded size of the tensor {list(shape)} must match the existing size "
            f"{list(bias.shape)} at every non-singleton dimension"
        ) from None


def _check_vectors(u: Array, v: Array) -> None:
    if u.ndim != 1 or v.ndim != 1:
        raise RuntimeError(f"1D tensors expected, but got {u.ndim}D and {v.ndim}D tensors")
    if u.size != v.size:
        raise RuntimeError(
            f"inconsistent tensor size, expected tensor [{u.size}] and src [{v.size}] to have the "
            f"same number of elements, but got {u.size} and {v.size} elements respectively"
        )
