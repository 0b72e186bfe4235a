"""Activation functions and their gradients."""

import torch
from torch import Tensor

from ._common import require, wrap_dim
from ._dimensions import require_expands
from ._numbers import Scalar, require_fit


def check_threshold(x: Tensor, limit: Scalar, value: Scalar) -> None:
    # A half type is compared with the limit in float32.
    is_half = x.dtype in (torch.float16, torch.bfloat16)
    require_fit(torch.float32 if is_half else x.dtype, limit)
    require_fit(x.dtype, value)


def check_rrelu(
    x: Tensor, noise: Tensor, lower: Scalar, upper: Scalar, training: bool, generator: None
) -> None:
    require(
        noise.shape == x.shape,
        "noise tensor shape must match self tensor shape. "
        f"Got self.shape = {list(x.shape)} noise.shape = {list(noise.shape)}",
    )
    require(
        not (training and lower > upper),
        f"Lower bound should be less than or equal to the upper bound, got {lower} > {upper}",
    )


def check_gelu(x: Tensor, approximate: str) -> None:
    require(approximate in ("none", "tanh"), "approximate argument must be either none or tanh.")


def check_gelu_backward(grad: Tensor, x: Tensor, approximate: str) -> None:
    check_gelu(x, approximate)


def check_mish_backward(grad: Tensor, x: Tensor) -> None:
    require(
        torch.can_cast(grad.dtype, x.dtype),
        f"result type {grad.dtype} can't be cast to the desired output type {x.dtype}",
    )


def check_glu_backward(grad: Tensor, x: Tensor, dim: int) -> None:
    _check_halves(x, dim, grad)


def check_glu_jvp(result: Tensor, x: Tensor, dx: Tensor, dim: int) -> None:
    _check_halves(x, dim, result)


def check_glu_backward_jvp(
    grad_x: Tensor, grad: Tensor, x: Tensor, dgrad: Tensor, dx: Tensor, dim: int
) -> None:
    _check_halves(x, dim, grad, dgrad)


def _check_halves(x: Tensor, dim: int, *halves: Tensor) -> None:
    require(x.dim() > 0, "glu does not support 0-dimensional tensors")
    dim, shape = wrap_dim(dim, x.dim()), list(x.shape)
    require(
        shape[dim] % 2 == 0,
        f"Halving dimension must be even, but dimension {dim} is size {shape[dim]}",
    )
    shape[dim] //= 2
    for half in halves:
        require_expands(half, shape)


def check_hardtanh(x: Tensor, low: Scalar, high: Scalar) -> None:
    require(
        x.dtype != torch.uint8 or min(low.real, high.real) > -1,
        "cannot do hardtanh on an unsigned type with negative limits",
    )
