"""Fused optimizer steps, and the loss scaling of mixed-precision training.

Step counts, learning rates and gradient scales are read on the device, so the host never waits.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...launching import RUN, Kernel, real_dtype
from ._geometry import ceil_div

_ADAM = Kernel("optimizers.adam")
_SGD = Kernel("optimizers.sgd")
_ADAGRAD = Kernel("optimizers.adagrad")
_UNSCALE = Kernel("optimizers.unscale")
_UPDATE_SCALE = Kernel("optimizers.update_scale")


def _adam(
    decoupled: bool,
    params: list[Tensor],
    grads: list[Tensor],
    averages: list[Tensor],
    squares: list[Tensor],
    max_squares: list[Tensor],
    steps: list[Tensor],
    lr: Tensor | float,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Tensor | None,
    found_inf: Tensor | None,
) -> object:
    lists = [params, grads, averages, squares, *([max_squares] if amsgrad else [])]
    singles = [*steps, lr, grad_scale, found_inf]
    if not _are_valid(lists, singles) or len(steps) < len(params) or min(beta1, beta2) < 0:
        return NotImplemented
    descent = _Descent(lr, 0 if decoupled else weight_decay, maximize, grad_scale, found_inf)
    # These are computed on the host in double precision: in float32, 1 - 0.999 has four good
    # digits.
    logs = [math.log(beta) if beta else -math.inf for beta in (beta1, beta2)]
    numbers = 1 - beta1, 1 - beta2, beta2, *logs, eps, weight_decay if decoupled else 0
    for i, (param, grad) in enumerate(zip(params, grads, strict=True)):
        state = averages[i], squares[i], max_squares[i] if amsgrad else None, steps[i].float()
        _ADAM(*descent.of(param, grad), *state, *numbers, AMSGRAD=amsgrad)
    return None


adam = functools.partial(_adam, False)
adamw = functools.partial(_adam, True)


def sgd(
    params: list[Tensor],
    grads: list[Tensor],
    velocities: list[Tensor],
    weight_decay: float,
    momentum: float,
    lr: Tensor | float,
    dampening: float,
    nesterov: bool,
    maximize: bool,
    is_first_step: bool,
    grad_scale: Tensor | None,
    found_inf: Tensor | None,
) -> object:
    lists = [params, grads, *([velocities] if momentum else [])]
    if not _are_valid(lists, [lr, grad_scale, found_inf]):
        return NotImplemented
    descent = _Descent(lr, weight_decay, maximize, grad_scale, found_inf)
    numbers = momentum, 1 - dampening, nesterov, is_first_step
    for i, (param, grad) in enumerate(zip(params, grads, strict=True)):
        velocity = velocities[i] if momentum else None
        _SGD(*descent.of(param, grad), velocity, *numbers, MOMENTUM=bool(momentum))
    return None


def adagrad(
    params: list[Tensor],
    grads: list[Tensor],
    sums: list[Tensor],
    steps: list[Tensor],
    lr: Tensor | float,
    lr_decay: float,
    weight_decay: float,
    eps: float,
    maximize: bool,
    grad_scale: Tensor | None,
    found_inf: Tensor | None,
) -> object:
    singles = [*steps, lr, grad_scale, found_inf]
    if not _are_valid([params, grads, sums], singles) or len(steps) < len(params):
        return NotImplemented
    descent = _Descent(lr, weight_decay, maximize, grad_scale, found_inf)
    for param, grad, total, step in zip(params, grads, sums, steps, strict=False):
        _ADAGRAD(*descent.of(param, grad), total, step.float(), lr_decay, eps)
    return None


def check_and_unscale(grads: list[Tensor], found_inf: Tensor, inv_scale: Tensor) -> object:
    if not all(grad.is_floating_point() for grad in grads):
        return NotImplemented
    starts = [0, *itertools.accumulate(ceil_div(grad.numel(), RUN) for grad in grads)]
    flags = found_inf.new_empty(starts[-1], dtype=torch.bool)
    for grad, (start, end) in zip(grads, itertools.pairwise(starts), strict=True):
        _UNSCALE(end - start, grad, grad.numel(), inv_scale, flags, start)
    found_inf.masked_fill_(flags.any(), 1)
    return None


def update_scale(
    scale: Tensor, streak: Tensor, found_inf: Tensor, growth: float, backoff: float, interval: int
) -> None:
    _UPDATE_SCALE(1, scale, streak, found_inf, growth, backoff, interval)


def _are_valid(lists: list[list[Tensor]], singles: list[Tensor | float | None]) -> bool:
    """Whether `lists` are floating and agree in shapes and dtypes, and `singles` are scalars."""
    kinds, *others = ([(each.shape, each.dtype) for each in tensors] for tensors in lists)
    return (
        all(dtype.is_floating_point for _, dtype in kinds)
        and all(other == kinds for other in others)
        and all(each.numel() == 1 for each in singles if isinstance(each, Tensor))
    )


class _Descent(NamedTuple):
    """The leading arguments that all optimizer kernels share."""

    lr: Tensor | float
    weight_decay: float
    maximize: bool
    grad_scale: Tensor | None
    found_inf: Tensor | None

    def of(self, param: Tensor, grad: Tensor) -> tuple[Any, ...]:
        lr, count = self.lr, param.numel()
        rate = (lr.to(real_dtype(param.dtype)), 0) if isinstance(lr, Tensor) else (None, lr)
        scaling = (each if each is None else each.float() for each in self[-2:])
        sign = -1 if self.maximize else 1
        return ceil_div(count, RUN), param, grad, count, *rate, self.weight_decay, sign, *scaling
