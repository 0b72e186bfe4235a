"""The greatest and least elements, their positions, and `all` and `any`."""

import torch
from torch import Tensor

from ...launching import Kernel
from ._reducing import Dims, Reduction, named_or_all, reduce_into

_EXTREME = Reduction(*[Kernel("extremes.extreme")] * 2)
_MAGNITUDE = Reduction(*[Kernel("extremes.extreme_magnitude")] * 2)
_TRUTH = Reduction(*[Kernel("extremes.extreme_truth")] * 2)
_POSITION = Reduction(Kernel("extremes.first_position"), Kernel("extremes.earliest"))

_Named = Dims | int | None
_Pair = tuple[Tensor, Tensor]


def _extreme(out: Tensor, x: Tensor, dim: _Named, least: bool) -> None:
    reduction = _TRUTH if x.dtype == torch.bool else _EXTREME
    reduce_into(out, x, named_or_all(x, dim), reduction, x.dtype, (least,))


def extreme_magnitude(out: Tensor, x: Tensor, dims: Dims, least: bool) -> None:
    reduce_into(out, x, dims, _MAGNITUDE, x.dtype, (least,))


def amax(self: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor) -> None:
    _extreme(out, self, dim, least=False)


def amin(self: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor) -> None:
    _extreme(out, self, dim, least=True)


def aminmax(self: Tensor, dim: int | None = None, keepdim: bool = False, *, out: _Pair) -> None:
    _extreme(out[0], self, dim, least=True)
    _extreme(out[1], self, dim, least=False)


def _locate(values: Tensor, indices: Tensor, x: Tensor, dim: int | None, least: bool) -> None:
    """Find the extremes, and then their first positions.

    Two passes that vectorise are faster than one that tracks a position.
    """
    if dim is None:
        x, dim = x.reshape(-1), 0
    _extreme(values, x, dim, least)
    reduce_into(indices, x, (dim,), _POSITION, torch.int64, own=(values.contiguous(),))


def max_dim(self: Tensor, dim: int, keepdim: bool, *, out: _Pair) -> None:
    _locate(*out, self, dim, least=False)


def min_dim(self: Tensor, dim: int, keepdim: bool, *, out: _Pair) -> None:
    _locate(*out, self, dim, least=True)


def argmax(self: Tensor, dim: int | None, keepdim: bool, *, out: Tensor) -> None:
    _locate(self.new_empty(out.shape), out, self, dim, least=False)


def argmin(self: Tensor, dim: int | None, keepdim: bool, *, out: Tensor) -> None:
    _locate(self.new_empty(out.shape), out, self, dim, least=True)


def _truth(out: Tensor, x: Tensor, dim: _Named, least: bool) -> None:
    # Unlike the other reductions, all and any take an empty list to mean no dimension at all.
    dims = named_or_all(x, dim) if dim is None or isinstance(dim, int) else dim
    reduce_into(out, x, dims, _TRUTH, torch.bool, (least,))


def all_(self: Tensor, dim: _Named = None, keepdim: bool = False, *, out: Tensor) -> None:
    _truth(out, self, dim, least=True)


def any_(self: Tensor, dim: _Named = None, keepdim: bool = False, *, out: Tensor) -> None:
    _truth(out, self, dim, least=False)
