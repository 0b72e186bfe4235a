"""The conversion that a `dtype` argument asks of a reduction's input."""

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
