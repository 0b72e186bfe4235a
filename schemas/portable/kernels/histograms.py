"""Counting by bins. The last bin includes its right edge, and NaN falls in none."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ...launching import RUN, Kernel, real_dtype, stored_dtype
from ._geometry import ceil_div

_COUNT = Kernel("histograms.count")
_WEIGH = Kernel("histograms.weigh")
_HISTC = Kernel("histograms.histc")

_Limits = Sequence[float] | None


def _counted(
    kernel: Kernel, dtype: torch.dtype, bins: int, x: Tensor, *own: Tensor | float
) -> Tensor:
    # Each piece needs its own row of bins, so a piece has at least `bins` elements.
    piece = max(4 * RUN, 256, bins)
    pieces = max(ceil_div(x.numel(), piece), 1)
    rows = x.new_empty((pieces, bins), dtype=dtype)
    kernel(pieces, rows, bins, x.numel(), piece, x, *own)
    return rows[0] if pieces == 1 else rows.sum(0)


def _totals(cells: Tensor, weights: Tensor | None, bins: int) -> Tensor:
    """Count (or sum the weights of) each bin index in `cells`. Indices out of range are ignored."""
    if weights is None:
        return _counted(_COUNT, torch.int64, bins, cells)
    return _counted(_WEIGH, weights.dtype, bins, cells, weights)


def _range_of(x: Tensor) -> tuple[float, float]:
    least, most = x.aminmax()
    return least.item(), most.item()


def bincount(self: Tensor, weights: Tensor | None, minlength: int) -> Tensor:
    if not self.numel():
        return self.new_zeros(minlength, dtype=torch.int64)
    least, most = _range_of(self)
    if least < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    if most >= 2**60:
        raise RuntimeError(f"bincount: the size of {most + 1} bins overflows the storage size")
    if weights is not None and weights.dtype != torch.float32:
        weights = weights.double()
    return _totals(self.long(), weights, max(int(most) + 1, minlength))


def histc(self: Tensor, bins: int, low: float, high: float, *, out: Tensor) -> None:
    if low == high and self.numel():
        low, high = _range_of(self)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise RuntimeError(f"torch.histc: range of [{low:g}, {high:g}] is not finite")
    if low == high:
        # The range is widened by 1, or by the spacing of floats where adding 1 would change
        # nothing.
        spacing = abs(low) * torch.finfo(real_dtype(self.dtype)).eps * self.is_floating_point()
        low, high = low - max(1, spacing), high + max(1, spacing)
    if not self.is_floating_point():
        most = torch.iinfo(stored_dtype(torch.int64)).max
        if low % 1 or high % 1 or max(-low, high, (high - low) * bins) > most:
            return NotImplemented
        self, low, high = self.long(), int(low), int(high)
    out.copy_(_counted(_HISTC, torch.int64, bins, self, low, high))


def histogram(
    self: Tensor, edges: Tensor, weight: Tensor | None, density: bool
) -> tuple[Tensor, Tensor]:
    return histogramdd(self.view(-1, 1), [edges], weight, density), edges.clone()


def histogram_evenly(
    self: Tensor, bins: int, limits: _Limits, weight: Tensor | None, density: bool
) -> tuple[Tensor, Tensor]:
    (edges,) = bin_edges(self.view(-1, 1), (bins,), limits, weight, density)
    return histogram(self, edges, weight, density)


def histogramdd(
    self: Tensor, edges: Sequence[Tensor], weight: Tensor | None, density: bool
) -> Tensor:
    points = self.view(-1, len(edges))
    shape = [len(along) - 1 for along in edges]
    cells = points.new_zeros(len(points), dtype=torch.int64)
    inside = torch.ones_like(cells, dtype=torch.bool)
    volumes = points.new_ones(())
    for coordinates, along, bins in zip(points.T.contiguous(), edges, shape, strict=True):
        inside &= (coordinates >= along[0]) & (coordinates <= along[-1])
        cells = cells * bins + torch.bucketize(coordinates, along[1:-1], right=True)
        volumes = volumes[..., None] * along.diff()
    result = _totals(cells.where(inside, -1), weight, math.prod(shape)).view(shape).to(self.dtype)
    return result / result.sum() / volumes if density else result


def histogramdd_evenly(
    self: Tensor, bins: Sequence[int], limits: _Limits, weight: Tensor | None, density: bool
) -> Tensor:
    return histogramdd(self, bin_edges(self, bins, limits, weight, density), weight, density)


def bin_edges(
    self: Tensor, bins: Sequence[int], limits: _Limits, weight: Tensor | None, density: bool
) -> list[Tensor]:
    edges = []
    for dim, count in enumerate(bins):
        if limits is not None:
            low, high = limits[2 * dim : 2 * dim + 2]
        else:
            low, high = _range_of(self[..., dim]) if self.numel() else (0, 1)
        if not (math.isfinite(low) and math.isfinite(high)):
            raise RuntimeError(
                f"torch.histogramdd: dimension {dim}'s range [{low:g}, {high:g}] is not finite"
            )
        margin = 0.5 if low == high else 0
        ends = low - margin, high + margin
        edges.append(torch.linspace(*ends, count + 1, dtype=self.dtype, device=self.device))
    return edges
