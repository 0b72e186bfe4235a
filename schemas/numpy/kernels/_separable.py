"""Operators that process one spatial axis at a time, such as pooling and resizing.

They compute the result in blocks, so that neither their index tables nor their intermediate results
grow with the image. Axes are negative, counted from the end.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from ._axes import along
from ._blocks import BLOCK_ELEMENTS
from ._types import Array
from ._windows import Region, shape_of, tiles

# The size of a table of positions and weights, in elements for each position along an axis.
_TABLE_ELEMENTS = 8


class AxisMap(Protocol):
    """Computes a range of the result's positions along one axis."""

    source: slice
    """The range of input positions that it reads."""
    length: int
    """The length of the axis in its temporaries."""

    def __call__(self, x: Array, axis: int) -> Array: ...


_Map = TypeVar("_Map", bound=AxisMap)


class Block(NamedTuple, Generic[_Map]):
    source: Array
    result: Array
    planes: Region
    source_region: Region
    region: Region
    """`source` is `x[planes + source_region]`, and `result` is `result[planes + region]`."""
    steps: list[tuple[int, _Map]]
    """Each axis with its map, in the order that keeps the partial results smallest."""

    def apply(self, x: Array) -> Array:
        for axis, step in self.steps:
            x = step(x, axis)
        return x


def blocks(
    x: Array, result: Array, makers: Sequence[Callable[[range], _Map]], elements_each: int
) -> Iterator[Block[_Map]]:
    """Split the work into blocks.

    `makers` has a function for each axis, which makes the map for a range of result positions.
    `elements_each` is the size of the temporaries for each element of the result.
    """
    rank = len(makers)
    old, new = x.shape[-rank:], result.shape[-rank:]
    # Outer axes are the cheapest to process. So axes that shrink go outermost first, and axes that
    # grow go outermost last, which leaves the least data to the inner axes.
    order = sorted(range(-rank, 0), key=lambda a: (1, -a) if new[a] > old[a] else (0, a))
    makers = [functools.lru_cache(1)(make) for make in makers]
    together = x.shape[-rank - 1] if is_channels_last(x, rank) else 1
    if max(old + new) * _TABLE_ELEMENTS > BLOCK_ELEMENTS:
        together = max(together, _TABLE_ELEMENTS)
    for region in tiles(new, together * elements_each) if result.size else ():
        maps = [
            make(range(part.start, part.stop)) for make, part in zip(makers, region, strict=True)
        ]
        source = tuple(each.source for each in maps)
        steps = [(axis, maps[axis]) for axis in order]
        count = math.prod(size := shape_of(region))
        longest = max(count // size[axis] * step.length for axis, step in steps)
        for planes in tiles(x.shape[:-rank], max(count * elements_each, longest)):
            yield Block(x[planes + source], result[planes + region], planes, source, region, steps)


def shrinkage(x: Array, result: Array) -> int:
    """How many elements of `x` there are for each of the result."""
    return max(1, x.size // max(1, result.size))


def is_channels_last(x: Array, rank: int) -> bool:
    return x.shape[-rank - 1] > 1 and 0 < x.strides[-rank - 1] < x.strides[-1]


def memory_order(x: Array) -> list[int]:
    """The axes from the outermost to the innermost."""
    return sorted(range(x.ndim), key=lambda axis: -(x.strides[axis] or math.inf))


def pick(x: Array, positions: Array, axis: int) -> Array:
    """`np.take` that keeps the layout of `x`, and reads only the selected slices."""
    if x.flags.c_contiguous:
        return x.take(positions, axis, mode="clip")
    order = memory_order(x)
    x, axis = x.transpose(order), order.index(axis % x.ndim)
    # `take` first copies an array that is not contiguous.
    if x.flags.c_contiguous or (axis == x.ndim - 1 and 4 * len(positions) > x.shape[axis]):
        picked = x.take(positions, axis, mode="clip")
    else:
        picked = x[along(axis, positions)]
    return picked.transpose([order.index(each) for each in range(x.ndim)])
