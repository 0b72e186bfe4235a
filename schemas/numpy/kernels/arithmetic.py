"""Sums, quotients, remainders and powers."""

import numpy as np

from ._elementwise import zero_where
from ._scalars import convert
from ._types import Array, Scalar


def add(x: Array, y: Array, alpha: Scalar, *, out: Array) -> None:
    if alpha == 1:
        np.add(x, y, out)
    else:
        np.add(x, convert(alpha, out.dtype) * y, out)


def sub(x: Array, y: Array, alpha: Scalar, *, out: Array) -> None:
    if alpha == 1:
        np.subtract(x, y, out)
    else:
        # PyTorch negates alpha as an int64, in which the lowest value is its own negative.
        wraps = isinstance(alpha, int) and alpha == -(2**63)
        np.add(x, convert(alpha if wraps else -alpha, out.dtype) * y, out)


def neg(x: Array, *, out: Array) -> None:
    np.negative(x, out)


def addcmul(x: Array, left: Array, right: Array, value: Scalar, *, out: Array) -> None:
    step = np.multiply(left, convert(value, out.dtype), np.empty_like(out))
    step *= right
    np.add(x, step, out)


def addcdiv(x: Array, dividend: Array, divisor: Array, value: Scalar, *, out: Array) -> None:
    step = np.multiply(dividend, convert(value, out.dtype), np.empty_like(out))
    step /= divisor
    np.add(x, step, out)


def lerp(start: Array, end: Array, weight: Array) -> Array:
    # Measured from the nearer end, so that weights of 0 and 1 give the ends exactly.
    span = end - start
    return np.where(np.abs(weight) < 0.5, start + weight * span, end + (weight - 1) * span)


def lerp_scalar(start: Array, end: Array, weight: Scalar, *, out: Array) -> None:
    weight = convert(weight, out.dtype)
    from_start = abs(weight) < 0.5
    step = end - start
    step *= weight if from_start else weight - 1
    np.add(start if from_start else end, step, out)


def div(x: Array, y: Array, rounding_mode: str | None) -> Array:
    if rounding_mode is None:
        return x / y
    if x.dtype.kind in "bc":
        raise NotImplementedError(f"division with rounding is not implemented for {x.dtype}")
    if rounding_mode == "floor":
        return floor_divide(x, y)
    if x.dtype.kind == "f":
        return np.trunc(x / y)
    return (x - fmod(x, y)) // y


def floor_divide(x: Array, y: Array) -> Array:
    _check_divisor(x, y)
    # The CPU divides in float32, so for a larger quotient its floor may differ from the exact one.
    quotient = _small_quotient(x, y, 2**21)
    return x // y if quotient is None else np.floor(quotient)


def fmod(x: Array, y: Array) -> Array:
    _check_divisor(x, y)
    # Below this quotient, the product and the difference are exact in float64.
    quotient = _small_quotient(x, y, 2**28)
    if quotient is None:
        return np.fmod(x, y)
    return np.copysign((x - np.trunc(quotient) * y).astype(np.float32), x)


def _small_quotient(x: Array, y: Array, bound: int) -> Array | None:
    """`x / y` in float64, if both are float32 and all quotients are below `bound`, else None.

    This lets callers avoid NumPy's remainder and floor division, which are scalar loops.
    """
    if not x.dtype == y.dtype == np.float32:
        return None
    quotient = np.divide(x, y, dtype=np.float64)
    return quotient if (np.abs(quotient) < bound).all() and np.isfinite(y).all() else None


def remainder(x: Array | Scalar, y: Array) -> Array:
    # Unlike np.remainder, a zero keeps the sign of the dividend.
    rest = fmod(np.asarray(x, y.dtype), y)
    shift = np.empty_like(rest)
    zero_where((rest == 0) | ((rest < 0) == (y < 0)), -y, shift)
    return rest - shift


def _check_divisor(x: Array, y: Array) -> None:
    if y.dtype.kind in "iu" and x.size and not y.all():
        raise RuntimeError("ZeroDivisionError")


def lcm(x: Array, y: Array) -> Array:
    # The CPU takes the absolute value of the product, computed in at least 32 bits. So an
    # overflowed result is made positive only for int32 and int64.
    return np.lcm(x, y) if x.itemsize < 4 else np.abs(np.lcm(x, y))


def power(base: Array, exponent: Array) -> Array:
    if base.dtype == np.float32:
        # NumPy's float32 power has twice the CPU's error, which shows in the exponent's gradient.
        return np.power(base, exponent, dtype=np.float64)
    if base.dtype.kind != "i":
        return np.power(base, exponent)
    # A negative power of an integer truncates to zero, unless the base is 1 or -1.
    inverse = exponent < 0
    result = np.power(base, np.where(inverse, exponent & 1, exponent))
    return np.where(inverse & (np.abs(base) != 1), 0, result)


def power_of_scalar(base: Scalar, exponent: Array) -> Array:
    return power(np.asarray(base, exponent.dtype), exponent)


def power_by_scalar(x: Array, exponent: Scalar, *, out: Array) -> None:
    # np.power is up to a hundred times slower than these, and rounds differently from the CPU.
    if exponent == 0:
        out.fill(1)
    elif exponent == 1:
        np.copyto(out, x)
    elif exponent == 2:
        np.square(x, out)
    elif exponent == 3:
        np.multiply(np.square(x), x, out)
    elif exponent == 0.5:
        np.sqrt(x, out)
    elif exponent == -0.5:
        np.divide(1, np.sqrt(x), out)
    elif exponent == -1:
        np.divide(1, x, out)
    elif exponent == -2:
        np.divide(1, np.square(x), out)
    elif x.dtype.kind == "f" and (parity := x.dtype.type(exponent) % 2) in (0, 1):
        # np.power falls back to a scalar loop for a negative base.
        np.copysign(np.power(np.abs(x), exponent), x if parity else 1, out)
    else:
        np.power(x, exponent, out)
