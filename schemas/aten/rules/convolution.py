"""Convolution."""

from typing import Any

import torch
from torch import Tensor


def on_cpu(*arguments: Any) -> Tensor:
    return torch.ops.aten.convolution.default(*arguments)


def backward_on_cpu(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return torch.ops.aten.convolution_backward.default(grad, x, weight, [grad.size(1)], *rest)
