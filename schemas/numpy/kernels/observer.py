"""The fused observer of quantization-aware training.

It follows a tensor's range with a moving average, fits a grid to that range, and rounds to it.
The last bit of a scale can move values to other levels, so each step has the CPU's precision.
"""

import numpy as np

from . import quantization
from ._types import Array

# The least normal float16, so that hardware can hold any scale.
_LEAST_SCALE = np.float32(6.1e-5)
_SCALE_OF_NO_RANGE = np.float32(0.1)


def observe_and_quantize(
    x: Array,
    observer_on: Array,
    fake_quant_on: Array,
    running_min: Array,
    running_max: Array,
    scale: Array,
    zero_point: Array,
    averaging: float,
    low: int,
    high: int,
    axis: int,
    per_channel: bool,
    symmetric: bool,
) -> tuple[Array, Array]:
    if observer_on.item():
        others = tuple(dim for dim in range(x.ndim) if dim != axis or not per_channel)
        for running, seen in ((running_min, x.min(others)), (running_max, x.max(others))):
            seen = seen.reshape(running.shape).astype(running.dtype)
            running[...] = np.where(np.isinf(running), seen, running + averaging * (seen - running))
    if not fake_quant_on.item():
        return x, np.ones(x.shape, np.bool_)
    least, most = (each.reshape(-1).astype(np.float32) for each in (running_min, running_max))
    scales, zeros = _grid(least, most, low, high, symmetric)
    scale[...], zero_point[...] = scales.reshape(scale.shape), zeros.reshape(zero_point.shape)
    if per_channel:
        return quantization.per_channel(x, scales, zeros, axis, low, high)
    return quantization.quantize(x, scales[0], int(zeros[0]), low, high)


def _grid(least: Array, most: Array, low: int, high: int, symmetric: bool) -> tuple[Array, Array]:
    """The scales and zero points of grids that cover these ranges, and have zero as a level."""
    steps = high - low
    is_centred = symmetric & (least < 0) & (most > 0)
    below, above = -(steps // 2 + 1), steps // 2
    step = np.maximum(least / below, most / above)
    least = np.where(is_centred, step * below, np.minimum(least, 0))
    most = np.where(is_centred, step * above, np.maximum(most, 0))

    fitted = ((most.astype(np.float64) - least) / steps).astype(np.float32)
    fitted[np.isinf(1 / fitted)] = _SCALE_OF_NO_RANGE
    scale = np.maximum(fitted, _LEAST_SCALE)
    # A range that is too narrow is stretched about zero. `down` and `up` are its ends, in steps.
    down, up = ((end * (scale / fitted)).astype(np.float64) / scale for end in (least, most))
    # Either end gives the zero point. The one with smaller terms has the smaller rounding error.
    zero = np.where(abs(low) - down < abs(high) + up, low - down, high - up)
    zero[is_centred] = (low + high) / 2
    return scale, np.rint(zero.clip(low, high)).astype(np.int32)
