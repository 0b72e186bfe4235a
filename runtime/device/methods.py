"""Methods on PyTorch's classes."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch

from ..config import config


def add_device_methods() -> None:
    """Add `<name>()` to tensors, modules, storages and packed sequences, and `is_<name>`."""
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)


def swap_bytes_on_the_host() -> None:
    """PyTorch's `byteswap` reads through a storage's address on any device, and has no hook."""
    swap_in_place = torch.UntypedStorage.byteswap

    @functools.wraps(swap_in_place)
    def byteswap(self: torch.UntypedStorage, dtype: torch.dtype) -> None:
        host = self.cpu() if self.device.type == config.name else self
        swap_in_place(host, dtype)
        if host is not self:
            self.copy_(host)

    torch.UntypedStorage.byteswap = byteswap  # type: ignore[method-assign, assignment]


def add_tensor_method(name: str, op: Callable[..., Any]) -> None:
    """Make `tensor.<name>(...)` call `op(tensor, ...)`."""
    # Generation refuses PyTorch's names, but a later release or another library may take one.
    if hasattr(torch.Tensor, name):
        warnings.warn(
            f"torch.Tensor.{name} already exists and is left as it is. Call torch.ops.{op} "
            "instead, or choose another `method` name in the schema.",
            stacklevel=2,
        )
        return

    def method(self: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        return op(self, *args, **kwargs)

    method.__name__ = name
    method.__qualname__ = f"Tensor.{name}"
    method.__doc__ = f"Call torch.ops.{op} with this tensor as its first argument."
    setattr(torch.Tensor, name, method)
