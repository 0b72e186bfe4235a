"""Arithmetic that is more than one formula."""

import torch
from torch import Tensor


def power(self: Tensor, exponent: float, *, out: Tensor) -> None:
    if exponent == 2:
        torch.mul(self, self, out=out)
    else:
        dtype = torch.float64 if out.is_floating_point() else out.dtype
        torch.pow(self, torch.tensor(exponent, dtype=dtype, device="cpu"), out=out)
