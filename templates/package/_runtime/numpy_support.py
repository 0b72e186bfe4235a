"""What the bridge needs from Python in order to call NumPy kernels."""

import contextvars
from typing import Any

import ml_dtypes
import numpy as np
import torch

from .._config import NAME

_NUMPY_NAMES = (
    "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 "
    "float16 float32 float64 complex64 complex128"
)
_ML_NAMES = "bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"

DTYPES: dict[torch.dtype, np.dtype[Any]] = {
    getattr(torch, name): np.dtype(getattr(module, name))
    for module, names in ((np, _NUMPY_NAMES), (ml_dtypes, _ML_NAMES))
    for name in names.split()
}


def kernel_context() -> contextvars.Context:
    """The context that kernels run in: like PyTorch's, they overflow without a warning."""
    context = contextvars.Context()
    context.run(np.seterr, all="ignore")
    return context


def make_generator(*seed: int) -> "np.random.Generator":
    return np.random.Generator(np.random.PCG64(seed))


def translate_error(error: BaseException, operator: str) -> BaseException:
    """The exception that the caller of a failed kernel gets."""
    place = f"in the {NAME} kernel of {operator}"
    if not isinstance(error, Exception):
        return error
    if isinstance(error, RuntimeError | IndexError | MemoryError | Warning):
        error.add_note(f"({place})")
        return error
    # Anything else is chained: `a * b` would report a TypeError as an unsupported operand.
    translated: Exception
    if isinstance(error, np.linalg.LinAlgError):
        translated = torch.linalg.LinAlgError(str(error))
    else:
        translated = RuntimeError(f"{type(error).__name__} {place}: {error}")
    translated.__cause__ = error
    return translated
