"""Order statistics, searching, sets and histograms."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.types import Number

from ._common import empty, require, wrap_dim
from ._dimensions import selected_shape

_Limits = Sequence[float] | None


def kthvalue(x: Tensor, k: int, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    results = _selected("kthvalue", x, dim, keepdim)
    require(
        1 <= k <= (x.shape[dim] if x.dim() else 1),
        f"kthvalue(): selected number k out of range for dimension {wrap_dim(dim, x.dim())}",
    )
    return results


def median(x: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return _selected("median", x, dim, keepdim)


def mode(x: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return _selected("mode", x, dim, keepdim)


def _selected(name: str, x: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    shape = selected_shape(name, x, dim, keepdim)
    return empty(shape, x.dtype), empty(shape, torch.int64)


def isin(element: Number, test_elements: Tensor, assume_unique: bool, invert: bool) -> Tensor:
    require(
        not isinstance(element, bool | complex)
        and not (test_elements.dtype == torch.bool or test_elements.is_complex()),
        "Unsupported input type encountered for isin(): bool or complex",
    )
    return empty((), torch.bool)


def check_unique_dim(x: Tensor, dim: int, *options: bool) -> None:
    require(x.dim(), f"Dimension specified as {dim} but tensor has no dimensions", IndexError)
    dim = wrap_dim(dim, x.dim())
    require(
        0 not in x.shape[:dim] + x.shape[dim + 1 :],
        "There are 0 sized dimensions, and they aren't selected, so unique cannot be applied",
    )


def check_unique_consecutive(
    x: Tensor, return_inverse: bool, return_counts: bool, dim: int | None
) -> None:
    if dim is not None:
        check_unique_dim(x, dim)


def searchsorted(
    sequence: Tensor,
    values: Tensor | Number,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Tensor | None,
) -> Tensor:
    name = "torch.searchsorted()"
    shape = values.shape if isinstance(values, Tensor) else ()
    require(
        side in (None, "left", "right"),
        f"{name}: side can only be 'left' or 'right' but got {side}",
    )
    require(
        not (right and side == "left"),
        f"{name}: side and right can't be set to opposites, got side of left while right was True",
    )
    require(
        sequence.dim(),
        f"{name}: boundaries tensor should have positive dimension, but got 0 dimension",
    )
    require(
        sequence.dim() == 1 or sequence.shape[:-1] == shape[:-1],
        f"{name}: boundaries tensor should be 1 dimension or the first N-1 dimensions of "
        "boundaries tensor and input value tensor must match, but we got boundaries tensor "
        f"{list(sequence.shape)} and input value tensor {list(shape)}",
    )
    if sorter is not None:
        require(
            sorter.shape == sequence.shape,
            f"{name}: boundary and sorter must have the same size, but got boundary tensor "
            f"{list(sequence.shape)} and got sorter tensor {list(sorter.shape)}",
        )
        require(
            sorter.dtype == torch.int64,
            f"{name}: sorter must be a tensor of long dtype but got dtype {sorter.dtype}",
        )
    return empty(shape, torch.int32 if out_int32 else torch.int64)


def bucketize(values: Tensor | Number, boundaries: Tensor, out_int32: bool, right: bool) -> Tensor:
    require(
        boundaries.dim() == 1,
        f"boundaries tensor must be 1 dimension, but got dim({boundaries.dim()})",
    )
    return searchsorted(boundaries, values, out_int32, right, None, None)


def check_bincount(x: Tensor, weights: Tensor | None, minlength: int) -> None:
    require(minlength >= 0, "minlength should be >= 0")
    require(x.dim() == 1, "bincount only supports 1-d non-negative integral inputs.")
    require(
        weights is None or weights.shape == x.shape or not x.numel(),
        "weights should be 1-d and have the same length as input",
    )


def histc(x: Tensor, bins: int, low: float, high: float) -> Tensor:
    _check_counts([bins])
    # Equal bounds stand for the range of the data.
    if low != high:
        require(
            math.isfinite(low) and math.isfinite(high),
            f"torch.histc: range of [{low:g}, {high:g}] is not finite",
        )
        require(low < high, "torch.histc: max must be larger than min")
    return empty([bins], x.dtype)


def histogram(
    x: Tensor, edges: Tensor, weight: Tensor | None, density: bool
) -> tuple[Tensor, Tensor]:
    points = empty([x.numel(), 1], x.dtype)
    weight = None if weight is None else empty([weight.numel()], weight.dtype)
    return histogramdd(points, [edges], weight, density), edges


def histogram_evenly(
    x: Tensor, bins: int, limits: _Limits, weight: Tensor | None, density: bool
) -> tuple[Tensor, Tensor]:
    (edges,) = bin_edges(empty([x.numel(), 1], x.dtype), [bins], limits, weight, density)
    return histogram(x, edges, weight, density)


def histogramdd(x: Tensor, edges: Sequence[Tensor], weight: Tensor | None, density: bool) -> Tensor:
    _check_points(x, len(edges))
    for dim, along in enumerate(edges):
        require(
            along.dtype == x.dtype,
            "torch.histogramdd: input tensor and bins tensors should have the same dtype, but "
            f"got {x.dtype} and, for dimension {dim}, {along.dtype}",
        )
        require(
            along.dim() == 1 and along.numel() > 1,
            "torch.histogramdd: bins tensor should have one dimension and at least 2 edges, "
            f"but got shape {list(along.shape)} for dimension {dim}",
        )
    if weight is not None and weight.shape != x.shape[:-1]:
        raise RuntimeError(
            "torch.histogramdd: if weight tensor is provided it should have the same shape as "
            "the input tensor excluding its innermost dimension, but got input with shape "
            f"{list(x.shape)} and weight with shape {list(weight.shape)}"
        )
    return empty([along.numel() - 1 for along in edges], x.dtype)


def histogramdd_evenly(
    x: Tensor, bins: Sequence[int], limits: _Limits, weight: Tensor | None, density: bool
) -> Tensor:
    return histogramdd(x, bin_edges(x, bins, limits, weight, density), weight, density)


def bin_edges(
    x: Tensor, bins: Sequence[int], limits: _Limits, weight: Tensor | None, density: bool
) -> list[Tensor]:
    _check_points(x, len(bins))
    _check_counts(bins)
    if limits is not None:
        _check_limits(limits, len(bins))
    return [empty([count + 1], x.dtype) for count in bins]


def _check_points(x: Tensor, dimensions: int) -> None:
    require(
        x.dim() >= 2,
        f"torch.histogramdd: input tensor should have at least 2 dimensions, but got {x.dim()}",
    )
    require(
        x.shape[-1] == dimensions,
        "histogramdd: The size of bins must be equal to the innermost dimension of the input.",
    )


def _check_counts(bins: Sequence[int]) -> None:
    for dim, count in enumerate(bins):
        require(
            count > 0, f"torch.histogram(): bins must be > 0, but got {count} for dimension {dim}"
        )


def _check_limits(limits: Sequence[float], dimensions: int) -> None:
    require(
        len(limits) == 2 * dimensions,
        f"torch.histogramdd: for a {dimensions}-dimensional histogram range should have "
        f"{2 * dimensions} elements, but got {len(limits)}",
    )
    for dim, (low, high) in enumerate(zip(limits[::2], limits[1::2], strict=True)):
        require(
            math.isfinite(low) and math.isfinite(high),
            f"torch.histogramdd: dimension {dim}'s range [{low:g}, {high:g}] is not finite",
        )
        require(
            low <= high,
            f"torch.histogramdd: min should not exceed max, but got min {low:g} max {high:g} "
            f"for dimension {dim}",
        )
