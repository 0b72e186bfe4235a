"""For kernels that take half types as they are, because they touch few of the elements."""

import functools

import numpy as np

from ._blocks import block_slices
from ._conversion import widened
from ._types import Array


def widen(x: Array) -> Array:
    """`x` in the dtype in which it is computed. That is `x` itself, unless it is a half type."""
    if x.dtype != np.float16:
        return x.astype(widened(x.dtype), copy=False)
    # Looking each value up is more than twice as fast as NumPy's conversion.
    bits, result = x.view(np.uint16).reshape(-1), np.empty(x.size, np.float32)
    for block in block_slices(x.size, 8):
        _every_float16().take(bits[block], out=result[block], mode="wrap")
    return result.reshape(x.shape)


def clear(x: Array) -> None:
    # NumPy fills integers many times faster than bfloat16.
    x.view(f"u{x.itemsize}").fill(0)


@functools.cache
def _every_float16() -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
