"""Drawing a tensor's worth of random numbers."""

from collections.abc import Callable

import numpy as np

from ._axes import broadcast_shape
from ._blocks import block_slices
from ._types import Array, DType

# The temporaries of one sample, in float32 elements: a few float64 values.
_TEMPORARIES = 4


def drawn(draw: Callable[[int], Array], shape: tuple[int, ...], dtype: DType) -> Array:
    """A new array of samples from `draw(count)`, filled in row-major order, a block at a time."""
    result = np.empty(shape, dtype)
    for block in block_slices(result.size, _TEMPORARIES):
        result.reshape(-1)[block] = draw(block.stop - block.start)
    return result


def computed(function: Callable[..., Array], dtype: DType, *parameters: Array | float) -> Array:
    """Like `drawn`, but calls `function` with a block of each broadcast parameter."""
    shape = broadcast_shape(*parameters)
    vectors = [np.broadcast_to(each, shape).reshape(-1) for each in parameters]
    result = np.empty(shape, dtype)
    for block in block_slices(result.size, _TEMPORARIES):
        result.reshape(-1)[block] = function(*(each[block] for each in vectors))
    return result
