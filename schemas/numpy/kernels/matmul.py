"""Matrix and vector products."""

import itertools
import math
from typing import Any

import numpy as np
import scipy

from ._blocks import BLOCK_ELEMENTS, block_slices
from ._scalars import convert
from ._types import Array, DType, Scalar

# Converting integers to floats for BLAS pays off if each element is used in this many products.
_FEWEST_TERMS = 4
_BLOCK_SIDE = math.isqrt(BLOCK_ELEMENTS)
# PyTorch divides a result by `scale_result` only for these dtypes, and otherwise ignores it.
_RESCALED = ("float8_e4m3fn", "float8_e5m2")


def mm(a: Array, b: Array, *, out: Array) -> None:
    if a.shape[-1] == 1 and b.ndim > 1:
        # NumPy does not give an outer product to BLAS, and its own loop is slow.
        np.multiply(a, b, out=out)
    elif out.dtype.kind in "iu" and out.size * a.shape[-1] >= _FEWEST_TERMS * (a.size + b.size) > 0:
        _integer_product(a, b, out)
    else:
        np.matmul(_for_blas(a), _for_blas(b), out=out)


def addmm(bias: Array, a: Array, b: Array, beta: Scalar, alpha: Scalar, *, out: Array) -> None:
    # As in BLAS, the product is skipped if alpha is 0, so that a NaN in it does not spread.
    if alpha == 0 or not a.shape[-1]:
        out.fill(0)
        alpha = 1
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


def addbmm(bias: Array, a: Array, b: Array, beta: Scalar, alpha: Scalar, *, out: Array) -> None:
    terms = len(a) * a.shape[2]
    rows, columns = a.swapaxes(0, 1).reshape(len(out), terms), b.reshape(terms, out.shape[1])
    addmm(bias, rows, columns, beta, alpha, out=out)


def addr(bias: Array, u: Array, v: Array, beta: Scalar, alpha: Scalar) -> Array:
    product = np.multiply(u[:, None], v, order="F" if np.isfortran(bias) else "C")
    _scale_and_add(product, alpha, bias, beta)
    return product


def int_mm(a: Array, b: Array, *, out: Array) -> None:
    _integer_product(a, b, out)


def weight_int8pack_mm(x: Array, weight: Array, scales: Array, *, out: Array) -> None:
    for rows in block_slices(len(weight), weight.shape[1]):
        np.multiply(x @ weight[rows].T.astype(x.dtype), scales[rows], out=out[:, rows])


def scaled_mm(
    a: Array,
    b: Array,
    scale_a: Array,
    scale_b: Array,
    bias: Array | None,
    scale_result: Array | None,
    out_dtype: DType | None,
    use_fast_accum: bool,
) -> Array:
    product = a.astype(np.float32) @ b.astype(np.float32)
    product *= scale_a.reshape(-1, 1)
    product *= scale_b.reshape(1, -1)
    if bias is not None:
        product += bias.reshape(-1)
    if scale_result is not None and out_dtype is not None and out_dtype.name in _RESCALED:
        product *= 1 / scale_result.reshape(())
    return product


def scaled_mm_by_recipe(
    a: Array,
    b: Array,
    scales_a: list[Array],
    recipes_a: tuple[int, ...],
    swizzles_a: tuple[int, ...],
    scales_b: list[Array],
    recipes_b: tuple[int, ...],
    swizzles_b: tuple[int, ...],
    bias: Array | None,
    out_dtype: DType | None,
    contraction_dim: tuple[int, ...],
    use_fast_accum: bool,
) -> Array:
    return scaled_mm(a, b, scales_a[0], scales_b[0], bias, None, out_dtype, use_fast_accum)


def linear_combination(x: Array, coefficients: Array) -> Array:
    return np.tensordot(coefficients, x, 1)


def cross(a: Array, b: Array, dim: int, *, out: Array) -> None:
    a, b, out = (np.moveaxis(each, dim, 0) for each in (a, b, out))
    for axis in range(3):
        out[axis] = a[axis - 2] * b[axis - 1] - a[axis - 1] * b[axis - 2]


def _for_blas(x: Array) -> Array:
    """`x`, or a copy if BLAS cannot read its rows or columns, as with an expanded gradient."""
    if x.flags.forc:
        return x
    if x.ndim == 1:
        return x if x.strides[0] else x.copy()
    row_step, column_step = x.strides[-2:]
    rows, columns = x.shape[-2:]
    by_rows = column_step == x.itemsize and row_step >= columns * x.itemsize
    by_columns = row_step == x.itemsize and column_step >= rows * x.itemsize
    if by_rows or by_columns:
        return x
    # If the batch is one expanded matrix, only that matrix is copied.
    return np.ascontiguousarray(x[:1] if x.ndim == 3 and not x.strides[0] else x)


def _integer_product(a: Array, b: Array, out: Array) -> None:
    """Multiply integer matrices with floating-point BLAS, if every partial sum is exact there."""
    if out.ndim == 2:
        a, b, out = a[None], b[None], out[None]
    largest = math.prod(max(-int(x.min(initial=0)), int(x.max(initial=0))) for x in (a, b))
    bound = largest * min(a.shape[2], _BLOCK_SIDE)
    dtype: Any = np.float32 if bound <= 2**24 else np.float64 if bound <= 2**53 else out.dtype
    sides = (*a.shape[1:], b.shape[2])
    area = min(max(sides), _BLOCK_SIDE) ** 2
    out.fill(0)
    for batch, rows, terms, columns in itertools.product(
        block_slices(len(out), area), *(block_slices(side, _BLOCK_SIDE) for side in sides)
    ):
        left, right = a[batch, rows, terms].astype(dtype), b[batch, terms, columns].astype(dtype)
        if dtype == out.dtype:
            product = np.einsum("bik,bjk->bij", left, np.ascontiguousarray(right.mT))
        else:
            product = (left @ right).astype(np.int64)
        target = out[batch, rows, columns]
        target += product.astype(out.dtype, copy=False)


def _scale_and_add(product: Array, alpha: Scalar, bias: Array, beta: Scalar) -> None:
    if alpha != 1:
        product *= convert(alpha, product.dtype)
    # With a beta of zero the bias is not read, so NaN in it does not spread.
    if beta != 0:
        product += bias if beta == 1 else bias * convert(beta, product.dtype)
