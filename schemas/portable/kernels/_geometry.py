"""Shapes and strides, as kernels take them."""

import math
from collections.abc import Sequence


def around(shape: Sequence[int], dim: int) -> tuple[int, int, int]:
    """The (outer, length, inner) sizes of a shape: before `dim`, along it, and after it."""
    if not shape:
        return 1, 1, 1
    dim %= len(shape)
    return math.prod(shape[:dim]), shape[dim], math.prod(shape[dim + 1 :])


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)
