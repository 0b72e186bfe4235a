"""Uniform numbers, and random choices: categories, coin flips and dropout."""

import numpy as np

from ._conversion import widened
from ._drawing import computed, drawn
from ._rows import chosen, take_from_rows
from ._scalars import float_info, limits
from ._types import Array, DType, Generator
from .elementary import from_parts
from .searching import search_rows

_BOOL = np.dtype(np.bool_)


def uniform(x: Array, low: float, high: float, generator: Generator) -> Array:
    if x.dtype.kind == "c":
        return from_parts(*(uniform(part, low, high, generator) for part in (x.real, x.imag)))

    def draw(count: int) -> Array:
        samples = generator.random(count, np.float64 if x.dtype == np.float64 else np.float32)
        samples *= high - low
        samples += low
        result = samples.astype(x.dtype, copy=False)
        # Rounding can reach the upper bound, which the range leaves out.
        result[result == x.dtype.type(high)] = low
        return result

    return drawn(draw, x.shape, x.dtype)


def random(x: Array, generator: Generator) -> Array:
    return random_between(x, 0, None, generator)


def random_below(x: Array, high: int, generator: Generator) -> Array:
    return random_between(x, 0, high, generator)


def random_between(x: Array, low: int, high: int | None, generator: Generator) -> Array:
    if high is None and low == -(2**63):
        return _integers(x, low, 2**63, generator)
    if high is None:
        high = min(_largest_exact_integer(x.dtype) + 1, 2**63)
    if x.dtype.kind not in "biu":
        low, high = _round_up(low, x.dtype), 1 - _round_up(1 - high, x.dtype)
        if low >= high:
            raise RuntimeError(f"random_ found no {x.dtype} value between 'from' and 'to'")
    return _integers(x, low, high, generator)


def _integers(x: Array, low: int, high: int, generator: Generator) -> Array:
    return drawn(lambda count: generator.integers(low, high, count), x.shape, widened(x.dtype))


def _largest_exact_integer(dtype: DType) -> int:
    return limits(dtype)[1] if dtype.kind in "biu" else 2 ** (float_info(dtype).nmant + 1)


def _round_up(value: int, dtype: DType) -> int:
    """The least integer >= `value` that the floating `dtype` represents exactly."""
    spacing = 1 << (abs(value) // _largest_exact_integer(dtype)).bit_length()
    return -(-value // spacing) * spacing


def multinomial(weights: Array, count: int, replacement: bool, generator: Generator) -> Array:
    _check_weights(weights)

    def with_replacement(rows: Array) -> Array:
        # Scaled first, since the sum of large weights could overflow.
        edges = np.divide(rows, rows.max(1, keepdims=True), dtype=np.float64)
        edges.cumsum(1, out=edges)
        edges /= edges[:, -1:].copy()
        return search_rows(edges, generator.random((len(rows), count)), right=True)

    def without_replacement(rows: Array) -> Array:
        # The categories with the smallest E / weight, for exponential variates E, are a sample
        # without replacement.
        times = generator.standard_exponential(rows.shape)
        np.log(times, out=times)
        times -= np.log(rows)
        if count == 1:
            return times.argmin(1, keepdims=True)
        earliest = times.argpartition(count - 1)[:, :count]
        return take_from_rows(earliest, take_from_rows(times, earliest).argsort())

    return chosen(with_replacement if replacement else without_replacement, weights, -1, count)[1]


def _check_weights(weights: Array) -> None:
    if not (weights.min(initial=0) >= 0 and weights.max(initial=0) < np.inf):
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    if not weights.any(axis=-1).all():
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")


def bernoulli(p: Array, generator: Generator) -> Array:
    return bernoulli_tensor(p, p, generator)


def bernoulli_tensor(x: Array, p: Array, generator: Generator) -> Array:
    if not (p.min(initial=0) >= 0 and p.max(initial=0) <= 1):
        raise RuntimeError("bernoulli_ expects all elements of p to be in [0, 1]")
    chances = np.broadcast_to(p, x.shape)
    return computed(lambda part: generator.random(len(part)) < part, _BOOL, chances)


def bernoulli_scalar(x: Array, p: float, generator: Generator) -> Array:
    return drawn(lambda count: generator.random(count) < p, x.shape, _BOOL)


def dropout(
    x: Array, p: float, train: bool | None, *, generator: Generator, out: tuple[Array, Array]
) -> None:
    result, keep = out
    if train is False:
        result[...], keep[...] = x, True
        return
    # Each 64-bit draw decides two elements, and drawing is most of the cost.
    bits = generator.integers(2**64, size=(x.size + 1) // 2, dtype=np.uint64).view(np.uint32)
    np.greater_equal(bits[: x.size].reshape(x.shape), round(p * 2**32), keep)
    dropout_backward(x, keep, 1 / (1 - p) if p < 1 else 0, out=result)


def dropout_backward(grad: Array, keep: Array, scale: float, *, out: Array) -> None:
    np.multiply(grad, keep, out)
    out *= scale
