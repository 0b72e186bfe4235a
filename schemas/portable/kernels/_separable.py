"""Operators that process one spatial axis at a time: average pooling, resizing and padding.

A small kernel first fills a table of *spans*: for each output position along an axis, the range of
input positions that it reads. The gradient uses the inverted table, so it too computes each element
of its result as a sum, with no scatter.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ...launching import RUN, Kernel
from ._geometry import around, ceil_div
from ._working import Results, packed

Step: TypeAlias = Callable[[Tensor, int, Tensor], Any]
"""`step(x, dim, out)` fills `out` from a contiguous `x`, whose size differs only along `dim`."""

_TRANSPOSED_SPANS = Kernel("separable.transposed_spans")
_SUMS = Kernel("separable.sums")

# The option WIDE of the kernels in separable.c.jinja needs `inner` to be at least this large.
_LANES = 16


def axis_by_axis(x: Tensor, out: Tensor, steps: Sequence[Step | None], dtype: torch.dtype) -> None:
    """Apply one step to each of the last axes, in `dtype`. A step of None leaves its axis alone."""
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
    # Steps along outer axes vectorise best. So axes that shrink go outermost first, and axes that
    # grow go outermost last, which leaves the least data to the steps along inner axes.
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
    """Divide a (positions, inner) result among work items.

    `cost` is roughly how many elements are read for each element of the result. Returns the number
    of items, the positions for each item, and the option WIDE.
    """
    run = max(1, RUN // (min(inner, RUN) * max(1, cost)))
    return ceil_div(positions, run) * max(1, inner // RUN), run, min(inner, RUN) >= _LANES


def summing(kernel: Kernel, *tables: Tensor | int, **options: bool) -> Step:
    """The step that launches `kernel`, which is one of those in separable.c.jinja."""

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
    """Invert `spans`: for each of the `size` input positions, the span of outputs that read it."""
    result = new_spans(spans, size)
    _TRANSPOSED_SPANS(size, result, spans, size, spans.size(1))
    return result
