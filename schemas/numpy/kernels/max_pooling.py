"""Max pooling of any rank, and unpooling.

The kinds of pooling differ only in their *taps*: for each spatial axis, a table of the positions
that each window covers. A window with fewer positions than the others repeats one.
"""

import math
from typing import Any

import numpy as np

from ._types import Array
from ._windows import Sizes, Window, adaptive_intervals

# How many candidates are gathered at a time.
_BLOCK_SIZE = 1 << 18


def max_pool2d(x: Array, *options: Any, out: tuple[Array, Array]) -> None:
    out[0][...], out[1][...] = _max_pool(x, out[0].shape[-2:], *options)


def max_pool3d(x: Array, *options: Any, out: tuple[Array, Array]) -> None:
    out[0][...], out[1][...] = _max_pool(x, out[0].shape[-3:], *options)


def adaptive_max_pool(x: Array, output_size: Sizes) -> tuple[Array, Array]:
    taps = []
    for size, count in zip(x.shape[-len(output_size) :], output_size, strict=True):
        starts, ends = adaptive_intervals(size, count)
        offsets = np.arange((ends - starts).max(initial=1))
        taps.append(np.minimum(starts[:, None] + offsets, ends[:, None] - 1))
    return _maxima(x, taps)


def fractional_max_pool(
    x: Array, kernel_size: Sizes, output_size: Sizes, samples: Array
) -> tuple[Array, Array]:
    rank = len(output_size)
    batch = len(x) if x.ndim == rank + 2 else 1
    # In two dimensions, and only there, the width's sample comes first.
    samples = samples[:batch, :, :: -1 if rank == 2 else 1].reshape(-1, rank)
    taps = []
    axes = zip(x.shape[-rank:], kernel_size, output_size, samples.T[..., None], strict=True)
    for size, kernel, count, sample in axes:
        step = x.dtype.type(size - kernel) / max(count - 1, 1)
        starts = np.trunc((np.arange(count, dtype=x.dtype) + sample) * step)
        starts -= np.trunc(sample * step)
        starts[:, -1:] = size - kernel
        taps.append(starts.astype(np.int64)[..., None] + np.arange(kernel))
    return _maxima(x, taps)


def max_pool2d_backward(grad: Array, x: Array, *options: Any) -> Array:
    """Serves every kind of max pooling: the last argument is always the indices."""
    return _route(2, grad, x, options[-1])


def max_pool3d_backward(grad: Array, x: Array, *options: Any) -> Array:
    return _route(3, grad, x, options[-1])


def max_unpool(x: Array, indices: Array, output_size: Sizes, *unused: Sizes) -> Array:
    result = np.zeros(x.shape[: -len(output_size)] + output_size, x.dtype)
    result.reshape(-1)[_flat_indices(indices, output_size)] = x.ravel()
    return result


def _max_pool(
    x: Array,
    counts: Sizes,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> tuple[Array, Array]:
    rank = len(counts)
    window = Window.of(rank, kernel_size, stride or kernel_size, padding, dilation)
    taps, hollow = [], []
    axes = zip(x.shape[-rank:], counts, *window, strict=True)
    for size, count, kernel, step, pad, gap in axes:
        starts = np.arange(count)[:, None] * step - pad
        first, last = starts % gap, size - 1 - (size - 1 - starts) % gap
        positions = np.minimum(np.maximum(starts + np.arange(kernel) * gap, first), last)
        hollow.append(positions[:, 0] < 0)
        taps.append(np.maximum(positions, 0))
    values, indices = _maxima(x, taps)
    # A dilated window can step over the whole of a small input.
    for axis, windows in enumerate(hollow, -rank):
        if windows.any():
            lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
            np.moveaxis(values, axis, 0)[windows] = lowest
            np.moveaxis(indices, axis, 0)[windows] = -1
    return values, indices


def _maxima(x: Array, taps: list[Array]) -> tuple[Array, Array]:
    """Return each window's maximum, and its position in the flattened plane."""
    rank = len(taps)
    planes = _planes(x, rank)
    positions = _flat_positions(taps, x.shape[-rank:])
    count, volume = positions.shape[-2:]
    values = np.empty((len(planes), count), x.dtype)
    indices = np.empty(values.shape, np.int64)
    step = max(1, _BLOCK_SIZE // max(1, count * volume))
    for start in range(0, len(planes), step):
        block = slice(start, start + step)
        if positions.ndim == 2:
            candidates = planes[block].take(positions, axis=1)
            values[block], winners = _winners(candidates)
            indices[block] = positions.take(winners + np.arange(count) * volume)
        else:
            candidates = np.take_along_axis(planes[block, None], positions[block], axis=2)
            values[block], winners = _winners(candidates)
            indices[block] = np.take_along_axis(positions[block], winners[..., None], 2)[..., 0]
    shape = (*x.shape[:-rank], *(table.shape[-2] for table in taps))
    return values.reshape(shape), indices.reshape(shape)


def _flat_positions(taps: list[Array], sizes: Sizes) -> Array:
    """Combine tables of shape (..., windows, taps), one per axis, into one for the whole plane."""
    flat = taps[0]
    for table, size in zip(taps[1:], sizes[1:], strict=True):
        grid = flat[..., :, None, :, None] * size + table[..., None, :, None, :]
        *planes, rows, columns, height, width = grid.shape
        flat = grid.reshape(*planes, rows * columns, height * width)
    return flat


def _winners(candidates: Array) -> tuple[Array, Array]:
    """Along the last axis, the first maximum wins, or else the last NaN."""
    volume = candidates.shape[-1]
    winners = candidates.argmax(axis=-1)
    values = candidates.take(winners + np.arange(0, candidates.size, volume).reshape(winners.shape))
    if (invalid := np.isnan(values)).any():
        winners[invalid] = volume - 1 - candidates[invalid][:, ::-1].argmax(axis=-1)
    return values, winners


def _route(rank: int, grad: Array, x: Array, indices: Array) -> Array:
    if indices.min(initial=0) == -1:
        grad, indices = np.where(indices == -1, 0, grad), np.where(indices == -1, 0, indices)
    result = np.zeros(x.size, grad.dtype)
    np.add.at(result, _flat_indices(indices, x.shape[-rank:]), grad.ravel())
    return result.reshape(x.shape)


def _flat_indices(indices: Array, sizes: Sizes) -> Array:
    """Turn positions in planes of the given size into positions in the whole array."""
    area = math.prod(sizes)
    if indices.size and not 0 <= indices.min() <= indices.max() < area:
        invalid = indices[(indices < 0) | (indices >= area)][0]
        raise RuntimeError(f"Found an invalid max index: {invalid} (planes are of size {sizes})")
    planes = _planes(indices, len(sizes))
    return (planes + np.arange(len(planes))[:, None] * area).ravel()


def _planes(x: Array, rank: int) -> Array:
    return x.reshape(math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:]))
