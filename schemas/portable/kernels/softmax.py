"""Softmax and its relatives."""

import math

import torch
from torch import Tensor

from ...launching import Kernel
from ._tiles import tiles_along
from ._working import Results, packed

_FORWARD = Kernel("softmax.forward")
_BACKWARD = Kernel("softmax.backward")

_PADDING_MASK = 1


def softmax(x: Tensor, dim: int, half_to_float: bool, *, out: Tensor) -> None:
    _forward(x, dim, out)


def log_softmax(x: Tensor, dim: int, half_to_float: bool, *, out: Tensor) -> None:
    _forward(x, dim, out, is_log=True)


def safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None, *, out: Tensor) -> None:
    """Softmax that gives zeros, not NaN, for a row that is all -inf."""
    _forward(x, dim, out, is_safe=True)


def masked_softmax(
    x: Tensor, mask: Tensor, dim: int | None, mask_type: int | None, *, out: Tensor
) -> None:
    _forward(hide(x, mask, mask_type), -1 if dim is None else dim, out)


def hide(scores: Tensor, mask: Tensor, mask_type: int | None) -> Tensor:
    """`scores`, with -inf where `mask` is true."""
    if mask.dim() != scores.dim() and mask_type == _PADDING_MASK:
        mask = mask[:, None, None]
    return scores.masked_fill(mask, -math.inf)


def softmax_backward(
    grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype, *, out: Tensor
) -> None:
    _backward(grad, output, dim, out)


def log_softmax_backward(
    grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype, *, out: Tensor
) -> None:
    _backward(grad, output, dim, out, is_log=True)


def masked_softmax_backward(
    grad: Tensor, output: Tensor, mask: Tensor, dim: int | None, *, out: Tensor
) -> None:
    grad, output = grad.masked_fill(mask, 0), output.masked_fill(mask, 0)
    _backward(grad, output, -1 if dim is None else dim, out)


def _forward(x: Tensor, dim: int, out: Tensor, is_log: bool = False, is_safe: bool = False) -> None:
    arguments = (out, packed(x, out.dtype), is_safe)
    tiles_along(out.shape, dim).launch(_FORWARD, out, arguments, 2, _merge_totals, LOG=is_log)


def _merge_totals(partials: Tensor) -> Tensor:
    peaks, totals = partials.unbind(2)
    peak = peaks.amax(1, keepdim=True)
    return torch.cat([peak, (totals * (peaks - peak).exp()).sum(1, keepdim=True)], 1)


def _backward(grad: Tensor, output: Tensor, dim: int, out: Tensor, is_log: bool = False) -> None:
    dtype = grad.dtype
    with Results() as results:
        arguments = (results.written(out, dtype), packed(grad, dtype), packed(output, dtype))
        tiles_along(out.shape, dim).launch(_BACKWARD, grad, arguments, LOG=is_log)
