"""Arguments for kernels that loop over tensors of any strides, with kernels/_walk.jinja."""

import functools
import itertools
import math
from typing import NamedTuple

from ...launching import RUN, Kernel
from ._geometry import ceil_div

_MOST_DIMS = 8

Strides = tuple[int, ...]


class Walk(NamedTuple):
    positions: int
    ndim: int
    sizes: tuple[int, ...]
    starts: tuple[int, ...]
    strides: tuple[int, ...]
    """Every operand's stride along the innermost dimension, then along the next, and so on."""


@functools.lru_cache(1024)
def plan_walks(shape: tuple[int, ...], *strides: Strides) -> tuple[Walk, ...]:
    """Plan loops over `shape` in memory order, for operands with the given strides.

    There is one walk unless more than _MOST_DIMS dimensions remain after merging. An operand with
    negative strides starts at its far end, so that no offset is negative.
    """
    if 0 in shape:
        return ()
    axes: list[tuple[int, Strides]] = []
    by_dim = zip(shape, zip(*strides, strict=True), strict=True)
    for size, steps in sorted(by_dim, key=lambda axis: axis[1]):
        if size == 1:
            continue
        if axes and steps == tuple([axes[-1][0] * step for step in axes[-1][1]]):
            axes[-1] = (axes[-1][0] * size, axes[-1][1])
        else:
            axes.append((size, steps))
    inner, outer = axes[:_MOST_DIMS] or [(1, (0,) * len(strides))], axes[_MOST_DIMS:]
    sizes = tuple([size for size, _ in inner])
    inner_strides = tuple([step for _, steps in inner for step in steps])
    starts = [
        tuple(
            [
                sum((1 - size) * min(steps[k], 0) for size, steps in axes)
                for k in range(len(strides))
            ]
        )
    ]
    for size, steps in outer:
        starts = [
            tuple([at + place * step for at, step in zip(start, steps, strict=True)])
            for start, place in itertools.product(starts, range(size))
        ]
    return tuple([Walk(math.prod(sizes), len(sizes), sizes, at, inner_strides) for at in starts])


def launch_walks(kernel: Kernel, walks: tuple[Walk, ...], *arguments: object) -> None:
    """Launch `kernel` for each walk, with one work item for every RUN positions."""
    for walk in walks:
        kernel(ceil_div(walk.positions, RUN), *arguments, *walk)


def replaced(values: tuple[int, ...], dim: int, *others: int) -> tuple[int, ...]:
    """`values` with the element at `dim` replaced by `others`."""
    return (*values[:dim], *others, *values[dim + 1 :])


def coordinate(ndim: int, dim: int) -> Strides:
    """The strides of an operand whose offset is the position along `dim`."""
    return replaced((0,) * ndim, dim, 1)
