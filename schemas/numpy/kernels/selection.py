"""Operators that choose among values or write given ones: clamp, fill, and assertions."""

import numpy as np

from ._conversion import as_bits
from ._scalars import convert, limits
from ._types import Array, DType, Scalar


def clamp(
    x: Array, low: Scalar | None, high: Scalar | None, *, out: Array, result_dtype: DType
) -> None:
    if x.dtype.kind == "b":
        raise NotImplementedError("clamping to a scalar is not implemented for bool")
    # With both bounds, NumPy's clip is twice as fast as its maximum, and keeps a negative zero.
    least, greatest = (-np.inf, np.inf) if x.dtype.kind == "f" else limits(x.dtype)
    low = least if low is None else convert(low, result_dtype)
    high = greatest if high is None else convert(high, result_dtype)
    x.clip(low, high, out=out)


def clamp_min(x: Array, low: Scalar, *, out: Array, result_dtype: DType) -> None:
    clamp(x, low, None, out=out, result_dtype=result_dtype)


def clamp_max(x: Array, high: Scalar, *, out: Array, result_dtype: DType) -> None:
    clamp(x, None, high, out=out, result_dtype=result_dtype)


def clamp_between(x: Array, low: Array | None, high: Array | None, *, out: Array) -> None:
    if low is not None:
        x = np.maximum(x, low, out=out)
    if high is not None:
        np.minimum(x, high, out=out)


def nan_to_num(
    x: Array, nan: float | None, posinf: float | None, neginf: float | None, *, result_dtype: DType
) -> Array:
    if x.dtype.kind in "biu" or np.isfinite(x).all():
        return x
    least, greatest = limits(result_dtype)
    result = x.copy()
    for part in (result.real, result.imag) if x.dtype.kind == "c" else (result,):
        missing, above, below = np.isnan(part), part == np.inf, part == -np.inf
        part[missing] = 0 if nan is None else nan
        part[above] = greatest if posinf is None else posinf
        part[below] = least if neginf is None else neginf
    return result


def zero(x: Array, *, out: Array) -> None:
    as_bits(out)[...] = 0


def fill(x: Array, value: Scalar, *, out: Array) -> None:
    # PyTorch skips the overflow check for a single half-precision element, which torch.where(mask,
    # x, -1e9) relies on.
    lone_half = out.size == 1 and out.itemsize <= 2 and out.dtype.kind not in "biu"
    value = convert(value, np.dtype(np.float64) if lone_half else out.dtype)
    as_bits(out)[...] = as_bits(np.array(value, out.dtype))


def fill_from_tensor(x: Array, value: Array, *, out: Array) -> None:
    filler = (value if out.dtype.kind in "bc" else value.real).astype(out.dtype)
    as_bits(out)[...] = as_bits(filler)


def masked_fill(x: Array, mask: Array, value: Scalar, *, out: Array) -> None:
    filler = np.asarray(convert(value, out.dtype), out.dtype)
    np.copyto(out, x)
    np.copyto(as_bits(out), as_bits(filler), where=mask)


def masked_fill_from_tensor(x: Array, mask: Array, value: Array, *, out: Array) -> None:
    masked_fill(x, mask, value.item(), out=out)


def assert_nonzero(x: Array) -> None:
    assert_with_message(x, "Expected Tensor with single nonzero value, but got zero")


def assert_with_message(x: Array, message: str) -> None:
    if not x.item():
        raise RuntimeError(message or "Assertion is failed")


def assert_with_token(x: Array, message: str, token: Array) -> Array:
    assert_with_message(x, message)
    return token
