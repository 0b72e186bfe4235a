"""Fused optimizer steps, and the loss scaling of mixed-precision training."""

import functools
import math
from collections.abc import Iterator
from types import EllipsisType

import numpy as np

from ._blocks import block_slices
from ._types import Array
from .arithmetic import addcdiv, addcmul, lerp_scalar, sub


def _adam(
    decoupled: bool,
    params: list[Array],
    grads: list[Array],
    averages: list[Array],
    squares: list[Array],
    max_squares: list[Array],
    steps: list[Array],
    lr: Array | float,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Array | None,
    found_inf: Array | None,
) -> None:
    _check_state(params, grads, averages, squares, *([max_squares] if amsgrad else []))
    lr = _number(lr)
    for i, rows, param, grad in _descents(params, grads, maximize, grad_scale, found_inf):
        if weight_decay and decoupled:
            param *= 1 - lr * weight_decay
        elif weight_decay:
            grad = grad + weight_decay * param
        step, average, square = _number(steps[i]), averages[i][rows], squares[i][rows]
        lerp_scalar(average, grad, 1 - beta1, out=average)
        square *= beta2
        addcmul(square, grad, grad, 1 - beta2, out=square)
        if amsgrad:
            square = np.maximum(max_squares[i][rows], square, out=max_squares[i][rows])
        spread = np.sqrt(square)
        spread /= math.sqrt(1 - beta2**step)
        spread += eps
        addcdiv(param, average, spread, -lr / (1 - beta1**step), out=param)


adam = functools.partial(_adam, False)
adamw = functools.partial(_adam, True)


def sgd(
    params: list[Array],
    grads: list[Array],
    velocities: list[Array],
    weight_decay: float,
    momentum: float,
    lr: Array | float,
    dampening: float,
    nesterov: bool,
    maximize: bool,
    is_first_step: bool,
    grad_scale: Array | None,
    found_inf: Array | None,
) -> None:
    _check_state(params, grads, *([velocities] if momentum else []))
    for i, rows, param, grad in _descents(params, grads, maximize, grad_scale, found_inf):
        if weight_decay:
            grad = grad + weight_decay * param
        if momentum:
            velocity = velocities[i][rows]
            if is_first_step:
                velocity[...] = grad
            else:
                velocity *= momentum
                velocity += (1 - dampening) * grad
            grad = grad + momentum * velocity if nesterov else velocity
        sub(param, grad, _number(lr), out=param)


def adagrad(
    params: list[Array],
    grads: list[Array],
    sums: list[Array],
    steps: list[Array],
    lr: Array | float,
    lr_decay: float,
    weight_decay: float,
    eps: float,
    maximize: bool,
    grad_scale: Array | None,
    found_inf: Array | None,
) -> None:
    _check_state(params, grads, sums)
    for i, rows, param, grad in _descents(params, grads, maximize, grad_scale, found_inf):
        if weight_decay:
            grad = grad + weight_decay * param
        total = sums[i][rows]
        total += grad * grad
        rate = _number(lr) / (1 + (_number(steps[i]) - 1) * lr_decay)
        addcdiv(param, grad, np.sqrt(total) + eps, -rate, out=param)


def _number(value: Array | float) -> float:
    return float(value.item() if isinstance(value, np.ndarray) else value)


def _check_state(params: list[Array], *states: list[Array]) -> None:
    """Validate all tensors first, so that an error leaves every parameter unchanged."""
    if any(param.dtype.kind != "f" for param in params):
        raise RuntimeError("a fused optimizer needs floating-point parameters")
    shapes = [param.shape for param in params]
    if any([item.shape for item in state] != shapes for state in states):
        raise RuntimeError("a fused optimizer needs gradients and state shaped like its parameters")


def _descents(
    params: list[Array],
    grads: list[Array],
    maximize: bool,
    grad_scale: Array | None,
    found_inf: Array | None,
) -> Iterator[tuple[int, slice | EllipsisType, Array, Array]]:
    """Yield (parameter index, rows, parameter block, gradient block) for all parameters.

    The gradient is unscaled, and negated if `maximize`. Nothing is yielded if `found_inf` is set.
    """
    if found_inf is not None and found_inf.item() == 1:
        return
    for i, (param, whole) in enumerate(zip(params, grads, strict=True)):
        row_size = math.prod(param.shape[1:])
        for rows in block_slices(len(param), row_size) if param.ndim else [...]:
            grad = whole[rows]
            if grad_scale is not None:
                grad /= grad_scale.item()
            yield i, rows, param[rows], -grad if maximize else grad


def check_and_unscale(grads: list[Array], found_inf: Array, inv_scale: Array) -> None:
    for grad in grads:
        if not np.isfinite(grad).all():
            found_inf.fill(1)
        grad *= inv_scale.item()


def update_scale(
    scale: Array, streak: Array, found_inf: Array, growth: float, backoff: float, interval: int
) -> None:
    if found_inf.item():
        scale.fill(scale.item() * backoff)
        streak.fill(0)
    elif streak.item() + 1 == interval:
        if np.isfinite(grown := np.float32(scale.item() * growth)):
            scale.fill(grown)
        streak.fill(0)
    else:
        streak += 1
