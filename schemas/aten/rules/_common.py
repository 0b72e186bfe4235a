"""What the rules of several families share."""

from collections.abc import Sequence

import torch
from torch import Tensor


def empty(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    return torch.empty(shape, dtype=dtype, device="meta")


def require(condition: object, message: str, error: type[Exception] = RuntimeError) -> None:
    # Not torch._check, whose first call imports SymPy.
    if not condition:
        raise error(message)


def require_shape(name: str, tensor: Tensor | None, shape: Sequence[int]) -> None:
    if tensor is not None and tensor.shape != tuple(shape):
        raise RuntimeError(f"Expected {name} of shape {list(shape)}, but got {list(tensor.shape)}")


def wrap_dim(dim: int, ndim: int) -> int:
    """`dim` as a non-negative index. A tensor with no dimensions accepts 0 and -1."""
    rank = ndim or 1
    if not -rank <= dim < rank:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], "
            f"but got {dim})"
        )
    return dim % rank


def is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex
