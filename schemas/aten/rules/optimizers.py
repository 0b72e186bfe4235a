"""The loss scaling of mixed-precision training."""

import torch
from torch import Tensor

from ._common import require


def check_unscale(grads: list[Tensor], found_inf: Tensor, inv_scale: Tensor) -> None:
    _check_single(torch.float32, found_inf=found_inf, inv_scale=inv_scale)


def check_update_scale(scale: Tensor, streak: Tensor, found_inf: Tensor, *_: object) -> None:
    _check_single(torch.float32, current_scale=scale, found_inf=found_inf)
    _check_single(torch.int32, growth_tracker=streak)


def _check_single(dtype: torch.dtype, **tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        is_single = tensor.numel() == 1 and tensor.dtype == dtype
        require(is_single, f"{name} must be a 1-element {dtype} tensor.")
