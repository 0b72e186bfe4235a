"""The windows of pooling, as a table for each axis with rows of starts, ends and divisors."""

from collections.abc import Sequence
from typing import TypeAlias

from torch import Tensor

from ...launching import Kernel
from ._separable import new_spans

Sizes: TypeAlias = Sequence[int]

_SLIDING = Kernel("pooling.sliding")
_ADAPTIVE = Kernel("pooling.adaptive")


def per_axis(values: Sizes, rank: int) -> Sizes:
    """Spell out an argument that may give one value for all axes."""
    return list(values) * (rank // len(values))


def sliding(
    x: Tensor,
    counts: Sizes,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes = (1,),
    count_include_pad: bool = False,
    divisor: int | None = None,
) -> list[Tensor]:
    rank, tables = len(counts), []
    window = (
        per_axis(each, rank) for each in (kernel_size, stride or kernel_size, padding, dilation)
    )
    for size, count, extent, step, pad, gap in zip(x.shape[-rank:], counts, *window, strict=True):
        tables.append(table := new_spans(x, count, 3))
        _SLIDING(
            count, table, size, count, extent, step, pad, gap, pad * count_include_pad, divisor or 0
        )
        # The axes' divisors are multiplied, so an explicit divisor applies to the first axis only.
        divisor = divisor and 1
    return tables


def adaptive(x: Tensor, counts: Sizes) -> list[Tensor]:
    tables = []
    for size, count in zip(x.shape[-len(counts) :], counts, strict=True):
        tables.append(table := new_spans(x, count, 3))
        _ADAPTIVE(count, table, size, count)
    return tables
