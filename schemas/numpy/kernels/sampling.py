"""Uniform numbers, and random choices: categories, coin flips and dropout."""

import numpy as np

from ._scalars import float_info, limits
from ._types import Array, DType, Generator
from .elementary import from_parts


def uniform(x: Array, low: float, high: float, generator: Generator) -> Array:
    if x.dtype.kind == "c":
        return from_parts(*(uniform(part, low, high, generator) for part in (x.real, x.imag)))
    drawn = generator.random(x.shape, np.float64 if x.dtype == np.float64 else np.float32)
    drawn *= high - low
    drawn += low
    result = drawn.astype(x.dtype, copy=False)
    # Rounding can reach the upper bound, which the range leaves out.
    result[result == x.dtype.type(high)] = low
    return result


def random(x: Array, generator: Generator) -> Array:
    return random_between(x, 0, None, generator)


def random_below(x: Array, high: int, generator: Generator) -> Array:
    return random_between(x, 0, high, generator)


def random_between(x: Array, low: int, high: int | None, generator: Generator) -> Array:
    if high is None and low == -(2**63):
        return generator.integers(low, 2**63, x.shape)
    if high is None:
        high = min(_largest_exact_integer(x.dtype) + 1, 2**63)
    if x.dtype.kind not in "biu":
        low, high = _round_up(low, x.dtype), 1 - _round_up(1 - high, x.dtype)
        if low >= high:
            raise RuntimeError(f"random_ found no {x.dtype} value between 'from' and 'to'")
    return generator.integers(low, high, x.shape)


def _largest_exact_integer(dtype: DType) -> int:
    return limits(dtype)[1] if dtype.kind in "biu" else 2 ** (float_info(dtype).nmant + 1)


def _round_up(value: int, dtype: DType) -> int:
    """The least integer from `value` on that the floating `dtype` holds exactly."""
    spacing = 1 << (abs(value) // _largest_exact_integer(dtype)).bit_length()
    return -(-value // spacing) * spacing


def multinomial(weights: Array, count: int, replacement: bool, generator: Generator) -> Array:
    _check_weights(weights)
    if not replacement:
        # Each category is a clock that rings at its own rate, and is drawn when it rings.
        times = np.log(generator.standard_exponential(weights.shape)) - np.log(weights)
        if count == 1:
            return times.argmin(axis=-1, keepdims=True)
        return times.argsort(axis=-1)[..., :count]
    edges = weights.cumsum(axis=-1, dtype=np.float64)
    edges /= edges[..., -1:]
    drawn = generator.random((*weights.shape[:-1], count))
    result = np.empty(drawn.shape, np.int64)
    for row in np.ndindex(weights.shape[:-1]):
        result[row] = edges[row].searchsorted(drawn[row], side="right")
    return result


def _check_weights(weights: Array) -> None:
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    if not weights.any(axis=-1).all():
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")


def bernoulli(p: Array, generator: Generator) -> Array:
    return bernoulli_tensor(p, p, generator)


def bernoulli_tensor(x: Array, p: Array, generator: Generator) -> Array:
    if not ((p >= 0) & (p <= 1)).all():
        raise RuntimeError("bernoulli_ expects all elements of p to be in [0, 1]")
    return generator.random(x.shape) < p


def bernoulli_scalar(x: Array, p: float, generator: Generator) -> Array:
    return generator.random(x.shape) < p


def dropout(
    x: Array, p: float, train: bool | None, *, generator: Generator, out: tuple[Array, Array]
) -> None:
    result, keep = out
    if train is False:
        result[...], keep[...] = x, True
        return
    # Each 64-bit draw decides two elements, and drawing is most of the cost.
    drawn = generator.integers(2**64, size=(x.size + 1) // 2, dtype=np.uint64).view(np.uint32)
    np.greater_equal(drawn[: x.size].reshape(x.shape), round(p * 2**32), keep)
    dropout_backward(x, keep, 1 / (1 - p) if p < 1 else 0, out=result)


def dropout_backward(grad: Array, keep: Array, scale: float, *, out: Array) -> None:
    np.multiply(grad, keep, out)
    out *= scale
