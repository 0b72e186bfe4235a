"""Conversions for kernels with `widen: false`, which convert only the elements that they use."""

import functools

import numpy as np

from ._blocks import block_slices
from ._conversion import as_unsigned, widened
from ._types import Array, DType

# Below this size, the dozen NumPy calls of `_float16_bits` cost more than they save.
_LEAST_BY_ARITHMETIC = 8192


def widen(x: Array) -> Array:
    """`x` in the dtype in which it is computed. That is `x` itself, unless it is a half type."""
    if x.dtype != np.float16:
        return x.astype(widened(x.dtype), copy=False)
    # Looking each value up is more than twice as fast as NumPy's conversion.
    bits, result = x.view(np.uint16).reshape(-1), np.empty(x.size, np.float32)
    for block in block_slices(x.size, 8):
        _every_float16().take(bits[block], out=result[block], mode="wrap")
    return result.reshape(x.shape)


def narrow(x: Array, dtype: DType) -> Array:
    """The inverse of `widen`."""
    if dtype != np.float16 or x.size < _LEAST_BY_ARITHMETIC:
        return x.astype(dtype, copy=False)
    values, result = x.reshape(-1), np.empty(x.size, np.uint16)
    for block in block_slices(x.size, 8):
        result[block] = _float16_bits(values[block])
    return result.view(dtype).reshape(x.shape)


def _float16_bits(x: Array) -> Array:
    """The float16 bits of float32 values, three times as fast as NumPy's scalar conversion."""
    size = np.abs(x)
    if not size.max() < 2.0**16:
        return x.astype(np.float16).view(np.uint16)
    # The last bit of `power` is worth the last bit of x as a float16. So adding it rounds x, and
    # leaves the float16 significand in the low bits of the sum.
    power = size.view(np.int32) & 0x7F800000
    power.view(np.float32).clip(2.0**-14, np.inf, power.view(np.float32))
    power += 13 << 23
    size += power.view(np.float32)
    bits = size.view(np.int32)
    bits += (power >> 13) - (126 << 10)
    bits |= (x.view(np.int32) >> 16) & 0x8000
    return bits


def clear(x: Array) -> None:
    # NumPy fills integers many times faster than bfloat16.
    as_unsigned(x).fill(0)


@functools.cache
def _every_float16() -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
