"""Counting by bins. The last bin includes its right edge, and NaN falls in none."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ._blocks import BLOCK_ELEMENTS
from ._types import Array, Scalar
from .factories import fill_evenly

_MOST_BINS = 2**60


def bincount(x: Array, weights: Array | None, minlength: int) -> Array:
    if not x.size:
        return np.zeros(minlength, np.int64)
    if x.min() < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    bins = max(int(x.max()) + 1, minlength)
    if bins >= _MOST_BINS:
        raise RuntimeError(f"bincount: the size of {bins} bins overflows the storage size")
    weights = None if weights is None else weights.real
    return _count(lambda block: (x[block].astype(np.int64), _part(weights, block)), len(x), bins)


def _count(binned: Callable[[slice], tuple[Array, Array | None]], size: int, bins: int) -> Array:
    """Sum `np.bincount` over blocks of `size` items. `binned` gives a block's bins and weights."""
    # Each block costs a pass over the bins, so a block has at least `bins` items.
    step = max(BLOCK_ELEMENTS // 4, bins)
    counts = np.bincount(*binned(slice(step)), bins)
    for start in range(step, size, step):
        counts = counts + np.bincount(*binned(slice(start, start + step)), bins)
    return counts


def _part(weights: Array | None, which: slice | Array) -> Array | None:
    return None if weights is None else weights[which]


def histc(x: Array, bins: int, low: Scalar, high: Scalar) -> Array:
    if low == high and x.size:
        low, high = x.min().item(), x.max().item()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise RuntimeError(f"torch.histc: range of [{low:g}, {high:g}] is not finite")
    if low == high:
        low, high = low - 1, high + 1
        if x.dtype.kind == "f" and x.size:
            # Adding 1 may not change a large float, so the range also reaches the neighbouring
            # floats.
            below, above = np.nextafter(x.min(), np.array([-np.inf, np.inf], x.dtype))
            low, high = min(low, below), max(high, above)
    flat = x.ravel("K")
    whole = x.dtype.kind != "f" and isinstance(high - low, int)
    exact = whole and max(-low, high, (high - low) * bins) < 2**63
    precision = x.dtype if x.dtype.kind == "f" else np.dtype("int64" if exact else "float64")
    divide: np.ufunc = np.floor_divide if exact else np.divide
    low, high = precision.type(low), precision.type(high)

    def binned(block: slice) -> tuple[Array, None]:
        part = flat[block].astype(precision, copy=False)
        inside = part.compress((part >= low) & (part <= high))
        return divide((inside - low) * bins, high - low).astype(np.int64).clip(0, bins - 1), None

    return _count(binned, x.size, bins)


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

    def binned(block: slice) -> tuple[Array, Array | None]:
        inside = np.ones(len(points[block]), np.bool_)
        cells = np.zeros(len(inside), np.int64)
        for coordinates, along, bins in zip(points[block].T, edges, shape, strict=True):
            inside &= (coordinates >= along[0]) & (coordinates <= along[-1])
            cells *= bins
            cells += along[1:-1].searchsorted(coordinates, "right")
        return cells[inside], _part(_part(weight, block), inside)

    result = _count(binned, len(points), math.prod(shape)).reshape(shape).astype(x.dtype)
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
        edges.append(np.empty(count + 1, x.dtype))
        fill_evenly(edges[-1], low - margin, high + margin)
    return edges
