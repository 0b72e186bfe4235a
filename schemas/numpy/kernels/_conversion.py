"""The dtypes in which values are computed and moved."""

import numpy as np

from ._types import Array, DType

_FLOAT32 = np.dtype(np.float32)
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def widened(dtype: DType) -> DType:
    """The dtype in which values of `dtype` are computed."""
    return _FLOAT32 if dtype.itemsize < 4 and dtype.kind not in "biu" else dtype


def converted(x: Array, dtype: DType) -> Array:
    """`x` rounded to `dtype`, and held in the dtype in which that is computed."""
    if x.dtype == dtype:
        return x
    if x.dtype.kind == "c" and dtype.kind not in "cb":
        x = x.real
    if x.dtype == _FLOAT32 and dtype == np.float16:
        return _rounded_as_float16(x)
    return x.astype(dtype).astype(widened(dtype), copy=False)


def _rounded_as_float16(x: Array) -> Array:
    """Several times faster than NumPy's casts there and back."""
    # The last place of this offset is that of x as a float16, so adding it drops the lower ones.
    offset = (x.view(np.int32) & 0x7F800000).view(_FLOAT32).clip(2.0**-14, 2.0**16)
    offset *= 1.5 * 2**13
    rounded = x + offset
    rounded -= offset
    # Only what is beyond float16 overflows on the way.
    rounded *= 2.0**112
    rounded *= 2.0**-112
    return np.asarray((rounded.view(np.int32) | (x.view(np.int32) & -(2**31))).view(_FLOAT32))


def as_bits(x: Array) -> Array:
    """A view of `x` in a dtype of NumPy's own, which it moves far faster than bfloat16."""
    return as_unsigned(x) if x.itemsize < 4 else x


def as_unsigned(x: Array) -> Array:
    return x.view(_UNSIGNED[x.itemsize])


def as_runs(x: Array) -> Array:
    """`x` with its last axis, which is dense, as one element. NumPy is slow to copy short axes."""
    return x.view(f"V{x.shape[-1] * x.itemsize}")
