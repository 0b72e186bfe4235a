"""The dtypes in which values are computed and moved."""

import numpy as np

from ._types import Array, DType

_FLOAT32 = np.dtype(np.float32)


def widened(dtype: DType) -> DType:
    """The dtype in which values of `dtype` are computed."""
    return _FLOAT32 if dtype.itemsize < 4 and dtype.kind not in "biu" else dtype


def converted(x: Array, dtype: DType) -> Array:
    """`x` rounded to `dtype`, and held in the dtype in which that is computed."""
    if x.dtype == dtype:
        return x
    if x.dtype.kind == "c" and dtype.kind not in "cb":
        x = x.real
    return x.astype(dtype).astype(widened(dtype), copy=False)


def as_bits(x: Array) -> Array:
    """A view of `x` in a dtype of NumPy's own, which it moves far faster than bfloat16."""
    return x.view(f"u{x.itemsize}") if x.itemsize < 4 else x
