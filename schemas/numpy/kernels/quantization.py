"""Fake quantization: rounding to a grid of `scale * (level - zero_point)`, and its gradients."""

import numpy as np

from ._summation import total
from ._types import Array


def quantize(
    x: Array, scale: Array | float, zero_point: Array | int, low: int, high: int
) -> tuple[Array, Array]:
    # PyTorch multiplies by the float32 reciprocal of the scale, which decides how ties round.
    level = np.rint(x * (1 / np.asarray(scale, np.float32))) + zero_point
    return _dequantize(level, scale, zero_point, low, high)


def per_tensor_if_enabled(
    x: Array, scale: Array, zero_point: Array, enabled: Array, low: int, high: int
) -> tuple[Array, Array]:
    if not enabled.item():
        return x, np.ones(x.shape, np.bool_)
    return quantize(x, scale.item(), _integer(zero_point), low, high)


def per_channel(
    x: Array, scale: Array, zero_point: Array, axis: int, low: int, high: int
) -> tuple[Array, Array]:
    scale, zero_point = _along(axis, x, scale, zero_point)
    if zero_point.dtype.kind != "f":
        if (found := zero_point[(zero_point < low) | (zero_point > high)]).size:
            raise RuntimeError(
                f"`zero_point` must be between `quant_min` and `quant_max`, but {found[0]} is not "
                f"in [{low}, {high}]"
            )
        return quantize(x, scale, zero_point.astype(x.dtype), low, high)
    return _quantize_shifted(x, scale, zero_point, low, high)


def learnable_per_tensor(
    x: Array, scale: Array, zero_point: Array, low: int, high: int, grad_factor: float
) -> Array:
    zero = _integer(_nearest_level(zero_point, low, high))
    return quantize(x, scale.flat[0], zero, low, high)[0]


def learnable_per_channel(
    x: Array, scale: Array, zero_point: Array, axis: int, low: int, high: int, grad_factor: float
) -> Array:
    zero = _nearest_level(zero_point, low, high).astype(np.int32)
    return per_channel(x, scale, zero, axis, low, high)[0]


def learnable_per_tensor_backward(
    grad: Array, x: Array, scale: Array, zero_point: Array, low: int, high: int, grad_factor: float
) -> tuple[Array, Array, Array]:
    # Only in this operator, PyTorch rounds by adding 0.5 and truncating, which differs below zero.
    zero = np.trunc((zero_point + 0.5).clip(low, high)).flat[0]
    by_x, by_scale, by_zero = _gradients(grad, x, scale.flat[0], zero, low, high)
    return by_x, grad_factor * by_scale.sum()[None], grad_factor * by_zero.sum()[None]


def learnable_per_channel_backward(
    grad: Array,
    x: Array,
    scale: Array,
    zero_point: Array,
    axis: int,
    low: int,
    high: int,
    grad_factor: float,
) -> tuple[Array, Array, Array]:
    scale, zero = _along(axis, x, scale, _nearest_level(zero_point, low, high))
    by_x, by_scale, by_zero = _gradients(grad, x, scale, zero, low, high)
    others = tuple(dim for dim in range(x.ndim) if dim != axis)
    return by_x, grad_factor * total(by_scale, others), grad_factor * total(by_zero, others)


def _quantize_shifted(
    x: Array, scale: Array, zero_point: Array, low: int, high: int
) -> tuple[Array, Array]:
    """Add the zero point before rounding, as PyTorch does where it is a floating-point number."""
    return _dequantize(np.rint(x * (1 / scale) + zero_point), scale, zero_point, low, high)


def _dequantize(
    level: Array, scale: Array | float, zero_point: Array | int, low: int, high: int
) -> tuple[Array, Array]:
    """Return the value of the nearest level within bounds, and whether `level` was within them."""
    bounded = np.fmin(np.fmax(level, low), high)
    return (bounded - zero_point) * np.asarray(scale, np.float32), bounded == level


def _gradients(
    grad: Array, x: Array, scale: Array, zero_point: Array, low: int, high: int
) -> tuple[Array, Array, Array]:
    """The straight-through gradients for the input, the scale and the zero point, not summed."""
    value, inside = _quantize_shifted(x, scale, zero_point, low, high)
    by_scale = grad * np.where(inside, value - x, value) / scale
    return grad * inside, by_scale, np.where(inside, 0, -grad * scale)


def _integer(zero_point: Array) -> int:
    if not np.isfinite(value := zero_point.flat[0]):
        raise RuntimeError(f"`zero_point` must be an integer, but got {value}")
    return int(value)


def _nearest_level(zero_point: Array, low: int, high: int) -> Array:
    return np.rint(zero_point).clip(low, high)


def _along(axis: int, x: Array, scale: Array, zero_point: Array) -> tuple[Array, Array]:
    """Shape the parameters of each channel so that they broadcast against `x`."""
    shape = (-1,) + (1,) * (x.ndim - axis - 1)
    return scale.reshape(shape), zero_point.reshape(shape)
