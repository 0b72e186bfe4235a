"""Special functions."""

import torch
from torch import Tensor

from ._common import require


def check_mvlgamma(x: Tensor, p: int) -> None:
    require(x.dtype != torch.bool, "The input tensor may not be a boolean tensor.")
    require(p >= 1, "p has to be greater than or equal to 1")
