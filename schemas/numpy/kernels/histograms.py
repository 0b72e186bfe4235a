"""Counting by bins. The last bin includes its right edge, and NaN falls in none."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ._types import Array, Scalar


def bincount(x: Array, weights: Array | None, minlength: int) -> Array:
    if minlength < 0:
        raise RuntimeError("minlength should be >= 0")
    if x.ndim != 1 or (x < 0).any():
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    if not x.size:
        return np.zeros(minlength, np.int64)
    if weights is not None and weights.shape != x.shape:
        raise RuntimeError("weights should be 1-d and have the same length as input")
    return np.bincount(x, weights, minlength)


def histc(x: Array, bins: int, low: Scalar, high: Scalar) -> Array:
    if bins <= 0:
        raise RuntimeError(f"torch.histogram(): bins must be > 0, but got {bins} for dimension 0")
    if low == high and x.size:
        low, high = float(x.min()), float(x.max())
    if low == high:
        low, high = low - 1, high + 1
    if not (math.isfinite(low) and math.isfinite(high)):
        raise RuntimeError(f"torch.histc: range of [{low:g}, {high:g}] is not finite")
    if low > high:
        raise RuntimeError("torch.histc: max must be larger than min")
    precision = x.dtype.type if x.dtype.kind == "f" else np.float64
    low, high = precision(low), precision(high)
    inside = x[(x >= low) & (x <= high)]
    places = ((inside - low) * bins / (high - low)).astype(np.int64)
    return np.bincount(places.clip(0, bins - 1), minlength=bins).astype(x.dtype)


def histogram(x: Array, edges: Array, weight: Array | None, density: bool) -> tuple[Array, Array]:
    if weight is not None:
        weight = weight.reshape(-1)
    return histogramdd(x.reshape(-1, 1), [edges], weight, density), edges


def histogram_evenly(
    x: Array, bins: int, limits: Sequence[float] | None, weight: Array | None, density: bool
) -> tuple[Array, Array]:
    (edges,) = bin_edges(x.reshape(-1, 1), (bins,), limits, weight, density)
    return histogram(x, edges, weight, density)


def histogramdd(x: Array, edges: list[Array], weight: Array | None, density: bool) -> Array:
    points = _points(x, len(edges))
    _check_edges(x, edges)
    if weight is not None:
        if weight.shape != x.shape[:-1]:
            raise RuntimeError(
                "torch.histogramdd: if weight tensor is provided it should have the same shape as "
                "the input tensor excluding its innermost dimension, but got input with shape "
                f"{list(x.shape)} and weight with shape {list(weight.shape)}"
            )
        weight = weight.reshape(-1)
    shape = tuple(len(along) - 1 for along in edges)
    inside = np.ones(len(points), np.bool_)
    places = []
    for coordinates, along in zip(points.T, edges, strict=True):
        inside &= (coordinates >= along[0]) & (coordinates <= along[-1])
        places.append(along.searchsorted(coordinates, "right") - 1)
    cells = np.ravel_multi_index(tuple(places), shape, "clip")[inside]
    counts = np.bincount(cells, None if weight is None else weight[inside], math.prod(shape))
    result = counts.reshape(shape).astype(x.dtype)
    if density:
        return result / result.sum() / functools.reduce(np.multiply.outer, map(np.diff, edges))
    return result


def histogramdd_evenly(
    x: Array,
    bins: Sequence[int],
    limits: Sequence[float] | None,
    weight: Array | None,
    density: bool,
) -> Array:
    return histogramdd(x, bin_edges(x, bins, limits, weight, density), weight, density)


def bin_edges(
    x: Array,
    bins: Sequence[int],
    limits: Sequence[float] | None,
    weight: Array | None,
    density: bool,
) -> list[Array]:
    points = _points(x, len(bins))
    if limits is not None and len(limits) != 2 * len(bins):
        raise RuntimeError(
            f"torch.histogramdd: for a {len(bins)}-dimensional histogram range should have "
            f"{2 * len(bins)} elements, but got {len(limits)}"
        )
    edges = []
    for dim, (count, coordinates) in enumerate(zip(bins, points.T, strict=True)):
        if limits is not None:
            low, high = limits[2 * dim : 2 * dim + 2]
        else:
            low, high = (float(coordinates.min()), float(coordinates.max())) if x.size else (0, 1)
        if count <= 0:
            raise RuntimeError(
                f"torch.histogram(): bins must be > 0, but got {count} for dimension {dim}"
            )
        if not (math.isfinite(low) and math.isfinite(high)):
            raise RuntimeError(
                f"torch.histogramdd: dimension {dim}'s range [{low:g}, {high:g}] is not finite"
            )
        if low > high:
            raise RuntimeError(
                f"torch.histogramdd: min should not exceed max, but got min {low:g} max {high:g} "
                f"for dimension {dim}"
            )
        margin = 0.5 if low == high else 0
        edges.append(np.linspace(low - margin, high + margin, count + 1).astype(x.dtype))
    return edges


def _points(x: Array, dimensions: int) -> Array:
    if x.ndim < 2:
        raise RuntimeError(
            f"torch.histogramdd: input tensor should have at least 2 dimensions, but got {x.ndim}"
        )
    if x.shape[-1] != dimensions:
        raise RuntimeError(
            "histogramdd: The size of bins must be equal to the innermost dimension of the input."
        )
    return x.reshape(math.prod(x.shape[:-1]), dimensions)


def _check_edges(x: Array, edges: list[Array]) -> None:
    for dim, along in enumerate(edges):
        if along.dtype != x.dtype:
            raise RuntimeError(
                "torch.histogramdd: input tensor and bins tensors should have the same dtype, but "
                f"got {x.dtype} and, for dimension {dim}, {along.dtype}"
            )
        if along.ndim != 1 or along.size < 2:
            raise RuntimeError(
                "torch.histogramdd: bins tensor should have one dimension and at least 2 edges, "
                f"but got shape {list(along.shape)} for dimension {dim}"
            )
