"""Finding a device kernel in the driver's library."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ..toolchain.driver import Driver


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
    source: Driver,
    name: str,
    dtypes: Sequence[Sequence[str]],
    *,
    contiguous: bool,
    inplace_safe: bool,
) -> LinkedKernel:
    driver, invokers = _load(source.library), _load(source.invokers)
    try:
        function = driver[name]
    except AttributeError:
        raise ImportError(
            f"The driver does not export the device kernel {name}. Define it exactly as "
            f"{source.headers / 'device_kernels.h'} declares it, in a file that "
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
def _load(library: str) -> ctypes.CDLL:
    return ctypes.CDLL(library)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
