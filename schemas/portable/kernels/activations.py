"""Activation functions that are more than one formula."""

import torch
from torch import Tensor

from ...launching import Kernel, real_dtype

_LOG_SIGMOID = Kernel("activations.log_sigmoid")
_GLU = Kernel("activations.glu")
_GLU_BACKWARD = Kernel("activations.glu_backward")


def log_sigmoid(self: Tensor, *, out: tuple[Tensor, Tensor]) -> None:
    _LOG_SIGMOID._map(out, [self])


def glu(self: Tensor, dim: int, *, out: Tensor) -> None:
    _GLU._map([out], self.chunk(2, dim))


def glu_backward(grad: Tensor, self: Tensor, dim: int, *, out: Tensor) -> None:
    _GLU_BACKWARD._map(out.chunk(2, dim), [grad, *self.chunk(2, dim)])


def glu_jvp(result: Tensor, x: Tensor, dx: Tensor, dim: int) -> Tensor:
    opening, (dvalue, dgate) = _halves(x, dim)[1].sigmoid(), _halves(dx, dim)
    return dvalue * opening + result * dgate * (1 - opening)


def glu_backward_jvp(
    grad_x: Tensor, grad: Tensor, x: Tensor, dgrad: Tensor, dx: Tensor, dim: int
) -> Tensor:
    (value, gate), (dvalue, dgate) = _halves(x, dim), _halves(dx, dim)
    opening = gate.sigmoid()
    slope = opening * (1 - opening)
    by_value = dgrad * opening + grad * slope * dgate
    by_gate = slope * (dgrad * value + grad * (dvalue + value * (1 - 2 * opening) * dgate))
    return torch.cat([by_value, by_gate], dim)


def _halves(whole: Tensor, dim: int) -> tuple[Tensor, ...]:
    return whole.to(real_dtype(whole.dtype)).chunk(2, dim)
