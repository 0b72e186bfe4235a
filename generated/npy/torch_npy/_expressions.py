"""The kernels that the schema gives as `expr`."""

# The expressions are the schema's, spelled as they are there.
# fmt: off
# ruff: noqa: E501, E731, E741, RUF100
# mypy: disable-error-code="arg-type, call-overload, index, operator, return-value, union-attr"

import numpy as np
import scipy

from ._kernels._types import Array, Scalar


def mul_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.multiply(self, other, out=out)


def div_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.divide(self, other, out=out)


def neg(self: Array, *, out: Array) -> Array:
    return np.negative(self, out=out)


def reciprocal(self: Array, *, out: Array) -> Array:
    return np.divide(1, self, out=out)


def gcd(self: Array, other: Array) -> Array:
    return np.gcd(self, other)


def sqrt(self: Array, *, out: Array) -> Array:
    return np.sqrt(self, out=out)


def rsqrt(self: Array, *, out: Array) -> Array:
    return np.divide(1, np.sqrt(self, out=out), out=out)


def hypot(self: Array, other: Array) -> Array:
    return np.hypot(self, other)


def exp(self: Array, *, out: Array) -> Array:
    return np.exp(self, out=out)


def exp2(self: Array, *, out: Array) -> Array:
    return np.exp2(self, out=out)


def expm1(self: Array, *, out: Array) -> Array:
    return np.expm1(self, out=out)


def log(self: Array, *, out: Array) -> Array:
    return np.log(self, out=out)


def log2(self: Array, *, out: Array) -> Array:
    return np.log2(self, out=out)


def log10(self: Array, *, out: Array) -> Array:
    return np.log10(self, out=out)


def logaddexp2(self: Array, other: Array) -> Array:
    return np.logaddexp2(self, other)


def sin(self: Array, *, out: Array) -> Array:
    return np.sin(self, out=out)


def cos(self: Array, *, out: Array) -> Array:
    return np.cos(self, out=out)


def tan(self: Array, *, out: Array) -> Array:
    return np.tan(self, out=out)


def asin(self: Array, *, out: Array) -> Array:
    return np.arcsin(self, out=out)


def acos(self: Array, *, out: Array) -> Array:
    return np.arccos(self, out=out)


def atan(self: Array, *, out: Array) -> Array:
    return np.arctan(self, out=out)


def atan2(self: Array, other: Array) -> Array:
    return np.arctan2(self, other)


def sinh(self: Array, *, out: Array) -> Array:
    return np.sinh(self, out=out)


def cosh(self: Array, *, out: Array) -> Array:
    return np.cosh(self, out=out)


def tanh(self: Array, *, out: Array) -> Array:
    return np.tanh(self, out=out)


def asinh(self: Array, *, out: Array) -> Array:
    return np.arcsinh(self, out=out)


def acosh(self: Array, *, out: Array) -> Array:
    return np.arccosh(self, out=out)


def atanh(self: Array, *, out: Array) -> Array:
    return np.arctanh(self, out=out)


def ceil(self: Array, *, out: Array) -> Array:
    return np.ceil(self, out=out)


def floor(self: Array, *, out: Array) -> Array:
    return np.floor(self, out=out)


def trunc(self: Array, *, out: Array) -> Array:
    return np.trunc(self, out=out)


def round_(self: Array) -> Array:
    return np.round(self)


def frac(self: Array) -> Array:
    return self - np.trunc(self)


def abs_(self: Array) -> Array:
    return np.abs(self)


def signbit(self: Array) -> Array:
    return np.signbit(self)


def copysign_Tensor(self: Array, other: Array) -> Array:
    return np.copysign(self, other)


def nextafter(self: Array, other: Array) -> Array:
    return np.nextafter(self, other)


def frexp_Tensor(self: Array) -> tuple[Array, Array]:
    return np.frexp(self)


def conj_physical(self: Array) -> Array:
    return np.conj(self) if np.iscomplexobj(self) else self


def eq_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.equal(self, other, out=out)


def eq_Scalar(self: Array, other: Scalar, *, out: Array) -> Array:
    return np.equal(self, other, out=out)


def ne_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.not_equal(self, other, out=out)


def ne_Scalar(self: Array, other: Scalar, *, out: Array) -> Array:
    return np.not_equal(self, other, out=out)


def lt_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.less(self, other, out=out)


def lt_Scalar(self: Array, other: Scalar, *, out: Array) -> Array:
    return np.less(self, other, out=out)


def le_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.less_equal(self, other, out=out)


def le_Scalar(self: Array, other: Scalar, *, out: Array) -> Array:
    return np.less_equal(self, other, out=out)


def gt_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.greater(self, other, out=out)


def gt_Scalar(self: Array, other: Scalar, *, out: Array) -> Array:
    return np.greater(self, other, out=out)


def ge_Tensor(self: Array, other: Array, *, out: Array) -> Array:
    return np.greater_equal(self, other, out=out)


def ge_Scalar(self: Array, other: Scalar, *, out: Array) -> Array:
    return np.greater_equal(self, other, out=out)


def isnan(self: Array) -> Array:
    return np.isnan(self)


def isposinf(self: Array) -> Array:
    return self == np.inf


def isneginf(self: Array) -> Array:
    return self == -np.inf


def equal(self: Array, other: Array) -> bool:
    return np.array_equal(self, other)


def logical_not(self: Array) -> Array:
    return np.logical_not(self)


def logical_and(self: Array, other: Array) -> Array:
    return np.logical_and(self, other)


def logical_or(self: Array, other: Array) -> Array:
    return np.logical_or(self, other)


def logical_xor(self: Array, other: Array) -> Array:
    return np.logical_xor(self, other)


def bitwise_not(self: Array, *, out: Array) -> Array:
    return np.invert(self, out=out)


def bitwise_and_Tensor(self: Array, other: Array) -> Array:
    return self & other


def bitwise_or_Tensor(self: Array, other: Array) -> Array:
    return self | other


def bitwise_xor_Tensor(self: Array, other: Array) -> Array:
    return self ^ other


def bitwise_left_shift_Tensor(self: Array, other: Array) -> Array:
    return self << other


def bitwise_right_shift_Tensor(self: Array, other: Array) -> Array:
    return self >> other


def __lshift___Tensor(self: Array, other: Array) -> Array:
    return self << other


def __lshift___Scalar(self: Array, other: Scalar) -> Array:
    return self << other


def __rshift___Tensor(self: Array, other: Array) -> Array:
    return self >> other


def __rshift___Scalar(self: Array, other: Scalar) -> Array:
    return self >> other


def maximum(self: Array, other: Array, *, out: Array) -> Array:
    return np.maximum(self, other, out=out)


def minimum(self: Array, other: Array, *, out: Array) -> Array:
    return np.minimum(self, other, out=out)


def fmax(self: Array, other: Array) -> Array:
    return np.fmax(self, other)


def fmin(self: Array, other: Array) -> Array:
    return np.fmin(self, other)


def clamp_min_Tensor(self: Array, min: Array, *, out: Array) -> Array:
    return np.maximum(self, min, out=out)


def clamp_max_Tensor(self: Array, max: Array, *, out: Array) -> Array:
    return np.minimum(self, max, out=out)


def heaviside(self: Array, values: Array) -> Array:
    return np.where(self == 0, values, self > 0)


def zero(self: Array, *, out: Array) -> Array:
    return out.fill(0)


def mish(self: Array) -> Array:
    return self * np.tanh(np.log1p(np.exp(self)))


def hardsigmoid(self: Array) -> Array:
    return (self + 3).clip(0, 6) / 6


def hardswish(self: Array) -> Array:
    return self * (self + 3).clip(0, 6) / 6


def erfc(self: Array) -> Array:
    return scipy.special.erfc(self)


def erfinv(self: Array) -> Array:
    return scipy.special.erfinv(self)


def special_erfcx(self: Array) -> Array:
    return scipy.special.erfcx(self)


def special_ndtri(self: Array) -> Array:
    return scipy.special.ndtri(self)


def special_log_ndtr(self: Array) -> Array:
    return scipy.special.log_ndtr(self)


def xlogy_Tensor(self: Array, other: Array) -> Array:
    return scipy.special.xlogy(self, other)


def special_xlog1py(self: Array, other: Array) -> Array:
    return scipy.special.xlog1py(self, other)


def special_entr(self: Array) -> Array:
    return scipy.special.entr(self)


def digamma(self: Array) -> Array:
    return scipy.special.digamma(self)


def igamma(self: Array, other: Array) -> Array:
    return scipy.special.gammainc(self, other)


def igammac(self: Array, other: Array) -> Array:
    return scipy.special.gammaincc(self, other)


def special_zeta(self: Array, other: Array) -> Array:
    return scipy.special.zeta(self, other)


def i0(self: Array) -> Array:
    return scipy.special.i0(self)


def special_i0e(self: Array) -> Array:
    return scipy.special.i0e(self)


def special_i1(self: Array) -> Array:
    return scipy.special.i1(self)


def special_i1e(self: Array) -> Array:
    return scipy.special.i1e(self)


def special_bessel_j0(self: Array) -> Array:
    return scipy.special.j0(self)


def special_bessel_j1(self: Array) -> Array:
    return scipy.special.j1(self)


def special_bessel_y0(self: Array) -> Array:
    return scipy.special.y0(self)


def special_bessel_y1(self: Array) -> Array:
    return scipy.special.y1(self)


def special_modified_bessel_i0(self: Array) -> Array:
    return scipy.special.i0(self)


def special_modified_bessel_i1(self: Array) -> Array:
    return scipy.special.i1(self)


def special_modified_bessel_k0(self: Array) -> Array:
    return scipy.special.k0(self)


def special_modified_bessel_k1(self: Array) -> Array:
    return scipy.special.k1(self)


def special_scaled_modified_bessel_k0(x: Array) -> Array:
    return scipy.special.k0e(x)


def special_scaled_modified_bessel_k1(x: Array) -> Array:
    return scipy.special.k1e(x)


def special_airy_ai(x: Array) -> Array:
    return scipy.special.airy(x)[0]


def argmax(self: Array, dim: int | None, keepdim: bool) -> Array:
    return self.argmax(dim)


def argmin(self: Array, dim: int | None, keepdim: bool) -> Array:
    return self.argmin(dim)


def all_(self: Array) -> Array:
    return self.all()


def any_(self: Array) -> Array:
    return self.any()


def all_dim(self: Array, dim: int, keepdim: bool) -> Array:
    return self.all(dim)


def any_dim(self: Array, dim: int, keepdim: bool) -> Array:
    return self.any(dim)


def isin_Tensor_Tensor(
    elements: Array,
    test_elements: Array,
    assume_unique: bool,
    invert: bool,
) -> Array:
    return np.isin(elements, test_elements, invert=invert)


def isin_Tensor_Scalar(
    elements: Array,
    test_element: Scalar,
    assume_unique: bool,
    invert: bool,
) -> Array:
    return (elements == test_element) != invert


def isin_Scalar_Tensor(
    element: Scalar,
    test_elements: Array,
    assume_unique: bool,
    invert: bool,
) -> Array:
    return (test_elements == element).any() != invert


def _fused_sdp_choice(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> int:
    return 0


def _nested_tensor_from_mask_left_aligned(t: Array, mask: Array) -> bool:
    return False
