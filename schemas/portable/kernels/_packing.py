"""Contiguous stand-ins for results, where `contiguous: true` would copy more than is needed."""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor


def packed(x: Tensor, dtype: torch.dtype) -> Tensor:
    """`x`, or a copy, that is contiguous and has this dtype."""
    if x.dtype == dtype and x.is_contiguous():
        return x
    return x.new_empty(x.shape, dtype=dtype).copy_(x)


@contextlib.contextmanager
def filling(out: Tensor, dtype: torch.dtype) -> Iterator[Tensor]:
    """A contiguous tensor of this dtype to write to, whose values `out` has afterwards."""
    if out.dtype == dtype and out.is_contiguous():
        yield out
    else:
        scratch = out.new_empty(out.shape, dtype=dtype)
        yield scratch
        out.copy_(scratch)
