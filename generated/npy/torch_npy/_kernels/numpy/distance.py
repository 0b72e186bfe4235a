"""Pairwise p-norm distances between rows."""

import math
from collections.abc import Iterator

import numpy as np

from ._types import Array

# How many elements of differences are held at a time.
_BLOCK_SIZE = 1 << 18


def cdist(x1: Array, x2: Array, p: float, compute_mode: int | None) -> Array:
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(
            "cdist needs at least 2D tensors with the same number of columns, "
            f"but got X1: {list(x1.shape)} and X2: {list(x2.shape)}"
        )
    if not p >= 0:
        raise RuntimeError("cdist only supports non-negative p values")
    result = np.empty((*_batch_shape(x1, x2), x1.shape[-2], x2.shape[-2]), x1.dtype)
    for rows, differences in _differences(x1, x2):
        result[..., rows, :] = _norm(differences, p)
    return result


def cdist_backward(grad: Array, x1: Array, x2: Array, p: float, distances: Array) -> Array:
    result = np.empty((*_batch_shape(x1, x2), *x1.shape[-2:]), x1.dtype)
    for rows, differences in _differences(x1, x2):
        slopes = _norm_slope(differences, distances[..., rows, :, None], p)
        result[..., rows, :] = (grad[..., rows, :, None] * slopes).sum(axis=-2)
    return result


def pdist(x: Array, p: float) -> Array:
    if x.ndim != 2:
        raise RuntimeError(f"pdist only supports 2D tensors, got: {x.ndim}D")
    result = np.empty(math.comb(len(x), 2), x.dtype)
    for row, pairs in _pairs(len(x)):
        result[pairs] = _norm(x[row] - x[row + 1 :], p)
    return result


def pdist_backward(grad: Array, x: Array, p: float, distances: Array) -> Array:
    result = np.zeros(x.shape, x.dtype)
    for row, pairs in _pairs(len(x)):
        pulls = grad[pairs, None] * _norm_slope(x[row] - x[row + 1 :], distances[pairs, None], p)
        result[row] += pulls.sum(axis=0)
        result[row + 1 :] -= pulls
    return result


def _batch_shape(x1: Array, x2: Array) -> tuple[int, ...]:
    return np.broadcast_shapes(x1.shape[:-2], x2.shape[:-2])


def _differences(x1: Array, x2: Array) -> Iterator[tuple[slice, Array]]:
    """Subtract every row of `x2` from a few rows of `x1` at a time."""
    step = max(1, _BLOCK_SIZE // max(1, math.prod(_batch_shape(x1, x2) + x2.shape[-2:])))
    for start in range(0, x1.shape[-2], step):
        rows = slice(start, start + step)
        yield rows, x1[..., rows, None, :] - x2[..., None, :, :]


def _pairs(count: int) -> Iterator[tuple[int, slice]]:
    """Yield each row, and where its distances to the later rows lie in pdist's result."""
    end = 0
    for row in range(count - 1):
        start, end = end, end + count - 1 - row
        yield row, slice(start, end)


def _norm(differences: Array, p: float) -> Array:
    if p == 2:
        return np.sqrt(np.vecdot(differences, differences))
    sizes = np.abs(differences)
    if p == 0:
        return np.sign(sizes).sum(axis=-1)
    if p == math.inf:
        return sizes.max(axis=-1, initial=0)
    return (sizes**p).sum(axis=-1) ** (1 / p)


def _norm_slope(differences: Array, norms: Array, p: float) -> Array:
    if p == 0:
        return np.zeros_like(differences)
    if p == 1:
        return np.sign(differences)
    if p == math.inf:
        return np.sign(differences) * (np.abs(differences) == norms)
    slopes = np.sign(differences) * (np.abs(differences) / norms) ** (p - 1)
    return np.where(differences == 0, 0, slopes)
