"""Operators that treat one spatial axis after another: averages, resizing and padding.

A small kernel first fills a table of *spans*, which say what each position along an axis takes. The
gradient reads the same table backwards, so it too is a sum for each element of its result.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ...launching import RUN, Kernel
from ._geometry import around, ceil_div
from ._working import Results, packed

Step: TypeAlias = Callable[[Tensor, int, Tensor], Any]
"""From a contiguous tensor, fills another that differs in size only along the given dimension."""

_TRANSPOSED_SPANS = Kernel("separable.transposed_spans")
_SUMS = Kernel("separable.sums")

# With WIDE, the kernels of separable.c need this many neighbours.
_LANES = 16


def axis_by_axis(x: Tensor, out: Tensor, steps: Sequence[Step | None], dtype: torch.dtype) -> None:
    """Compute in `dtype`, with a step for each of the last axes, or None where nothing changes."""
    if not x.numel():
        out.zero_()
        return
    work = [(dim, step) for dim, step in enumerate(steps, x.dim() - len(steps)) if step]
    if not work:
        out.copy_(x)
        return
    if not out.is_contiguous():
        order = sorted(range(out.dim()), key=out.stride().__getitem__, reverse=True)
        x, out = x.permute(order), out.permute(order)
        work = [(order.index(dim), step) for dim, step in work]
    # Whole rows are the cheapest to combine, so an outer axis shrinks first and grows last.
    old, new = x.shape, out.shape
    work.sort(key=lambda each: (1, -each[0]) if new[each[0]] > old[each[0]] else (0, each[0]))

    x = packed(x, dtype)
    for dim, step in work[:-1]:
        partial = x.new_empty((*x.shape[:dim], new[dim], *x.shape[dim + 1 :]))
        step(x, dim, partial)
        x = partial
    dim, step = work[-1]
    with Results() as results:
        target = results.written(out, dtype)
        step(x, dim, target)


def shared_out(positions: int, inner: int, cost: int) -> tuple[int, int, bool]:
    """The count of items, the positions for each, and the option WIDE.

    Each position has `inner` neighbours, which read about `cost` elements each.
    """
    run = max(1, RUN // (min(inner, RUN) * max(1, cost)))
    return ceil_div(positions, run) * max(1, inner // RUN), run, min(inner, RUN) >= _LANES


def summing(kernel: Kernel, *tables: Tensor | int, **options: bool) -> Step:
    """The step of a kernel of separable.c."""

    def step(x: Tensor, dim: int, out: Tensor) -> None:
        (lines, size, inner), count = around(x.shape, dim), out.size(dim)
        items, run, wide = shared_out(lines * count, inner, size // count)
        kernel(items, out, x, lines, size, count, inner, run, *tables, WIDE=wide, **options)

    return step


def picking(spans: Tensor) -> Step:
    """The step that copies the first element of each span."""
    return lambda x, dim, out: torch.index_select(x, dim, spans[0], out=out)


def sums(spans: Tensor) -> Step:
    return summing(_SUMS, spans)


def new_spans(like: Tensor, count: int, rows: int = 2) -> Tensor:
    return like.new_empty((rows, count), dtype=torch.int64)


def transposed(spans: Tensor, size: int) -> Tensor:
    """For each of the `size` positions that `spans` take from, the span of those that take it."""
    result = new_spans(spans, size)
    _TRANSPOSED_SPANS(size, result, spans, size, spans.size(1))
    return result
