"""Activation functions and their gradients. GELU has a module of its own."""

import numpy as np

from ._elementwise import select, zero_where
from ._scalars import convert
from ._types import Array, DType, Generator, Scalar
from .selection import clamp


def relu(x: Array, *, out: Array) -> None:
    clamp(x, 0, None, out=out, result_dtype=x.dtype)


def add_relu(x: Array, y: Array | Scalar, alpha: Scalar) -> Array:
    return np.maximum(x + convert(alpha, x.dtype) * y, 0)


def threshold(x: Array, limit: Scalar, value: Scalar, *, out: Array) -> None:
    select(x <= convert(limit, x.dtype), x.dtype.type(convert(value, x.dtype)), x, out)


def threshold_backward(grad: Array, x: Array, limit: Scalar, *, out: Array) -> None:
    zero_where(x <= convert(limit, x.dtype), grad, out)


def leaky_relu(x: Array, slope: Array | Scalar, *, out: Array) -> None:
    if np.ndim(slope) == 0 and 0 < slope <= 1:
        np.maximum(x, x * slope, out=out)
    else:
        np.multiply(x, _slopes(x, slope), out)


def leaky_relu_backward(
    grad: Array, x: Array, slope: Scalar, is_result: bool, *, out: Array
) -> None:
    np.multiply(grad, _slopes(x, slope), out)


def prelu_backward(grad: Array, x: Array, weight: Array, *, out: tuple[Array, Array]) -> None:
    np.multiply(grad, _slopes(x, weight), out[0])
    zero_where(x > 0, x * grad, out[1])


def _slopes(x: Array, slope: Array | Scalar) -> Array:
    """1 where `x` is positive, and `slope` elsewhere."""
    if np.ndim(slope) == 0 and 0 <= slope <= 1:
        return (x > 0).astype(x.dtype).clip(slope, 1)
    return select(x > 0, x.dtype.type(1), np.asarray(slope, x.dtype))


def rrelu_with_noise(
    x: Array, noise: Array, lower: Scalar, upper: Scalar, training: bool, generator: Generator
) -> Array:
    if not training:
        return x * _slopes(x, (lower + upper) / 2)
    noise[...] = generator.uniform(lower, upper, x.shape)
    select(x <= 0, noise, noise.dtype.type(1), noise)
    return x * noise


def elu(x: Array, alpha: Scalar, scale: Scalar, input_scale: Scalar, *, out: Array) -> None:
    select(x < 0, np.expm1(x * input_scale) * (alpha * scale), x * scale, out)


def elu_backward(
    grad: Array,
    alpha: Scalar,
    scale: Scalar,
    input_scale: Scalar,
    is_result: bool,
    x: Array,
    *,
    out: Array,
) -> None:
    curve = x + alpha * scale if is_result else alpha * scale * np.exp(x * input_scale)
    np.multiply(grad, select(x > 0, x.dtype.type(scale), input_scale * curve), out)


def sigmoid(x: Array, *, out: Array) -> None:
    np.divide(1, _reciprocal_sigmoid(x), out)


def logistic(x: Array) -> Array:
    return 1 / _reciprocal_sigmoid(x)


def sigmoid_backward(grad: Array, output: Array, *, out: Array) -> None:
    np.multiply(grad, ((1 - output) * output).conj(), out)


def tanh_backward(grad: Array, output: Array, *, out: Array) -> None:
    np.multiply(grad, (1 - np.square(output)).conj(), out)


def silu(x: Array, *, out: Array) -> None:
    np.divide(x, _reciprocal_sigmoid(x), out)


def silu_backward(grad: Array, x: Array, *, out: Array) -> None:
    gate = logistic(x)
    slope = 1 - gate
    slope *= x
    slope += 1
    slope *= gate
    np.multiply(grad, slope, out)


def mish_backward(grad: Array, x: Array) -> Array:
    gate = np.tanh(np.log1p(np.exp(x)))
    return grad * (gate + x * logistic(x) * (1 - gate * gate))


def softplus(x: Array, beta: Scalar, limit: Scalar, *, out: Array) -> None:
    scaled = x * beta
    select(scaled > limit, x, np.log1p(np.exp(scaled)) / beta, out)


def softplus_backward(grad: Array, x: Array, beta: Scalar, limit: Scalar, *, out: Array) -> None:
    scaled = x * beta
    select(scaled > limit, grad, grad / _reciprocal_sigmoid(scaled), out)


def log_sigmoid(x: Array, *, out: tuple[Array, Array]) -> None:
    result, decay = out
    np.exp(np.copysign(x, -1, decay), decay)
    np.subtract(x.clip(-np.inf, 0), np.log1p(decay, result), result)


def log_sigmoid_backward(grad: Array, x: Array, buffer: Array, *, out: Array) -> None:
    # `buffer` is not used, because PyTorch's derivative formulas pass an empty one on some devices.
    np.divide(grad, 1 + np.exp(x), out)


def glu(x: Array, dim: int, *, out: Array) -> None:
    value, gate = np.split(x, 2, dim)
    np.divide(value, _reciprocal_sigmoid(gate), out)


def glu_backward(grad: Array, x: Array, dim: int, *, out: Array) -> None:
    (value, gate), (by_value, by_gate) = np.split(x, 2, dim), np.split(out, 2, dim)
    opening = _reciprocal_sigmoid(gate)
    np.divide(1, opening, opening)
    np.multiply(grad, opening, by_value)
    closing = np.subtract(1, opening, opening)
    closing *= value
    np.multiply(by_value, closing, by_gate)


def glu_jvp(result: Array, x: Array, dx: Array, dim: int) -> Array:
    opening = logistic(np.split(x, 2, dim)[1])
    dvalue, dgate = np.split(dx, 2, dim)
    return dvalue * opening + result * dgate * (1 - opening)


def glu_backward_jvp(
    grad_x: Array, grad: Array, x: Array, dgrad: Array, dx: Array, dim: int
) -> Array:
    (value, gate), (dvalue, dgate) = np.split(x, 2, dim), np.split(dx, 2, dim)
    opening = logistic(gate)
    slope = opening * (1 - opening)
    by_value = dgrad * opening + grad * slope * dgate
    by_gate = slope * (dgrad * value + grad * (dvalue + value * (1 - 2 * opening) * dgate))
    return np.concatenate([by_value, by_gate], dim)


def hardtanh_backward(grad: Array, x: Array, low: Scalar, high: Scalar, *, out: Array) -> None:
    zero_where((x <= low) | (x >= high), grad, out)


def hardsigmoid_backward(grad: Array, x: Array, *, out: Array) -> None:
    zero_where(~(np.abs(x) < 3), grad / 6, out)


def hardswish_backward(grad: Array, x: Array, *, out: Array) -> None:
    zero_where(x <= -3, select(x >= 3, grad, grad * (x / 3 + 0.5)), out)


def hardshrink(x: Array, radius: Scalar, *, out: Array, result_dtype: DType) -> None:
    shrink_backward(x, x, radius, out=out, result_dtype=result_dtype)


def softshrink(x: Array, radius: Scalar) -> Array:
    return x - x.clip(-radius, radius)


def shrink_backward(
    grad: Array, x: Array, radius: Scalar, *, out: Array, result_dtype: DType
) -> None:
    zero_where(np.abs(x) <= float(result_dtype.type(radius)), grad, out)


def _reciprocal_sigmoid(x: Array) -> Array:
    result = np.asarray(-x)
    np.exp(result, result)
    result += 1
    return result
