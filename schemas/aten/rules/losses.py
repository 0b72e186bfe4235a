"""Losses and distances."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from ._common import empty, require, require_shape, wrap_dim
from ._dimensions import broadcast_shape, require_expands

_Lengths: TypeAlias = Sequence[int] | Tensor

_NO_REDUCTION = 0


def huber(x: Tensor, target: Tensor, reduction: int, delta: float) -> Tensor:
    require(delta > 0, "huber_loss does not support non-positive values for delta.")
    return _reduced(_in_dtype_of(x, target), reduction)


def regression_backward(grad: Tensor, x: Tensor, target: Tensor, *options: float) -> Tensor:
    return _in_dtype_of(x, target, grad)


def binary_cross_entropy(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int
) -> Tensor:
    require_expands(target.squeeze(), x.squeeze().shape)
    if weight is not None:
        require_expands(weight, x.shape)
    return _reduced(x, reduction)


def check_binary_cross_entropy_backward(
    grad: Tensor, x: Tensor, target: Tensor, weight: Tensor | None, reduction: int
) -> None:
    binary_cross_entropy(x, target, weight, reduction)
    require_expands(grad.squeeze(), x.squeeze().shape)


def check_nll_backward(grad: Tensor, x: Tensor, target: Tensor, *options: object) -> None:
    _require_classes(target)


def nll2d(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignore_index: int
) -> tuple[Tensor, Tensor]:
    require(
        x.dim() == 4 and target.shape == (len(x), *x.shape[2:]),
        "Expected input of size (N, C, H, W) and target of size (N, H, W), but got "
        f"{list(x.shape)} and {list(target.shape)}",
    )
    _require_classes(target)
    require(
        weight is None or weight.numel() == x.shape[1],
        "weight tensor should be defined either for all or no classes",
    )
    return _reduced(empty(target.shape, x.dtype), reduction), empty((), x.dtype)


def nll2d_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    loss, total = nll2d(x, target, weight, reduction, ignore_index)
    require_shape("grad_output", grad.squeeze(), loss.squeeze().shape)
    require_shape("total_weight", total_weight.squeeze(), total.shape)
    return x


def multi_margin(
    x: Tensor, target: Tensor, p: float, margin: float, weight: Tensor | None, reduction: int
) -> Tensor:
    count, width = _samples_and_classes(x)
    require(p in (1, 2), "only p == 1 and p == 2 supported")
    require(
        target.dim() <= 1 and target.numel() == count,
        f"inconsistent target size, expected {count} but got {list(target.shape)}",
    )
    if weight is not None:
        require_shape("weight", torch.atleast_1d(weight), [width])
    _require_labels(target)
    return _reduced(empty(target.shape, x.dtype), reduction)


def multi_margin_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    p: float,
    margin: float,
    weight: Tensor | None,
    reduction: int,
) -> Tensor:
    loss = multi_margin(x, target, p, margin, weight, reduction)
    require_expands(grad.squeeze(), loss.shape)
    return x


def multilabel_margin(x: Tensor, target: Tensor, reduction: int) -> tuple[Tensor, Tensor]:
    _samples_and_classes(x)
    require_shape("target", torch.atleast_1d(target), torch.atleast_1d(x).shape)
    _require_labels(target)
    return _reduced(empty(x.shape[:-1], x.dtype), reduction), empty(target.shape, x.dtype)


def multilabel_margin_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, is_target: Tensor
) -> Tensor:
    loss, _ = multilabel_margin(x, target, reduction)
    require_expands(grad.squeeze(), loss.shape)
    require_shape("is_target", is_target, target.shape)
    return x


def check_ctc(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    blank: int,
    zero_infinity: bool,
) -> None:
    require(
        log_probs.dim() == 3 and log_probs.numel(),
        "log_probs tensor must be 3-dimensional and must not be empty",
    )
    _, batch, classes = log_probs.shape
    require(0 <= blank < classes, "blank must be in label range")
    require(
        targets.dtype in (torch.int32, torch.int64),
        f"Expected targets of dtype int32 or int64, but got {targets.dtype}",
    )
    require(
        targets.dim() == 1 or (targets.dim() == 2 and len(targets) == batch),
        f"Expected targets to be a vector or to have {batch} rows, but got {list(targets.shape)}",
    )
    for name, lengths in (("input_lengths", input_lengths), ("target_lengths", target_lengths)):
        if not isinstance(lengths, Tensor):
            lengths = empty([len(lengths)], torch.int64)
        is_integral = lengths.dtype != torch.bool and torch.can_cast(lengths.dtype, torch.int64)
        require(is_integral, f"{name} must be integral")
        require(lengths.numel() == batch, f"{name} must be of size batch_size")


def ctc_backward(
    grad: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: _Lengths,
    target_lengths: _Lengths,
    losses: Tensor,
    log_alpha: Tensor,
    blank: int,
    zero_infinity: bool,
) -> Tensor:
    check_ctc(log_probs, targets, input_lengths, target_lengths, blank, zero_infinity)
    require_shape("grad", grad, log_probs.shape[1:2])
    return log_probs


def check_cdist_backward(grad: Tensor, x1: Tensor, x2: Tensor, p: float, distances: Tensor) -> None:
    require(x1.size(-1) == x2.size(-1), "X1 and X2 must have the same number of columns")
    shape = (*broadcast_shape(x1.shape[:-2], x2.shape[:-2]), x1.size(-2), x2.size(-2))
    require_shape("grad", grad, shape)
    require_shape("cdist", distances, shape)


def check_pdist(x: Tensor, p: float) -> None:
    wrap_dim(1, x.dim())
    require(x.dim() == 2, f"pdist only supports 2D tensors, got: {x.dim()}D")


def check_pdist_backward(grad: Tensor, x: Tensor, p: float, distances: Tensor) -> None:
    check_pdist(x, p)
    require_shape("grad", grad, [math.comb(len(x), 2)])
    require_shape("pdist", distances, grad.shape)


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    return losses if reduction == _NO_REDUCTION else empty((), losses.dtype)


def _in_dtype_of(x: Tensor, *others: Tensor) -> Tensor:
    """The result of a pointwise operation that does not promote `x`."""
    shape = list(x.shape)
    for other in others:
        shape = broadcast_shape(shape, other.shape)
        require(
            torch.can_cast(other.dtype, x.dtype),
            f"result type {other.dtype} can't be cast to the desired output type {x.dtype}",
        )
    return empty(shape, x.dtype)


def _require_classes(target: Tensor) -> None:
    require(
        target.dtype in (torch.int64, torch.uint8),
        f"Expected target of dtype int64 or uint8, but got {target.dtype}",
    )


def _require_labels(target: Tensor) -> None:
    require(target.dtype == torch.int64, f"Expected target of dtype int64, but got {target.dtype}")


def _samples_and_classes(x: Tensor) -> tuple[int, int]:
    require(
        x.dim() <= 2 and x.shape[-1:] != (0,),
        "Expected non-empty vector or matrix with optional 0-dim batch size, "
        f"but got: {list(x.shape)}",
    )
    count, width = (1, 1, *x.shape)[-2:]
    return count, width
