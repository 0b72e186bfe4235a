"""Max pooling of any rank, and unpooling.

Each element becomes a *key* that encodes its value and its *place*, its row-major index in the
plane. The greatest key of a window is the element that PyTorch picks: the first maximum, or else
the last NaN. Pooling is then a plain maximum, which can be taken one axis at a time.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ._halves import clear, widen
from ._pooling import AdaptiveWindows, SlidingWindows, slide
from ._separable import AxisMap, blocks, is_channels_last, shrinkage
from ._types import Array, Scalar
from ._windows import Region, Sizes, Window, shape_of, tiles

# A key is twice as large as the value in it.
_KEY_ELEMENTS = 2
_INT32_MAX = np.iinfo(np.int32).max


def max_pool2d(x: Array, *options: Any, out: tuple[Array, Array]) -> None:
    _max_pool(2, x, *options, out=out)


def max_pool3d(x: Array, *options: Any, out: tuple[Array, Array]) -> None:
    _max_pool(3, x, *options, out=out)


def adaptive_max_pool(x: Array, output_size: Sizes, *, out: tuple[Array, Array]) -> None:
    axes = zip(x.shape[-len(output_size) :], output_size, strict=True)
    _pool(x, [functools.partial(AdaptiveWindows, np.maximum, *axis) for axis in axes], *out)


def fractional_max_pool(
    x: Array,
    kernel_size: Sizes,
    output_size: Sizes,
    samples: Array,
    *,
    out: tuple[Array, Array],
) -> None:
    rank = len(output_size)
    size = x.shape[-rank:]
    # In two dimensions, and only there, the width's sample comes first.
    samples = samples[slice(len(x)) if x.ndim == rank + 2 else 0, :, :: -1 if rank == 2 else 1]
    for planes in tiles(x.shape[:-rank], _KEY_ELEMENTS * math.prod(size)) if out[0].size else ():
        source = _dense(x[planes], rank)
        keys, corners = _keys(source, rank), np.zeros((), np.int64)
        for axis, kernel, count in zip(range(-rank, 0), kernel_size, output_size, strict=True):
            room = size[axis] - kernel
            keys = slide(np.maximum, keys, keys.ndim + axis, room + 1, kernel, 1, 1)
            sample = samples[planes][..., axis]
            starts = _fractional_starts(sample.reshape(sample.shape + (1,) * rank), room, count)
            corners = corners * (room + 1) + starts.swapaxes(-1, axis)
        places = _places(_read(_dense(keys, rank), corners, rank))
        out[0][planes], out[1][planes] = _read(source, places, rank), places


def max_pool2d_backward(grad: Array, x: Array, *options: Any, out: Array) -> None:
    """Serves every kind of max pooling: the last argument is always the indices."""
    _route(2, grad, options[-1], out)


def max_pool3d_backward(grad: Array, x: Array, *options: Any, out: Array) -> None:
    _route(3, grad, options[-1], out)


def max_unpool(x: Array, indices: Array, output_size: Sizes, *unused: Sizes, out: Array) -> None:
    if not out.size:
        return
    _check_indices(indices, 0, output_size)
    for target, addresses, values in _targets(len(output_size), x, indices, out):
        target[addresses] = values


def _max_pool(
    rank: int,
    x: Array,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
    *,
    out: tuple[Array, Array],
) -> None:
    values, indices = out
    window = Window.of(rank, kernel_size, stride or kernel_size, padding, dilation)
    axes = list(zip(x.shape[-rank:], *window, strict=True))
    sliding = functools.partial(SlidingWindows, np.maximum, _least_key(x))
    _pool(x, [functools.partial(sliding, *axis) for axis in axes], values, indices)
    # A dilated window can step over the whole of a small input.
    for axis, (size, _, step, pad, gap) in enumerate(axes, -rank):
        if gap > size:
            hollow = (np.arange(values.shape[axis]) * step - pad) % gap >= size
            lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
            np.moveaxis(values, axis, 0)[hollow] = lowest
            np.moveaxis(indices, axis, 0)[hollow] = -1


def _pool(
    x: Array, makers: Sequence[Callable[[range], AxisMap]], values: Array, indices: Array
) -> None:
    rank = len(makers)
    size = x.shape[-rank:]
    for block in blocks(x, values, makers, _KEY_ELEMENTS * shrinkage(x, values)):
        if block.source.size:
            source = _dense(block.source, rank)
            places = _places(block.apply(_keys(source, rank)))
            block.result[...] = _read(source, places, rank)
            indices[block.planes + block.region] = _in_plane(places, block.source_region, size)


def _fractional_starts(sample: Array, room: int, count: int) -> Array:
    """The CPU rounds each step to the tensor's dtype, even if that is a half type."""
    number = sample.dtype.type
    step = number(room) / number(max(count - 1, 1))
    starts = ((np.arange(count).astype(number) + sample) * step).astype(np.int64)
    starts -= (sample * step).astype(np.int64)
    starts[..., -1] = room
    return starts.clip(0, room)


def _has_integer_keys(x: Array) -> bool:
    """Whether a value and a place fit in an int64. Otherwise keys are complex, which is slower."""
    return x.itemsize <= 4 and x.dtype != np.uint32


def _least_key(x: Array) -> Scalar:
    return np.iinfo(np.int64).min if _has_integer_keys(x) else complex(-np.inf, -np.inf)


def _keys(x: Array, rank: int) -> Array:
    size = x.shape[-rank:]
    if math.prod(size) > _INT32_MAX:
        raise NotImplementedError(f"Max pooling takes windows of at most {_INT32_MAX} elements")
    is_integer = x.dtype.kind in "iu"
    if not _has_integer_keys(x):
        # float64 cannot represent every int64, so integers are replaced by their ranks.
        exact = np.unique(x, return_inverse=True)[1].reshape(x.shape) if is_integer else x
        places = np.arange(math.prod(size), dtype=np.int32).reshape(size)
        keys = exact - 1j * places
        if np.isnan(x.max()):
            np.copyto(keys, np.inf + 1j * places, where=np.isnan(x))
        return keys
    ordered, is_nan = (x, None) if is_integer else _ordered_bits(x)
    keys = ordered.astype(np.int64)
    keys <<= 32
    # The low 32 bits are _INT32_MAX - place, so that the first maximum wins. For a NaN they are
    # _INT32_MAX + place, so that the last NaN wins.
    countdown = np.arange(_INT32_MAX, _INT32_MAX - math.prod(size), -1).reshape(size)
    keys += countdown
    if is_nan is not None:
        np.copyto(keys, (_INT32_MAX << 32) + 2 * _INT32_MAX - countdown, where=is_nan)
    return keys


def _ordered_bits(x: Array) -> tuple[Array, Array | None]:
    """Integers that sort like the floats `x`, with -0 equal to +0, and the NaN mask or None."""
    bits = x.view(f"i{x.itemsize}")
    infinity = np.array(np.inf, x.dtype).view(bits.dtype)
    ordered = bits & np.iinfo(bits.dtype).max
    is_nan = ordered > infinity if ordered.max() > infinity else None
    ordered *= np.sign(bits)
    return ordered, is_nan


def _places(keys: Array) -> Array:
    signed = keys.imag if keys.dtype.kind == "c" else (keys & 0xFFFFFFFF) - _INT32_MAX
    return np.abs(signed).astype(np.int64, copy=False)


def _in_plane(places: Array, region: Region, size: Sizes) -> Array:
    """Turn places in a region of a plane into places in the whole plane."""
    corner = np.ravel_multi_index([part.start for part in region], size)
    if shape_of(region)[1:] == size[1:]:
        return places + corner if corner else places
    steps = [np.arange(n) * math.prod(size[axis + 1 :]) for axis, n in enumerate(shape_of(region))]
    return functools.reduce(np.add.outer, steps).take(places, mode="clip") + corner


def _dense(x: Array, rank: int) -> Array:
    """`x`, or a copy, without gaps and with each plane in row-major order."""
    if not is_channels_last(x, rank):
        return np.ascontiguousarray(x)
    return _channels_first(np.ascontiguousarray(_channels_last(x, rank)), rank)


def _channels_last(x: Array, rank: int) -> Array:
    # `np.moveaxis` takes as long as a pass over a small block.
    return x.transpose(*range(x.ndim - rank - 1), *range(-rank, 0), -rank - 1)


def _channels_first(x: Array, rank: int) -> Array:
    return x.transpose(*range(x.ndim - rank - 1), -1, *range(-rank - 1, -1))


def _addresses(dense: Array, places: Array, rank: int) -> Array:
    """Turn places in the planes of a `_dense` array into places in its memory."""
    *outer, channels = dense.shape[:-rank]
    area = math.prod(dense.shape[-rank:])
    planes = np.arange(math.prod(outer) * channels).reshape(dense.shape[:-rank] + (1,) * rank)
    if dense.flags.c_contiguous:
        return places + planes * area
    return places * channels + (planes // channels * channels * area + planes % channels)


def _read(dense: Array, places: Array, rank: int) -> Array:
    addresses, memory = _addresses(dense, places, rank), dense.ravel("K")
    if dense.flags.c_contiguous:
        return memory.take(addresses, mode="clip")
    return _channels_first(memory.take(_channels_last(addresses, rank), mode="clip"), rank)


def _route(rank: int, grad: Array, indices: Array, out: Array) -> None:
    if _check_indices(indices, -1, out.shape[-rank:]) == -1:
        grad, indices = np.where(indices == -1, 0, grad), np.maximum(indices, 0)
    for target, addresses, values in _targets(rank, grad, indices, out):
        if (terms := widen(values)).dtype == target.dtype:
            np.add.at(target, addresses, terms)
        else:
            # Only the elements that get a gradient are converted to float32 and summed.
            sums = np.empty(target.shape, terms.dtype)
            sums[addresses] = 0
            np.add.at(sums, addresses, terms)
            target[addresses] = sums[addresses].astype(target.dtype)


def _targets(
    rank: int, values: Array, indices: Array, out: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """For each block of `out`, yield its zeroed flat memory, addresses in it, and values."""
    area = max(math.prod(out.shape[-rank:]), _KEY_ELEMENTS * math.prod(values.shape[-rank:]))
    # The channels of a pixel stay together if they are neighbours in memory.
    split = out.ndim - rank - is_channels_last(out, rank)
    for planes in tiles(out.shape[:split], area * math.prod(out.shape[split:-rank])):
        target = _dense(block := out[planes], rank)
        clear(target)
        pair = _addresses(target, indices[planes], rank), values[planes]
        addresses, terms = (
            (each if target.flags.c_contiguous else _channels_last(each, rank)).ravel()
            for each in pair
        )
        yield target.ravel("K"), addresses, terms
        if not np.may_share_memory(target, block):
            block[...] = target


def _check_indices(indices: Array, least: int, size: Sizes) -> int:
    """Raise for an index below `least` or outside the plane. Return the lowest index, at most 0."""
    lowest, highest = indices.min(initial=0), indices.max(initial=least - 1)
    if lowest < least or highest >= math.prod(size):
        invalid = lowest if lowest < least else highest
        raise RuntimeError(f"Found an invalid max index: {invalid} (planes are of size {size})")
    return int(lowest)
