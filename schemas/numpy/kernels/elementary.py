"""Elementary functions on which NumPy and PyTorch disagree, and the parts of complex numbers."""

import math

import numpy as np
import scipy

from ._axes import broadcast_shape
from ._types import Array


def sign(x: Array) -> Array:
    if x.dtype.kind == "c":
        size = np.abs(x)
        return np.where(size == 0, 0, from_parts(x.real / size, x.imag / size))
    # Unlike np.sign, this takes booleans and gives 0 for NaN.
    return np.subtract(x > 0, x < 0, dtype=np.int8)


def nextafter(x: Array, toward: Array) -> Array:
    # np.nextafter is a scalar loop. For a nonzero float, stepping its bits by one does the same.
    if x.itemsize < 4:
        return np.nextafter(x, toward)
    step = np.subtract(toward > x, toward < x, dtype=np.int8) * sign(x)
    result = np.asarray(x.view(f"i{x.itemsize}") + step).view(x.dtype)
    return np.nextafter(x, toward, out=result, where=step == 0)


def round_to_decimals(x: Array, decimals: int) -> Array:
    if x.dtype.kind != "f":
        if decimals or x.dtype.kind in "bc":
            raise NotImplementedError(f"rounding to decimals is not implemented for {x.dtype}")
        return x
    scale = x.dtype.type(np.float64(10) ** abs(decimals))
    return np.rint(x / scale) * scale if decimals < 0 else np.rint(x * scale) / scale


def sinc(x: Array) -> Array:
    turns = np.pi * x
    return np.where(x == 0, 1, np.sin(turns) / turns)


def log(x: Array, *, out: Array) -> None:
    # NumPy's float32 logarithm is off by up to three units in the last place, and the CPU's by one.
    np.log(x, out, dtype=np.float64 if x.dtype == np.float32 else None)


def log1p(x: Array) -> Array:
    # np.log1p loses the real part of a small complex number.
    return scipy.special.log1p(x) if x.dtype.kind == "c" else np.log1p(x)


def logaddexp(x: Array, y: Array) -> Array:
    if x.dtype.kind != "c":
        # np.logaddexp is a scalar loop.
        return np.maximum(x, y) + np.log1p(np.exp(_less_the_larger(x, y)))
    swap = x.real < y.real
    high, low = np.where(swap, y, x), np.where(swap, x, y)
    result = high + log1p(np.exp(low - high))
    if (both_infinite := np.isinf(low.real) & (low.real == high.real)).any():
        unbounded = np.where(low.real < 0, low, np.log(np.exp(low) + np.exp(high)))
        result = np.where(both_infinite, unbounded, result)
    return np.where(np.isnan(x) | np.isnan(y), complex(math.nan, math.nan), result)


def logaddexp2(x: Array, y: Array) -> Array:
    return np.maximum(x, y) + np.log1p(np.exp2(_less_the_larger(x, y))) * math.log2(math.e)


def _less_the_larger(x: Array, y: Array) -> Array:
    # The difference of equal infinities is NaN, for which fmin gives 0.
    return np.fmin(-np.abs(x - y), 0)


def angle(x: Array) -> Array:
    if x.dtype.kind == "c":
        return np.arctan2(x.imag, x.real)
    # x.clip(0, 0) is zero, except that it propagates NaN.
    return (x < 0) * x.dtype.type(np.pi) + x.clip(0, 0)


def from_parts(real: Array, imag: Array) -> Array:
    # `real + 1j * imag` would turn the real part into NaN wherever `imag` is infinite.
    result = np.empty(broadcast_shape(real, imag), np.result_type(real, np.complex64))
    result.real, result.imag = real, imag
    return result


def polar(size: Array, phase: Array) -> Array:
    return from_parts(size * np.cos(phase), size * np.sin(phase))
