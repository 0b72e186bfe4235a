"""PyTorch's conversion of a Python number to a tensor's dtype."""

import functools
import math
from typing import Any

import numpy as np

from ._types import DType, Scalar


@functools.cache
def limits(dtype: DType) -> tuple[Scalar, Scalar]:
    """The least and the greatest finite value of `dtype`, or of each part if it is complex."""
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    largest = float(float_info(dtype).max)
    return -largest, largest


def convert(value: Scalar, dtype: DType) -> Scalar:
    """Return `value` as a number that NumPy combines with `dtype`, or raise if it does not fit."""
    if dtype.kind == "b":
        return bool(value)
    if dtype.kind == "c":
        return value
    least, greatest = limits(dtype)
    if not value.imag:
        value = value.real
        if dtype.kind not in "iu":
            if least <= value <= greatest or not math.isfinite(value):
                return value
        elif least <= value <= greatest:
            return int(value)
        elif dtype.kind == "u" and isinstance(value, int) and -greatest <= value < 0:
            return value + greatest + 1
    raise RuntimeError(f"value cannot be converted to type {dtype} without overflow: {value}")


def float_info(dtype: DType) -> "np.finfo[Any]":
    if np.issubdtype(dtype, np.inexact):
        return np.finfo(dtype)
    # ml_dtypes is slow to import. If `dtype` is one of its types, it is already loaded.
    import ml_dtypes

    return ml_dtypes.finfo(dtype)
