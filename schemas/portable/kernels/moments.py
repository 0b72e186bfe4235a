"""Variances and standard deviations, as accurate in float32 as the CPU's are in float64."""

import warnings

import torch
from torch import Tensor

from ...launching import RUN, Kernel, real_dtype
from ._geometry import ceil_div
from ._reducing import Dims, extent, named_or_all
from .extremes import extreme_magnitude
from .sums import add_up, sum_of

_ELEMENTS = sum_of("moments.elements")
_DEVIATIONS = sum_of("moments.deviations")
_SQUARES = sum_of("moments.squares")
_UNSCALE = Kernel("moments.unscale")

_Pair = tuple[Tensor, Tensor]


def _spread(
    out: Tensor, x: Tensor, dim: Dims | None, correction: float | None, root: bool
) -> Tensor:
    """Write the variance, or its root, and return the mean."""
    dims, count = named_or_all(x, dim), extent(x, out)
    freedom = count - (1 if correction is None else correction)
    if freedom <= 0:
        warnings.warn(
            "degrees of freedom is <= 0. Correction should be strictly less than the reduction "
            "factor (input numel divided by output numel).",
            stacklevel=1,
        )
    if out.dtype == torch.float64:
        x = x.double()
    largest = x.new_empty(out.shape)
    centre, error, spread = (x.new_empty(out.shape, dtype=real_dtype(x.dtype)) for _ in range(3))
    extreme_magnitude(largest, x, dims, least=False)
    add_up(centre, x, dims, _ELEMENTS, largest, divisor=count)
    # The rounding error of a large mean can be comparable to the standard deviation. The mean of
    # the deviations, which are small, measures that error.
    add_up(error, x, dims, _DEVIATIONS, largest, centre, divisor=count)
    add_up(spread, x, dims, _SQUARES, largest, centre, error, divisor=max(freedom, 0))
    _UNSCALE(ceil_div(out.numel(), RUN), spread, centre, error, largest, out.numel(), root)
    out.copy_(spread)
    return centre


def var(
    self: Tensor, dim: Dims | None, correction: float | None, keepdim: bool, *, out: Tensor
) -> None:
    _spread(out, self, dim, correction, root=False)


def std(
    self: Tensor, dim: Dims | None, correction: float | None, keepdim: bool, *, out: Tensor
) -> None:
    _spread(out, self, dim, correction, root=True)


def var_mean(
    self: Tensor, dim: Dims | None, correction: float | None, keepdim: bool, *, out: _Pair
) -> None:
    out[1].copy_(_spread(out[0], self, dim, correction, root=False))


def std_mean(
    self: Tensor, dim: Dims | None, correction: float | None, keepdim: bool, *, out: _Pair
) -> None:
    out[1].copy_(_spread(out[0], self, dim, correction, root=True))
