"""Elementwise losses: squared error, smooth L1, Huber and binary cross entropy."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...launching import RUN, Fault, Kernel
from ._geometry import ceil_div
from ._tiles import tiles
from ._working import Results, packed

NONE, MEAN, SUM = range(3)

_IMPROBABLE = Fault(RuntimeError, "all elements of input and target should be between 0 and 1")


class _Loss(NamedTuple):
    forward: Kernel
    backward: Kernel


_SQUARED = _Loss(Kernel("regression.squared"), Kernel("regression.squared_backward"))
_SMOOTH = _Loss(Kernel("regression.smooth"), Kernel("regression.smooth_backward"))
_ENTROPY = _Loss(Kernel("regression.cross_entropy"), Kernel("regression.cross_entropy_backward"))


def mse(x: Tensor, target: Tensor, reduction: int, *, out: Tensor) -> None:
    _forward(_SQUARED, out, x, target, reduction)


def mse_backward(grad: Tensor, x: Tensor, target: Tensor, reduction: int, *, out: Tensor) -> None:
    _backward(_SQUARED, out, grad, x, target, reduction)


def smooth_l1(x: Tensor, target: Tensor, reduction: int, beta: float, *, out: Tensor) -> None:
    _forward(_SMOOTH, out, x, target, reduction, None, beta, beta)


def smooth_l1_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, beta: float, *, out: Tensor
) -> None:
    _backward(_SMOOTH, out, grad, x, target, reduction, None, beta, beta)


def huber(x: Tensor, target: Tensor, reduction: int, delta: float, *, out: Tensor) -> None:
    _forward(_SMOOTH, out, x, target, reduction, None, delta)


def huber_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, delta: float, *, out: Tensor
) -> None:
    _backward(_SMOOTH, out, grad, x, target, reduction, None, delta)


def binary_cross_entropy(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, *, out: Tensor
) -> None:
    _forward(_ENTROPY, out, x, _aligned(target, x), reduction, weight)


def binary_cross_entropy_backward(
    grad: Tensor, x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, *, out: Tensor
) -> None:
    _backward(_ENTROPY, out, _aligned(grad, x), x, _aligned(target, x), reduction, weight)


def _forward(
    loss: _Loss,
    out: Tensor,
    x: Tensor,
    target: Tensor,
    reduction: int,
    weight: Tensor | None = None,
    bend: float = 0.0,
    divisor: float = 1.0,
) -> None:
    if x.shape != target.shape:
        x, target = torch.broadcast_tensors(x, target)
    dtype, length = x.dtype, x.numel()
    operands = [_spread(each, x.shape, dtype) for each in (x, target, weight)]
    with Results() as results:
        count = length if reduction == MEAN else 1
        arguments = (results.written(out, dtype), *operands, bend, divisor, count, _IMPROBABLE)
        tiles(1, length).launch(loss.forward, x, arguments, 2, REDUCED=reduction != NONE)


def _backward(
    loss: _Loss,
    out: Tensor,
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    reduction: int,
    weight: Tensor | None = None,
    bend: float = 0.0,
    divisor: float = 1.0,
) -> None:
    dtype = torch.promote_types(torch.promote_types(x.dtype, target.dtype), grad.dtype)
    length, is_single = out.numel(), grad.numel() == 1
    operands = [_spread(each, out.shape, dtype) for each in (x, target, weight)]
    upstream = _spread(grad, grad.shape if is_single else out.shape, dtype)
    count = x.numel() if reduction == MEAN else 1
    with Results() as results:
        arguments = (results.written(out, dtype), upstream, *operands, bend, divisor, count, length)
        loss.backward(ceil_div(length, RUN), *arguments, REDUCED=is_single)


def _spread(tensor: Tensor | None, shape: torch.Size, dtype: torch.dtype) -> Tensor | None:
    return packed(
        tensor if tensor is None or tensor.shape == shape else tensor.expand(shape), dtype
    )


def _aligned(values: Tensor, x: Tensor) -> Tensor:
    """Shape `values` to broadcast against `x`, as they would if both were squeezed."""
    if values.dim() == 0 or values.shape == x.shape:
        return values
    return values.squeeze().expand(x.squeeze().shape).reshape(x.shape)
