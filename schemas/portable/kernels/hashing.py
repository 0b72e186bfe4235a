"""The exclusive or of elements, each widened to 64 bits."""

import torch
from torch import Tensor

from ...launching import Kernel
from ._reducing import Dims, Reduction, named_or_all, reduce_into

_HASH = Reduction(*[Kernel("hashing.hash")] * 2)


def hash_tensor(self: Tensor, dim: Dims, keepdim: bool, mode: int, *, out: Tensor) -> None:
    x = self.view(torch.uint64) if self.dtype == torch.float64 else self
    reduce_into(out, x, named_or_all(x, dim), _HASH, torch.uint64)
