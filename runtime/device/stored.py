"""How a tensor is held on the device: its handle, and its packed copy."""

import torch
from torch import Tensor

from .. import compat
from ..bridge import native
from ..config import config
from ..descriptions import DeviceTensor


def describe(tensor: Tensor, /, *, writable: bool = False) -> DeviceTensor:
    """Return the driver's handle, offset, dtype, sizes, strides and layout.

    Pass `writable=True` before you write through the handle, so that packed copies are dropped.
    """
    return native.describe(_checked(tensor), writable)


def keep_packed(tensor: Tensor, /) -> None:
    """Free the tensor's dense memory whenever a packed copy of the whole tensor has been made."""
    native.keep_packed(_checked(tensor))


def _checked(tensor: Tensor) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"Expected a tensor, but got {type(tensor).__name__}")
    if compat.is_fake(tensor):
        # On NotImplementedError, torch.compile breaks the graph and passes the real tensor.
        raise NotImplementedError("A tensor that is being traced has no memory.")
    if tensor.device.type != config.name:
        raise ValueError(
            f"Expected a tensor on {config.name}, but it is on {tensor.device}. Move it with "
            f".to('{config.name}') first."
        )
    has_rules = type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__
    if has_rules or tensor.layout is not torch.strided or compat.is_functorch_wrapped(tensor):
        raise ValueError("This tensor has no memory of its own. Pass the plain one inside it.")
    return tensor
