"""Finding a device kernel in the driver's library."""

import ctypes
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from .build import driver_library, invoker_library


class LinkedKernel(NamedTuple):
    """A device kernel, as the bridge reads it."""

    name: str
    function: int
    invoker: int
    dtypes: list[list[torch.dtype]]
    """For each argument, and then for each result."""
    contiguous: bool
    inplace_safe: bool


def link_kernel(
    name: str, dtypes: Sequence[Sequence[str]], *, contiguous: bool, inplace_safe: bool
) -> LinkedKernel:
    driver, invokers = _libraries()
    try:
        function = driver[name]
    except AttributeError:
        raise ImportError(
            f"The driver does not export the device kernel {name}. Define it exactly as "
            f"{Path(__file__).with_name('device_kernels.h')} declares it, in a file that "
            "includes that header."
        ) from None
    return LinkedKernel(
        name,
        _address(function),
        _address(invokers[f"bg_invoke_{name}"]),
        [[getattr(torch, dtype) for dtype in accepted] for accepted in dtypes],
        contiguous,
        inplace_safe,
    )


@functools.cache
def _libraries() -> tuple[ctypes.CDLL, ctypes.CDLL]:
    return ctypes.CDLL(driver_library()), ctypes.CDLL(invoker_library())


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
