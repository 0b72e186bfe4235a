"""A tensor as the driver sees it."""

import math
from typing import Any, NamedTuple

import torch


class DeviceTensor(NamedTuple):
    """Where a tensor's values lie in device memory. It does not keep that memory alive."""

    handle: Any
    """What the driver's `allocate` returned, as an integer for a C driver. None if empty."""
    offset: int
    """The offset of the first element, in bytes."""
    dtype: torch.dtype
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements. They do not apply to a packed tensor."""
    layout: str | None
    """The name of the layout in which it is packed, or None if it is dense."""

    @property
    def numel(self) -> int:
        return math.prod(self.sizes)
