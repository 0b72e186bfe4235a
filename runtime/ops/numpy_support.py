"""What the bridge needs from Python in order to call NumPy kernels."""

import contextvars
import functools
import signal
import threading
import traceback
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import torch

from ..config import config
from ..dtypes import DTYPES

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def _dtypes_from(library: ModuleType) -> dict[torch.dtype, np.dtype[Any]]:
    names = (each.name for each in DTYPES if each.library == library.__name__)
    return {getattr(torch, name): np.dtype(getattr(library, name)) for name in names}


COMMON_DTYPES = _dtypes_from(np)

# How many elements a built-in pointwise kernel gets at one time. A few float32 arrays of this
# length fit the processor's cache, and the cost of a call is still small beside the work.
BLOCK_ELEMENTS = 1 << 18

# Allocate and free a large array once. glibc keeps freed memory only up to twice the largest block
# that the process has freed so far, so without this every temporary array would get fresh pages.
np.empty(16 << 20, np.uint8)

_this_thread = threading.local()


def rare_dtypes() -> dict[torch.dtype, np.dtype[Any]]:
    # Imported on first use, since it takes half as long as torch itself.
    import ml_dtypes

    return _dtypes_from(ml_dtypes)


def kernel_context() -> contextvars.Context:
    """The context in which kernels run. As in PyTorch, overflow gives no warning."""
    context = contextvars.Context()
    context.run(np.seterr, all="ignore")
    return context


def make_generator(high: int, low: int) -> "np.random.Generator":
    """This thread's generator, moved to a state that 128 random bits choose."""
    # Making a new one would cost ten times a small kernel.
    if not hasattr(_this_thread, "generator"):
        _this_thread.generator = np.random.Generator(np.random.PCG64(0))
        _this_thread.state = _this_thread.generator.bit_generator.state
    _this_thread.state["state"]["state"] = high << 64 | low
    _this_thread.generator.bit_generator.state = _this_thread.state
    return _this_thread.generator


def translate_error(error: BaseException, operator: str) -> BaseException:
    """The exception that the caller of a failed kernel gets."""
    place = f"in the {config.name} kernel of {operator}"
    if not isinstance(error, Exception) or _is_from_signal_handler(error):
        return error
    if isinstance(error, RuntimeError | IndexError | MemoryError | Warning):
        error.add_note(f"({place})")
        return error
    # Any other exception is wrapped, since `a * b` would report a TypeError as a bad operand.
    translated: Exception
    if isinstance(error, np.linalg.LinAlgError):
        translated = torch.linalg.LinAlgError(str(error))
    else:
        translated = RuntimeError(f"{type(error).__name__} {place}: {error}")
    translated.__cause__ = error
    return translated


def _is_from_signal_handler(error: BaseException) -> bool:
    """Whether a signal handler raised the error, while it had interrupted the kernel."""
    handlers = {_code_of(signal.getsignal(number)) for number in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def _code_of(handler: Any) -> object:
    if isinstance(handler, functools.partial):
        return _code_of(handler.func)
    return getattr(handler, "__code__", None) or getattr(type(handler).__call__, "__code__", None)
