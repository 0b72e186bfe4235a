"""Joining, reversing, rotating and masking by position."""

import numpy as np

from ._axes import Axes, along, wrap_dims
from ._conversion import as_bits
from ._types import Array


def cat(tensors: list[Array], dim: int, *, out: Array) -> None:
    # An empty vector may stand among tensors of any shape.
    if parts := [tensor for tensor in tensors if tensor.size]:
        np.concatenate(parts, dim, out=out, casting="unsafe")


def flip(x: Array, dims: Axes, *, out: Array) -> None:
    np.copyto(as_bits(out), np.flip(as_bits(x), wrap_dims(dims, x.ndim)))


def roll(x: Array, shifts: tuple[int, ...], dims: Axes) -> Array:
    if not x.size:
        return x
    return np.roll(x, shifts, dims) if dims else np.roll(x, shifts[0])


def tril(x: Array, diagonal: int, *, out: Array) -> None:
    np.copyto(out, x)
    np.copyto(as_bits(out), 0, where=~_on_or_below(x, diagonal))


def triu(x: Array, diagonal: int, *, out: Array) -> None:
    np.copyto(out, x)
    np.copyto(as_bits(out), 0, where=_on_or_below(x, diagonal - 1))


def _on_or_below(x: Array, diagonal: int) -> Array:
    rows, columns = x.shape[-2:]
    return np.tri(rows, columns, max(-rows, min(diagonal, columns)), np.bool_)


def repeat_interleave(repeats: Array, output_size: int | None) -> Array:
    if (repeats < 0).any():
        raise RuntimeError("repeats can not be negative")
    if repeats.size and output_size not in (None, repeats.sum()):
        raise RuntimeError(
            f"allocated size does not match required size: output_size is {output_size}, "
            f"but the repeats sum to {repeats.sum()}"
        )
    return np.repeat(np.arange(repeats.size, dtype=repeats.dtype), repeats)


def unfold_backward(
    grad: Array, input_sizes: tuple[int, ...], dim: int, size: int, step: int
) -> Array:
    result = np.zeros(input_sizes or (1,), grad.dtype)
    axis = dim % result.ndim
    grad = np.atleast_2d(grad)
    span = grad.shape[axis] * step
    # One pass for each window, or for each place in a window, whichever are fewer.
    if grad.shape[axis] < size:
        for start, window in zip(range(0, span, step), np.moveaxis(grad, axis, 0), strict=True):
            np.moveaxis(result, axis, -1)[..., start : start + size] += window
    else:
        for offset in range(size):
            result[along(axis, slice(offset, offset + span, step))] += grad[..., offset]
    return result
