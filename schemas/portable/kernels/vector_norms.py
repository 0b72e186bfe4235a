"""Vector norms."""

import math

import torch
from torch import Tensor

from ...launching import real_dtype
from ._reducing import Dims, extent, named_or_all, reduce_into
from .extremes import extreme_magnitude
from .sums import NONZERO, add_up, sum_of

_MAGNITUDES = sum_of("sums.magnitudes")
_SQUARES = sum_of("sums.squares")
_POWERS = sum_of("sums.powers")

_DType = torch.dtype | None


def vector_norm(
    self: Tensor, order: float, dim: Dims | None, keepdim: bool, dtype: _DType, *, out: Tensor
) -> None:
    # The norm of a single element is its magnitude. Raising it to a power could overflow.
    is_lone = order != 0 and extent(self, out) == 1
    norm(self, 1 if is_lone else order, dim, keepdim, dtype, out=out)


def norm(
    self: Tensor,
    order: float | None,
    dim: Dims | None,
    keepdim: bool,
    dtype: _DType = None,
    *,
    out: Tensor,
) -> None:
    x, dims = _at_least(self, dtype), named_or_all(self, dim)
    if order is None or order == 2:
        add_up(out, x, dims, _SQUARES, root=True)
    elif order == 1:
        add_up(out, x, dims, _MAGNITUDES)
    elif order == 0:
        reduce_into(out, x, dims, NONZERO, torch.int64)
    elif math.isinf(order):
        extreme_magnitude(out, x, dims, least=order < 0)
    else:
        total = x.new_empty(out.shape, dtype=real_dtype(x.dtype))
        add_up(total, x, dims, _POWERS, order)
        out.copy_(total.pow_(1 / order))


def powsum(
    self: Tensor, order: float, dim: Dims | None, keepdim: bool, dtype: _DType, *, out: Tensor
) -> None:
    x, dims = _at_least(self, dtype), named_or_all(self, dim)
    if order in (1, 2):
        add_up(out, x, dims, _MAGNITUDES if order == 1 else _SQUARES)
    else:
        add_up(out, x, dims, _POWERS, order)


def _at_least(x: Tensor, dtype: _DType) -> Tensor:
    return x.double() if dtype in (torch.float64, torch.complex128) else x


def renorm(self: Tensor, order: float, dim: int, maxnorm: float, *, out: Tensor) -> None:
    dim %= self.dim()
    others = [axis for axis in range(self.dim()) if axis != dim]
    shape = [size if axis == dim else 1 for axis, size in enumerate(self.shape)]
    norms = self.new_empty(shape, dtype=real_dtype(self.dtype))
    norm(self, order, others, True, out=norms)
    factors = torch.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)
    torch.mul(self, factors, out=out)
