"""Planning and launching the passes of a reduction, for the kernels of kernels/_reduce.jinja.

A pass reads its input in memory order, and reduces pieces of one dimension. If there are several
pieces, or other dimensions to reduce, it writes a matrix of partial results with one column for
each final result. The next pass reduces that matrix.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...launching import RUN, Kernel
from ._geometry import ceil_div

Dims = Sequence[int]

# Note [Blocks of terms] in kernels/_accumulate.jinja says how many terms an item can add
# accurately.
_STRIDED_PIECE = 256
_CONSECUTIVE_PIECE = min(max(2 * RUN, _STRIDED_PIECE), 8192)
_LANES = 32
_MOST_COLUMNS = max(RUN // 16, 1)
_MOST_OUTER_AXES = 6


class Reduction(NamedTuple):
    of_elements: Kernel
    of_partials: Kernel


class _Axis(NamedTuple):
    size: int
    stride: int
    place: int = 0
    """The stride of this axis in the pass's output."""


class _Pass(NamedTuple):
    items: int
    partials: int
    """How many partial values the pass writes for each final result."""
    layout: tuple[int | tuple[int, ...], ...]


def named_or_all(x: Tensor, dims: Dims | int | None) -> Dims:
    """The dimensions to reduce, by the usual rule that None or an empty list means all of them."""
    return (dims,) if isinstance(dims, int) else dims or range(x.dim())


def extent(x: Tensor, out: Tensor) -> int:
    """How many elements of `x` are reduced into each element of `out`."""
    return x.numel() // out.numel()


def reduce_into(
    out: Tensor,
    x: Tensor,
    dims: Dims,
    reduction: Reduction,
    dtype: torch.dtype,
    shared: tuple[float, ...] = (),
    own: tuple[Tensor | float, ...] = (),
) -> None:
    """Reduce `x` over `dims` into `out`, with kernels that write `dtype`.

    Every pass gets the extra arguments `shared`, and the first pass also gets `own`.
    """
    passes = _passes(x.shape, x.stride(), tuple(dims))
    if passes is None:
        x, dims = _as_rows(x, dims, out.numel()), (1,)
        return reduce_into(out, x, dims, reduction, dtype, shared, own)
    kernel, source = reduction.of_elements, x
    for items, partials, layout in passes:
        is_direct = partials == 1 and out.dtype == dtype and out.is_contiguous()
        target = out if is_direct else x.new_empty(partials * out.numel(), dtype=dtype)
        kernel(items, target, source, *layout, *shared, *own)
        kernel, source, own = reduction.of_partials, target, ()
    if source is not out:
        out.copy_(source.view(out.shape))


def _as_rows(x: Tensor, dims: Dims, results: int) -> Tensor:
    return x.movedim(tuple(dims), tuple(range(-len(dims), 0))).reshape(results, -1)


@functools.lru_cache(1024)
def _passes(shape: Dims, strides: Dims, dims: Dims) -> list[_Pass] | None:
    """The passes to launch, or None if the kernel cannot take so many dimensions, even merged."""
    removed = {dim % len(shape) for dim in dims} if shape else set()
    axes = [_Axis(size, stride) for size, stride in zip(shape, strides, strict=True)]
    kept = _placed(_merged([axis for dim, axis in enumerate(axes) if dim not in removed]), 1)
    # The terms may be combined in any order, so they are taken in memory order.
    reduced = _merged(sorted((axes[dim] for dim in removed), key=lambda axis: -axis.stride))
    results = math.prod(axis.size for axis in kept)
    if 0 in shape:
        kept, reduced = [_Axis(results, 0, 1)], [_Axis(0, 0)]
    reduced = reduced or [_Axis(1, 0)]
    if len(kept) + len(reduced) > _MOST_OUTER_AXES + 2:
        return None
    passes = [_pass(kept, reduced, results)]
    while (partials := passes[-1].partials) > 1:
        passes.append(_pass([_Axis(results, 1, 1)], [_Axis(partials, results)], results))
    return passes


def _pass(kept: list[_Axis], reduced: list[_Axis], results: int) -> _Pass:
    *later, along = sorted(reduced, key=lambda axis: (_is_long_run(axis), axis.size))
    piece = _CONSECUTIVE_PIECE if along.stride == 1 else _STRIDED_PIECE
    pieces = max(ceil_div(along.size, piece), 1)
    partials = pieces * math.prod(axis.size for axis in later)
    others = [*kept, *_placed(later, pieces * results)] or [_Axis(1, 0)]
    *outer, columns = sorted(others, key=lambda axis: (axis.stride == 1, axis.size))
    side_by_side = along.stride != 1 and columns.stride == 1
    width = _MOST_COLUMNS if side_by_side else max(RUN // max(along.size, 1), 1)
    tiles = ceil_div(columns.size, width)
    outer.sort(key=lambda axis: -axis.stride)
    sizes, strides, places = zip(*outer, strict=True) if outer else ((), (), ())
    layout = (along.size, along.stride, piece, pieces, *columns, width, tiles, results)
    layout_of_outer = (len(outer), sizes, strides, places)
    items = math.prod(sizes) * pieces * tiles
    return _Pass(items, partials, (*layout, int(partials == 1), *layout_of_outer))


def _is_long_run(axis: _Axis) -> bool:
    return axis.stride == 1 and axis.size >= _LANES


def _merged(axes: list[_Axis]) -> list[_Axis]:
    merged: list[_Axis] = []
    for axis in axes:
        if axis.size == 1:
            continue
        if merged and merged[-1].stride == axis.size * axis.stride:
            axis = _Axis(merged.pop().size * axis.size, axis.stride)
        merged.append(axis)
    return merged


def _placed(axes: list[_Axis], place: int) -> list[_Axis]:
    """`axes` with contiguous output strides, of which the innermost is `place`."""
    placed = []
    for axis in reversed(axes):
        placed.append(axis._replace(place=place))
        place *= axis.size
    return placed[::-1]
