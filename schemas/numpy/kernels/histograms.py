"""Counting by bins. The last bin includes its right edge, and NaN falls in none."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ._types import Array, Scalar


def bincount(x: Array, weights: Array | None, minlength: int) -> Array:
    if (x < 0).any():
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    if not x.size:
        return np.zeros(minlength, np.int64)
    return np.bincount(x, weights, minlength)


def histc(x: Array, bins: int, low: Scalar, high: Scalar) -> Array:
    if low == high and x.size:
        low, high = float(x.min()), float(x.max())
    if low == high:
        low, high = low - 1, high + 1
    if not (math.isfinite(low) and math.isfinite(high)):
        raise RuntimeError(f"torch.histc: range of [{low:g}, {high:g}] is not finite")
    precision = x.dtype.type if x.dtype.kind == "f" else np.float64
    low, high = precision(low), precision(high)
    inside = x[(x >= low) & (x <= high)]
    places = ((inside - low) * bins / (high - low)).astype(np.int64)
    return np.bincount(places.clip(0, bins - 1), minlength=bins)


def histogram(x: Array, edges: Array, weight: Array | None, density: bool) -> tuple[Array, Array]:
    return histogramdd(x.reshape(-1, 1), [edges], weight, density), edges


def histogram_evenly(
    x: Array, bins: int, limits: Sequence[float] | None, weight: Array | None, density: bool
) -> tuple[Array, Array]:
    (edges,) = bin_edges(x.reshape(-1, 1), (bins,), limits, weight, density)
    return histogram(x, edges, weight, density)


def histogramdd(x: Array, edges: list[Array], weight: Array | None, density: bool) -> Array:
    points = x.reshape(-1, len(edges))
    if weight is not None:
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
    points = x.reshape(-1, len(bins))
    edges = []
    for dim, (count, coordinates) in enumerate(zip(bins, points.T, strict=True)):
        if limits is not None:
            low, high = limits[2 * dim : 2 * dim + 2]
        else:
            low, high = (float(coordinates.min()), float(coordinates.max())) if x.size else (0, 1)
        if not (math.isfinite(low) and math.isfinite(high)):
            raise RuntimeError(
                f"torch.histogramdd: dimension {dim}'s range [{low:g}, {high:g}] is not finite"
            )
        margin = 0.5 if low == high else 0
        edges.append(np.linspace(low - margin, high + margin, count + 1).astype(x.dtype))
    return edges
