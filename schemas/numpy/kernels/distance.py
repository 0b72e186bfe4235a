"""Pairwise p-norm distances between rows."""

import math
from collections.abc import Iterator

import numpy as np

from ._types import Array

# How many elements of differences are held at a time.
_BLOCK_SIZE = 1 << 18


def cdist(x1: Array, x2: Array, p: float, compute_mode: int | None, *, out: Array) -> None:
    for rows, differences in _differences(x1, x2, out.shape[:-2]):
        out[..., rows, :] = _norm(differences, p)


def cdist_backward(
    grad: Array, x1: Array, x2: Array, p: float, distances: Array, *, out: Array
) -> None:
    if grad.size == 0 or x1.size == 0:
        out.fill(0)
        return
    for rows, differences in _differences(x1, x2, out.shape[:-2]):
        slopes = _norm_slope(differences, distances[..., rows, :, None], p)
        out[..., rows, :] = (grad[..., rows, :, None] * slopes).sum(axis=-2)


def pdist(x: Array, p: float, *, out: Array) -> None:
    for row, pairs in _pairs(len(x)):
        out[pairs] = _norm(x[row] - x[row + 1 :], p)


def pdist_backward(grad: Array, x: Array, p: float, distances: Array) -> Array:
    result = np.zeros(x.shape, x.dtype)
    for row, pairs in _pairs(len(x)):
        pulls = grad[pairs, None] * _norm_slope(x[row] - x[row + 1 :], distances[pairs, None], p)
        result[row] += pulls.sum(axis=0)
        result[row + 1 :] -= pulls
    return result


def _differences(x1: Array, x2: Array, batch: tuple[int, ...]) -> Iterator[tuple[slice, Array]]:
    """Subtract every row of `x2` from a few rows of `x1` at a time."""
    step = max(1, _BLOCK_SIZE // max(1, math.prod(batch + x2.shape[-2:])))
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
