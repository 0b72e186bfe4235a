"""Pairwise p-norm distances between rows, from the differences of a block of pairs at a time.

Differences have the axes (*batch, row, other row, feature).
"""

import math
from collections.abc import Iterator

import numpy as np

from ._blocks import block_slices
from ._summation import total
from ._types import Array
from ._windows import Region, tiles

_LONG_ROW = 256


def cdist(x1: Array, x2: Array, p: float, compute_mode: int | None, *, out: Array) -> None:
    for rows, differences in _differences(x1, x2, out.shape):
        # For p = inf, PyTorch's pdist propagates NaN and its cdist ignores it.
        out[rows] = _norm(differences, p, np.fmax)


def cdist_backward(
    grad: Array, x1: Array, x2: Array, p: float, distances: Array, *, out: Array
) -> None:
    if not (grad.size and x1.size and p):
        out.fill(0)
        return
    for rows, differences in _differences(x1, x2, distances.shape):
        pulls = _pulls(differences, distances[rows], grad[rows], p)
        out[rows] = total(pulls, (pulls.ndim - 2,))


def pdist(x: Array, p: float, *, out: Array) -> None:
    for _, pairs, is_pair, differences in _later_differences(x):
        out[pairs] = _norm(differences, p, np.maximum)[is_pair]


def pdist_backward(grad: Array, x: Array, p: float, distances: Array, *, out: Array) -> None:
    out.fill(0)
    for rows, pairs, is_pair, differences in _later_differences(x) if p else ():
        norms, scales = np.zeros((2, *is_pair.shape), x.dtype)
        norms[is_pair], scales[is_pair] = distances[pairs], grad[pairs]
        differences[:, : len(is_pair)][~is_pair[:, : len(is_pair)]] = 0
        pulls = _pulls(differences, norms, scales, p)
        out[rows] += pulls.sum(axis=1)
        out[rows.start + 1 :] -= pulls.sum(axis=0)


def _differences(x1: Array, x2: Array, shape: tuple[int, ...]) -> Iterator[tuple[Region, Array]]:
    """Subtract every row of `x2` from a few rows of `x1` at a time."""
    shape = (*shape, x1.shape[-1])
    inner = _innermost(shape)
    first, second = (
        np.broadcast_to(_laid_out(x, inner), shape) for x in (x1[..., None, :], x2[..., None, :, :])
    )
    for rows in tiles(shape[:-2], math.prod(shape[-2:])):
        yield rows, _subtract(first[rows], second[rows], inner)


def _later_differences(x: Array) -> Iterator[tuple[slice, slice, Array, Array]]:
    """For each block of rows, subtract all the rows that follow the block's first row.

    Yield the block, the slice of pdist's result that it gives, the mask of the differences that
    belong in that result, and the differences.
    """
    inner, end = _innermost((1, *x.shape)), 0
    x = _laid_out(x, inner)
    rows = slice(0, 0)
    while later := max(len(x) - 1 - rows.stop, 0):
        rows = slice(rows.stop, rows.stop + next(block_slices(later, later * x.shape[1])).stop)
        is_pair = np.arange(rows.start + 1, len(x)) > np.arange(rows.start, rows.stop)[:, None]
        start, end = end, end + int(np.count_nonzero(is_pair))
        shape = is_pair.shape + x.shape[1:]
        differences = _subtract(np.broadcast_to(x[rows, None], shape), x[rows.start + 1 :], inner)
        yield rows, slice(start, end), is_pair, differences


def _innermost(shape: tuple[int, ...]) -> int:
    """The axis to make innermost in memory: a long one, since NumPy is slow along a short axis."""
    axes = range(-1, -len(shape) - 1, -1)
    return max(axes, key=lambda axis: min(shape[axis], _LONG_ROW))


def _laid_out(x: Array, inner: int) -> Array:
    if -inner > x.ndim:
        return x
    return np.ascontiguousarray(x.swapaxes(inner, -1)).swapaxes(inner, -1)


def _subtract(first: Array, second: Array, inner: int) -> Array:
    result = np.empty(first.swapaxes(inner, -1).shape, first.dtype)
    return np.subtract(first, second, out=result.swapaxes(inner, -1))


def _norm(differences: Array, p: float, larger: np.ufunc) -> Array:
    """The p-norm along the last axis. This overwrites `differences`."""
    if p == 2:
        return np.sqrt(np.square(differences, out=differences).sum(axis=-1))
    sizes = np.abs(differences, out=differences)
    if p == 0:
        return np.sign(sizes).sum(axis=-1)
    if p == 1:
        return sizes.sum(axis=-1)
    if p == math.inf:
        return larger.reduce(sizes, axis=-1, initial=0)
    return np.power(sizes, p, out=sizes).sum(axis=-1) ** (1 / p)


def _pulls(differences: Array, norms: Array, grad: Array, p: float) -> Array:
    """The gradient with respect to each difference. This may overwrite `differences`."""
    if p == 2:
        differences *= np.where(norms == 0, 0, grad / norms)[..., None]
        return differences
    slopes = np.sign(differences)
    if p == math.inf:
        slopes *= np.abs(differences, out=differences) == norms[..., None]
    elif p != 1:
        # A zero difference has a zero slope. Adding 1 to its ratio keeps a negative power finite.
        ratios = np.abs(differences) / np.where(norms == 0, 1, norms)[..., None]
        slopes *= (ratios + (differences == 0)) ** (p - 1)
    slopes *= grad[..., None]
    return slopes
