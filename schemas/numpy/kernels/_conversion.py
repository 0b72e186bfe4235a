"""The dtypes in which values are computed and moved."""

import numpy as np

from ._types import Array, DType

_FLOAT32 = np.dtype(np.float32)
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def widened(dtype: DType) -> DType:
    """The dtype in which values of `dtype` are computed."""
    return _FLOAT32 if dtype.itemsize < 4 and dtype.kind not in "biu" else dtype


def converted(x: Array, dtype: DType) -> Array:
    """`x` rounded to `dtype`, and then widened again if that is a half type."""
    if x.dtype == dtype:
        return x
    if x.dtype.kind == "c" and dtype.kind not in "cb":
        x = x.real
    if x.dtype == _FLOAT32 and dtype == np.float16:
        return _rounded_as_float16(x)
    return x.astype(dtype).astype(widened(dtype), copy=False)


def _rounded_as_float16(x: Array) -> Array:
    """Round float32 to float16 precision, several times faster than casting there and back."""
    # The last bit of `offset` is worth the last bit of x as a float16, so adding it rounds x.
    offset = (x.view(np.int32) & 0x7F800000).view(_FLOAT32).clip(2.0**-14, 2.0**16)
    offset *= 1.5 * 2**13
    rounded = x + offset
    rounded -= offset
    # Scaling up and down again turns exactly the values beyond float16's range into infinities.
    rounded *= 2.0**112
    rounded *= 2.0**-112
    return np.asarray((rounded.view(np.int32) | (x.view(np.int32) & -(2**31))).view(_FLOAT32))


def as_bits(x: Array) -> Array:
    """View a type of under four bytes as unsigned, which NumPy copies far faster than bfloat16."""
    return as_unsigned(x) if x.itemsize < 4 else x


def as_unsigned(x: Array) -> Array:
    return x.view(_UNSIGNED[x.itemsize])


def as_runs(x: Array) -> Array:
    """View the contiguous last axis of `x` as one element, since NumPy copies short axes slowly."""
    return x.view(f"V{x.shape[-1] * x.itemsize}")
