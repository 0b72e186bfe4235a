"""Classification losses, whose targets are class indices."""

import math

import torch
from torch import Tensor

from ...launching import Fault, Kernel
from ._tiles import tiles, tiles_along
from ._working import packed
from .regression import MEAN, NONE

_NLL = Kernel("classification.nll")
_NLL_BACKWARD = Kernel("classification.nll_backward")
_MARGIN = Kernel("classification.margin")
_COUNT_LABELS = Kernel("classification.count_labels")
_LABEL_MARGINS = Kernel("classification.label_margins")

_BAD_TARGET = Fault(IndexError, "Target {0} is out of bounds for {1} classes.")
_BAD_CLASS = Fault(RuntimeError, "target out of range: {0} is not one of the {1} classes")
_BAD_LABEL = Fault(
    RuntimeError,
    "argument #2 'target' is out of range: {0} is neither -1 nor one of the {1} classes",
)


def nll(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    *,
    out: tuple[Tensor, Tensor],
) -> None:
    """Classes lie along dimension 1, or the only dimension."""
    batch, classes, *plane = x.shape if x.dim() > 1 else (1, *x.shape)
    area, (loss, total_weight) = math.prod(plane), out
    written = (loss, None) if reduction == NONE and x.dim() > 1 else (None, loss)
    read = (x, packed(target, torch.int64), weight, classes, area, ignore_index, reduction == MEAN)
    tiles(1, batch * area).launch(_NLL, x, (*written, total_weight, *read, _BAD_TARGET), 3)


def nll_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
    *,
    out: Tensor,
) -> None:
    tiling = tiles_along(out.shape, min(out.dim() - 1, 1))
    divisor = packed(total_weight, out.dtype) if reduction == MEAN else None
    read = (grad, reduction == NONE, packed(target, torch.int64), weight, divisor, ignore_index)
    _NLL_BACKWARD(tiling.items, out, *read, _BAD_TARGET, *tiling.sizes)


def multi_margin(
    x: Tensor,
    target: Tensor,
    p: float,
    margin: float,
    weight: Tensor | None,
    reduction: int,
    *,
    out: Tensor,
) -> None:
    losses = x.new_empty(target.shape)
    arguments = (losses, x, target, weight, margin, p == 2, _BAD_CLASS)
    tiles_along(x.shape, -1).launch(_MARGIN, x, arguments, GRADIENT=False)
    _reduce(losses, x, reduction, out)


def multi_margin_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    p: float,
    margin: float,
    weight: Tensor | None,
    reduction: int,
    *,
    out: Tensor,
) -> None:
    arguments = (out, x, target, weight, margin, p == 2, _BAD_CLASS)
    tiles_along(x.shape, -1).launch(_MARGIN, x, arguments, GRADIENT=True)
    _weigh(out, grad, reduction)


def multilabel_margin(
    x: Tensor, target: Tensor, reduction: int, *, out: tuple[Tensor, Tensor]
) -> None:
    losses, counts = torch.empty_like(x), out[1]
    _label_margins(losses, counts, x, target, is_gradient=False)
    counts.clamp_(max=1)
    _reduce(losses.sum(-1), x, reduction, out[0])


def multilabel_margin_backward(
    grad: Tensor, x: Tensor, target: Tensor, reduction: int, is_target: Tensor, *, out: Tensor
) -> None:
    _label_margins(out, torch.empty_like(x), x, target, is_gradient=True)
    _weigh(out, grad, reduction)


def _label_margins(
    out: Tensor, counts: Tensor, x: Tensor, target: Tensor, is_gradient: bool
) -> None:
    _COUNT_LABELS(x.numel(), counts, target, _classes(x), _BAD_LABEL)
    _LABEL_MARGINS(x.numel(), out, x, target, counts, _classes(x), GRADIENT=is_gradient)


def _classes(x: Tensor) -> int:
    return x.shape[-1] if x.dim() else 1


def _divisor(x: Tensor, reduction: int) -> int:
    """A margin loss always averages over the classes, and with MEAN also over the samples."""
    return x.numel() if reduction == MEAN else _classes(x)


def _reduce(losses: Tensor, x: Tensor, reduction: int, out: Tensor) -> None:
    torch.div(losses if reduction == NONE else losses.sum(), _divisor(x, reduction), out=out)


def _weigh(slopes: Tensor, grad: Tensor, reduction: int) -> None:
    slopes.view(-1, _classes(slopes)).mul_(grad.reshape(-1, 1) / _divisor(slopes, reduction))
