"""Checking that a layout's `unpack` restores the values that its `pack` was given."""

import torch

from ..bridge import native
from ..dtypes import name_of
from ..ops.signature import tensors_in
from ..ops.ways import DeviceKernel, Way
from .call import Call, bytes_of


def fault_in_layouts(call: Call, way: Way | None) -> str | None:
    """A faulty `pack` shows in the kernel's result. A faulty `unpack` might go unnoticed."""
    if not isinstance(way, DeviceKernel):
        return None
    for name, layout in way.layouts.items():
        for tensor in tensors_in([call.live[name]]):
            is_taken = name_of(tensor.dtype) in way.arguments[name]
            if tensor.is_cpu or not tensor.numel() or not is_taken:
                continue
            restored = native.through_layout(tensor, layout).cpu()
            if not torch.equal(bytes_of(restored), bytes_of(tensor.cpu())):
                return f"the layout '{layout}' changes '{name}' when it packs and unpacks it"
    return None
