"""Joining, reversing, rotating and masking by position."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ._axes import Axes, along, wrap_dims
from ._conversion import as_bits, as_runs, as_unsigned
from ._types import Array

# Starting a loop over a contiguous run costs NumPy about as much as adding this many elements.
_SHORT_RUN = 16


def cat(tensors: list[Array], dim: int, *, out: Array) -> None:
    # For legacy reasons, cat accepts a tensor of shape (0,) among tensors of any shape.
    if parts := [tensor for tensor in tensors if tensor.size]:
        np.concatenate(parts, dim, out=out, casting="unsafe")


def flip(x: Array, dims: Axes, *, out: Array) -> None:
    axes = wrap_dims(dims, x.ndim)
    x, out = as_bits(x), as_bits(out)
    if axes and x.size and x.flags.c_contiguous and out.flags.c_contiguous:
        if (kept := max(axes) + 1) < x.ndim:
            x, out = (as_runs(each.reshape(*x.shape[:kept], -1)) for each in (x, out))
        elif x.itemsize == 1 and not x.shape[-1] % 8:
            # Copying between byte orders reverses eight one-byte elements at a time.
            x, out = x.view(">u8"), out.view("<u8")
    np.copyto(out, np.flip(x, axes))


def roll(x: Array, shifts: tuple[int, ...], dims: Axes) -> Array:
    if not x.size:
        return x
    return np.roll(x, shifts, dims) if dims else np.roll(x, shifts[0])


def tril(x: Array, diagonal: int, *, out: Array) -> None:
    _keep_diagonals(x, _diagonals(x) <= diagonal, out)


def triu(x: Array, diagonal: int, *, out: Array) -> None:
    _keep_diagonals(x, _diagonals(x) >= diagonal, out)


def _diagonals(x: Array) -> Array:
    return np.arange(1 - x.shape[-2], x.shape[-1]) if x.size else np.arange(0)


def _keep_diagonals(x: Array, kept: Array, out: Array) -> None:
    if not x.size:
        return
    parts = [(x.real, out.real), (x.imag, out.imag)] if x.itemsize > 8 else [(x, out)]
    mask = sliding_window_view(kept.astype(f"u{min(x.itemsize, 8)}"), x.shape[-1])[::-1]
    if x.shape[-1] <= _SHORT_RUN:
        mask = mask.copy()
    for source, target in parts:
        # Multiplying the bits, unlike the numbers, also clears infinities and NaN.
        np.multiply(as_unsigned(source), mask, as_unsigned(target))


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
    if not grad.size:
        return result
    grad = np.atleast_2d(grad)
    windows = sliding_window_view(result, size, axis, writeable=True)[along(axis, np.s_[::step])]
    # Windows may overlap, and += must not write an element twice. So each pass adds either one
    # whole window, or a slice of every window that is no longer than `step`.
    width = step if step == size or step >= _SHORT_RUN else 1
    if grad.shape[axis] * width < size:
        passes = [along(axis, window) for window in range(grad.shape[axis])]
    else:
        passes = [
            along(result.ndim, slice(start, start + width)) for start in range(0, size, width)
        ]
    for part in passes:
        windows[part] += grad[part]
    return result
