"""Activation functions and their gradients. GELU has a module of its own."""

import numpy as np

from ._elementwise import blocks, zero_where
from ._scalars import convert
from ._types import Array, Generator, Scalar
from .selection import clamp


def relu(x: Array, *, out: Array) -> None:
    clamp(x, 0, None, out=out, result_dtype=x.dtype)


def add_relu(x: Array, y: Array | Scalar, alpha: Scalar) -> Array:
    return np.maximum(x + convert(alpha, x.dtype) * y, 0)


def threshold(x: Array, limit: Scalar, value: Scalar) -> Array:
    return np.where(x <= convert(limit, x.dtype), convert(value, x.dtype), x)


def threshold_backward(grad: Array, x: Array, limit: Scalar, *, out: Array) -> None:
    zero_where(x <= convert(limit, x.dtype), grad, out)


def leaky_relu(x: Array, slope: Array | Scalar, *, out: Array) -> None:
    np.multiply(x, _slopes(x, slope), out)


def leaky_relu_backward(grad: Array, x: Array, slope: Scalar, is_result: bool) -> Array:
    return grad * _slopes(x, slope)


def prelu_backward(grad: Array, x: Array, weight: Array) -> tuple[Array, Array]:
    return grad * _slopes(x, weight), np.where(x > 0, 0, x * grad)


def _slopes(x: Array, slope: Array | Scalar) -> Array:
    """1 where `x` is positive, and `slope` elsewhere."""
    if np.ndim(slope) == 0 and 0 <= slope <= 1:
        # np.where branches on each element, which is slow when the signs are random.
        return (x > 0).astype(x.dtype).clip(slope, 1)
    return np.where(x > 0, x.dtype.type(1), slope)


def rrelu_with_noise(
    x: Array, noise: Array, lower: Scalar, upper: Scalar, training: bool, generator: Generator
) -> Array:
    if not training:
        return x * _slopes(x, (lower + upper) / 2)
    noise[...] = np.where(x <= 0, generator.uniform(lower, upper, x.shape), 1)
    return x * noise


def elu(x: Array, alpha: Scalar, scale: Scalar, input_scale: Scalar) -> Array:
    return np.where(x < 0, np.expm1(x * input_scale) * (alpha * scale), x * scale)


def elu_backward(
    grad: Array, alpha: Scalar, scale: Scalar, input_scale: Scalar, is_result: bool, x: Array
) -> Array:
    curve = x + alpha * scale if is_result else alpha * scale * np.exp(x * input_scale)
    return grad * np.where(x > 0, scale, input_scale * curve)


def sigmoid(x: Array, *, out: Array) -> None:
    for piece, result in blocks(x, out):
        np.divide(1, 1 + np.exp(-piece), result)


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def sigmoid_backward(grad: Array, output: Array, *, out: Array) -> None:
    for upstream, y, result in blocks(grad, output, out):
        np.multiply(upstream, ((1 - y) * y).conj(), result)


def tanh_backward(grad: Array, output: Array, *, out: Array) -> None:
    for upstream, y, result in blocks(grad, output, out):
        np.multiply(upstream, (1 - np.square(y)).conj(), result)


def silu(x: Array, *, out: Array) -> None:
    for piece, result in blocks(x, out):
        np.divide(piece, 1 + np.exp(-piece), result)


def silu_backward(grad: Array, x: Array, *, out: Array) -> None:
    for upstream, piece, result in blocks(grad, x, out):
        gate = _sigmoid(piece)
        np.multiply(upstream, gate * (1 + piece * (1 - gate)), result)


def mish_backward(grad: Array, x: Array) -> Array:
    gate = np.tanh(np.log1p(np.exp(x)))
    return grad * (gate + x * _sigmoid(x) * (1 - gate * gate))


def softplus(x: Array, beta: Scalar, limit: Scalar) -> Array:
    scaled = x * beta
    return np.where(scaled > limit, x, np.log1p(np.exp(scaled)) / beta)


def softplus_backward(grad: Array, x: Array, beta: Scalar, limit: Scalar) -> Array:
    scaled = x * beta
    return np.where(scaled > limit, grad, grad * _sigmoid(scaled))


def log_sigmoid(x: Array) -> tuple[Array, Array]:
    decay = np.exp(-np.abs(x))
    return np.minimum(x, 0) - np.log1p(decay), decay


def log_sigmoid_backward(grad: Array, x: Array, buffer: Array) -> Array:
    # PyTorch's own formulas pass an empty buffer on some devices, so it is not relied on.
    return grad * _sigmoid(-x)


def glu(x: Array, dim: int) -> Array:
    value, gate = np.split(x, 2, dim)
    return value * _sigmoid(gate)


def glu_backward(grad: Array, x: Array, dim: int) -> Array:
    value, gate = np.split(x, 2, dim)
    opening = _sigmoid(gate)
    return np.concatenate([grad * opening, grad * value * opening * (1 - opening)], dim)


def glu_jvp(result: Array, x: Array, dx: Array, dim: int) -> Array:
    opening = _sigmoid(np.split(x, 2, dim)[1])
    dvalue, dgate = np.split(dx, 2, dim)
    return dvalue * opening + result * dgate * (1 - opening)


def glu_backward_jvp(
    grad_x: Array, grad: Array, x: Array, dgrad: Array, dx: Array, dim: int
) -> Array:
    (value, gate), (dvalue, dgate) = np.split(x, 2, dim), np.split(dx, 2, dim)
    opening = _sigmoid(gate)
    slope = opening * (1 - opening)
    by_value = dgrad * opening + grad * slope * dgate
    by_gate = slope * (dgrad * value + grad * (dvalue + value * (1 - 2 * opening) * dgate))
    return np.concatenate([by_value, by_gate], dim)


def hardtanh_backward(grad: Array, x: Array, low: Scalar, high: Scalar, *, out: Array) -> None:
    zero_where((x <= low) | (x >= high), grad, out)


def hardsigmoid_backward(grad: Array, x: Array, *, out: Array) -> None:
    zero_where(~(np.abs(x) < 3), grad / 6, out)


def hardswish_backward(grad: Array, x: Array) -> Array:
    return np.where(x <= -3, 0, np.where(x >= 3, grad, grad * (x / 3 + 0.5)))


def hardshrink(x: Array, radius: Scalar, *, out: Array) -> None:
    shrink_backward(x, x, radius, out=out)


def softshrink(x: Array, radius: Scalar) -> Array:
    return x - x.clip(-radius, radius)


def shrink_backward(grad: Array, x: Array, radius: Scalar, *, out: Array) -> None:
    zero_where(np.abs(x) <= x.dtype.type(radius), grad, out)
