"""`torch.<name>.amp`: the spellings of `torch.cuda.amp`, for this device."""

from collections.abc import Callable
from typing import Any

import torch

from ..config import config

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


def autocast(
    enabled: bool = True, dtype: torch.dtype | None = None, cache_enabled: bool | None = None
) -> torch.autocast:
    """A context or decorator. `dtype` defaults to the device's."""
    # Not a subclass, which torch.compile would not recognise.
    return torch.autocast(config.name, dtype, enabled, cache_enabled)


class GradScaler(torch.amp.GradScaler):
    """Takes the arguments of `torch.amp.GradScaler` that follow `device`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(config.name, *args, **kwargs)


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, cast_inputs: torch.dtype | None = None
) -> Any:
    return torch.amp.custom_fwd(fwd, device_type=config.name, cast_inputs=cast_inputs)


def custom_bwd(bwd: Callable[..., Any]) -> Any:
    return torch.amp.custom_bwd(bwd, device_type=config.name)
