"""Joining, reversing, rotating, repeating and masking by position."""

import collections
from collections.abc import Sequence

import torch
from torch import Tensor

from ...launching import RUN, Fault, Kernel
from ._geometry import ceil_div
from ._indices import Bounds, checked, with_a_dim
from ._walks import coordinate, launch_walks, plan_walks, replaced

_REVERSE = Kernel("shapes.reverse")
_TRIANGLE = Kernel("shapes.triangle")
_SEGMENTS = Kernel("shapes.segments")
_FOLD_WINDOWS = Kernel("shapes.fold_windows")

_REPEATS = Bounds(Fault(RuntimeError, "repeats can not be negative, but one is {0}"))
_EXCESS = Bounds(
    Fault(
        RuntimeError,
        "allocated size does not match required size: the repeats sum to output_size + {0}",
    )
)


def cat(tensors: Sequence[Tensor], dim: int, *, out: Tensor) -> None:
    # For legacy reasons, cat accepts a tensor of shape (0,) among tensors of any shape.
    parts = [tensor for tensor in tensors if tensor.numel()]
    places = out.split_with_sizes([part.shape[dim] for part in parts], dim)
    for place, part in zip(places, parts, strict=True):
        place.copy_(part)


def flip(x: Tensor, dims: Sequence[int], *, out: Tensor) -> None:
    strides = list(x.stride())
    for dim in dims if strides else ():
        strides[dim] *= -1
    launch_walks(_REVERSE, plan_walks(x.shape, out.stride(), tuple(strides)), out, x)


def roll(x: Tensor, shifts: Sequence[int], dims: Sequence[int], *, out: Tensor) -> None:
    if not dims:
        flat = out if out.is_contiguous() else out.new_empty(out.shape)
        roll(x.reshape(-1), shifts, [0], out=flat.view(-1))
        if flat is not out:
            out.copy_(flat)
        return
    totals: collections.Counter[int] = collections.Counter()
    for shift, dim in zip(shifts, dims, strict=True):
        totals[dim % x.dim()] += shift
    blocks = [(out, x)]
    for dim, total in totals.items():
        if shift := total % x.shape[dim]:
            rest = x.shape[dim] - shift
            blocks = [
                (target.narrow(dim, to, length), source.narrow(dim, start, length))
                for target, source in blocks
                for to, start, length in ((shift, 0, rest), (0, rest, shift))
            ]
    for target, source in blocks:
        target.copy_(source)


def triu(x: Tensor, diagonal: int, *, out: Tensor) -> None:
    # A walk's offsets are never negative, so the diagonals are numbered from the lower left corner.
    _triangle(x, (-1, 1), x.shape[-2] - 1 + diagonal, out)


def tril(x: Tensor, diagonal: int, *, out: Tensor) -> None:
    _triangle(x, (1, -1), x.shape[-1] - 1 - diagonal, out)


def _triangle(x: Tensor, rise: tuple[int, int], lowest: int, out: Tensor) -> None:
    walks = plan_walks(x.shape, out.stride(), x.stride(), (0,) * (x.dim() - 2) + rise)
    launch_walks(_TRIANGLE, walks, out, x, max(0, min(lowest, sum(x.shape[-2:]))))


def repeat_interleave(repeats: Tensor, output_size: int | None) -> Tensor:
    if not len(repeats):
        return repeats.new_empty(0)
    ends = checked(repeats, torch.iinfo(torch.int64).max, _REPEATS).cumsum(0)
    if output_size is None:
        output_size = int(ends[-1])
    else:
        checked(ends[-1] - output_size, 1, _EXCESS)
    out = repeats.new_empty(output_size)
    number_segments(out, ends[:-1])
    return out


def number_segments(out: Tensor, bounds: Tensor) -> None:
    """Fill the contiguous vector `out` with segment numbers. The int64 `bounds` cut it."""
    _SEGMENTS(ceil_div(len(out), RUN), out, bounds, len(bounds), len(out))


def unfold_backward(
    grad: Tensor, input_sizes: Sequence[int], dim: int, size: int, step: int, *, out: Tensor
) -> None:
    if not out.dim():
        out, grad = out.view(1), with_a_dim(grad).unsqueeze(0)
    dim %= out.dim()
    *strides, pitch = grad.stride()
    of_grad = replaced(tuple(strides), dim, 0)
    walks = plan_walks(out.shape, out.stride(), of_grad, coordinate(out.dim(), dim))
    launch_walks(_FOLD_WINDOWS, walks, out, grad, grad.shape[dim], size, step, strides[dim], pitch)
