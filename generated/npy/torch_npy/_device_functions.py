"""The operators that the schema serves with other operators, as `dispatch: {PrivateUse1: ...}`."""

# The expressions are the schema's, spelled as they are there.
# fmt: off
# ruff: noqa: E501, E731, E741, RUF100
# mypy: disable-error-code="arg-type, call-overload, index, operator, return-value, union-attr"

from typing import Any

import torch
from torch import Tensor


def rsub_Tensor(self: Tensor, other: Tensor, alpha: Any) -> Tensor:
    return torch.ops.aten.sub.Tensor(other, self, alpha=alpha)


def _aminmax(self: Tensor) -> tuple[Tensor, Tensor]:
    return torch.aminmax(self)


def _aminmax_dim(self: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return torch.aminmax(self, dim=dim, keepdim=keepdim)
