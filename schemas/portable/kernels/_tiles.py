"""Launching kernels that compute statistics of each line of a tensor and then apply them.

Note [Tiles]
A contiguous tensor is viewed as (outer, length, inner), and a *line* runs along `length`. A line is
a row if `inner` is 1, and otherwise a column. A work item takes a *tile*, which is one row or a few
adjacent columns, so that its inner loops run over consecutive elements in both cases. A long line
is cut into *parts*, which spreads the work and bounds the length of every sum. A line's statistics,
such as its maximum or its sum, are its *measures*. The macros for these kernels are in
templates/kernels/_tiles.jinja.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor

from ...launching import RUN, Kernel, real_dtype
from ._geometry import around, ceil_div

_LANES = 1 if RUN < 16 else 16
_ROW_SPAN = max(8 * RUN, 256)
_COLUMN_SPAN = max(RUN // 4, 256)
_WHOLE, _MEASURE, _FINISH = range(3)


def _add_parts(partials: Tensor) -> Tensor:
    return partials.sum(1)


class Tiles(NamedTuple):
    items: int
    lines: int
    parts: int
    sizes: tuple[int, int, int, int]
    """The arguments that every tiled kernel ends with."""

    def partials(self, like: Tensor, measures: int) -> Tensor:
        return scratch(like, self.lines, self.parts, measures)

    def launch(
        self,
        kernel: Kernel,
        like: Tensor,
        arguments: Sequence[object],
        measures: int = 1,
        merge: Callable[[Tensor], Tensor] = _add_parts,
        **options: bool,
    ) -> None:
        """Launch `kernel` once, or twice if lines have several parts.

        `merge` then reduces the (lines, parts, measures) output of the first launch over its parts.
        """
        if self.parts == 1:
            kernel(self.items, *arguments, None, _WHOLE, *self.sizes, **options)
            return
        partials = self.partials(like, measures)
        kernel(self.items, *arguments, partials, _MEASURE, *self.sizes, **options)
        kernel(
            self.items, *arguments, merge(partials).contiguous(), _FINISH, *self.sizes, **options
        )


@functools.lru_cache(maxsize=256)
def tiles(outer: int, length: int, inner: int = 1) -> Tiles:
    span = _ROW_SPAN if inner == 1 else _COLUMN_SPAN
    parts = max(ceil_div(length, span), 1)
    items = outer * parts * ceil_div(inner, _LANES)
    return Tiles(items, outer * inner, parts, (length, inner, span, parts))


@functools.lru_cache(maxsize=256)
def tiles_along(shape: tuple[int, ...], dim: int) -> Tiles:
    return tiles(*around(shape, dim))


def scratch(like: Tensor, *shape: int) -> Tensor:
    """An uninitialised tensor on the device of `like`, of the dtype `Real` has for `like`."""
    return like.new_empty(shape, dtype=real_dtype(like.dtype))
