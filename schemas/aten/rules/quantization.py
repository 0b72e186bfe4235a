"""Fake quantization. `low` and `high` are PyTorch's `quant_min` and `quant_max`."""

import math

import torch
from torch import Tensor

from ._common import require
from ._dimensions import require_expands


def check_per_tensor(x: Tensor, scale: float, zero_point: int, low: int, high: int) -> None:
    _check_levels(low, high)
    require(low <= zero_point <= high, "`zero_point` must be between `quant_min` and `quant_max`.")


def check_per_tensor_if_enabled(
    x: Tensor, scale: Tensor, zero_point: Tensor, enabled: Tensor, low: int, high: int
) -> None:
    _check_levels(low, high)
    require(
        scale.numel() == zero_point.numel() == enabled.numel() == 1,
        "scale, zero_point and fake_quant_enabled must have one element each",
    )


def check_per_channel(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int, low: int, high: int
) -> None:
    require(
        zero_point.dtype in (torch.int32, torch.float32, torch.float16),
        f"Zero-point must be Int32, Float or Half, found {zero_point.dtype}",
    )
    check_learnable_per_channel(x, scale, zero_point, axis, low, high)


def check_learnable_per_tensor(
    x: Tensor, scale: Tensor, zero_point: Tensor, low: int, high: int, *_: object
) -> None:
    _check_first_elements(scale, zero_point)
    _check_levels(low, high)


def check_learnable_per_channel(
    x: Tensor, scale: Tensor, zero_point: Tensor, axis: int, low: int, high: int, *_: object
) -> None:
    require(
        scale.dtype in (torch.float32, torch.bfloat16),
        f"Scale must be Float or BFloat16, found {scale.dtype}",
    )
    _check_channels(x, scale, zero_point, axis)
    _check_levels(low, high)


def check_per_tensor_backward(
    grad: Tensor, x: Tensor, scale: Tensor, zero_point: Tensor, low: int, high: int, *_: object
) -> None:
    _check_first_elements(scale, zero_point)
    _check_gradient(grad, x, low, high)


def check_per_channel_backward(
    grad: Tensor,
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int,
    low: int,
    high: int,
    grad_factor: float,
) -> None:
    _check_gradient(grad, x, low, high)
    _check_channels(x, scale, zero_point, axis)


def size_observer_state(
    x: Tensor,
    observer_on: Tensor,
    fake_quant_on: Tensor,
    running_min: Tensor,
    running_max: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    averaging: float,
    low: int,
    high: int,
    axis: int,
    per_channel: bool,
    symmetric: bool,
) -> None:
    """Resize a per-channel observer's state, which is empty until its first call."""
    if per_channel and not running_min.numel() and 0 <= axis < x.dim():
        starts = (running_min, math.inf), (running_max, -math.inf), (scale, 1), (zero_point, 0)
        for state, start in starts:
            state.resize_(x.shape[axis]).fill_(start)


def check_observer(
    x: Tensor,
    observer_on: Tensor,
    fake_quant_on: Tensor,
    running_min: Tensor,
    running_max: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    averaging: float,
    low: int,
    high: int,
    axis: int,
    per_channel: bool,
    symmetric: bool,
) -> None:
    require(
        axis < x.dim() and (axis >= 0 or not per_channel),
        "ch_axis must be < self.dim(), and not negative with per_row_fake_quant",
    )
    require(
        observer_on.numel() == fake_quant_on.numel() == 1,
        "observer_on and fake_quant_on must have one element each",
    )
    count = x.shape[axis] if per_channel else 1
    floats = {"running_min": running_min, "running_max": running_max, "scale": scale}
    for name, state in (*floats.items(), ("zero_point", zero_point)):
        require(state.numel() == count, f"{name} must have {count} elements, not {state.numel()}")
    for name, state in floats.items():
        require(state.is_floating_point(), f"{name} must be floating-point, not {state.dtype}")
    require(low < high, "`quant_min` should be less than `quant_max`.")


def _check_gradient(grad: Tensor, x: Tensor, low: int, high: int) -> None:
    require(grad.numel() == x.numel(), "`X` and `dY` are not the same size")
    require_expands(grad, x.shape)
    require(
        low <= 0 <= high, "the quantization range from `quant_min` to `quant_max` must include 0"
    )


def _check_first_elements(scale: Tensor, zero_point: Tensor) -> None:
    for name, tensor in (("scale", scale), ("zero_point", zero_point)):
        require(tensor.numel(), f"index 0 is out of range for {name}, which is empty", IndexError)


def _check_levels(low: int, high: int) -> None:
    require(low <= high, "`quant_min` should be less than or equal to `quant_max`.")


def _check_channels(x: Tensor, scale: Tensor, zero_point: Tensor, axis: int) -> None:
    require(0 <= axis < x.dim(), "`axis` must be between 0 and number of dimensions of input")
    require(
        scale.shape == zero_point.shape == (x.shape[axis],),
        f"scale and zero-point must be 1-D tensors of length {x.shape[axis]}, "
        f"but have shapes {list(scale.shape)} and {list(zero_point.shape)}",
    )
