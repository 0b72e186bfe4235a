"""Drawing a tensor's worth of random numbers."""

from collections.abc import Callable

import numpy as np

from ._axes import broadcast_shape
from ._blocks import block_slices
from ._types import Array, DType

# Room for a few arrays of float64 for each sample, in units of a float32.
_TEMPORARIES = 4


def drawn(draw: Callable[[int], Array], shape: tuple[int, ...], dtype: DType) -> Array:
    """Samples from `draw(count)`, a block at a time. Strides do not affect where each goes."""
    result = np.empty(shape, dtype)
    for block in block_slices(result.size, _TEMPORARIES):
        result.reshape(-1)[block] = draw(block.stop - block.start)
    return result


def computed(function: Callable[..., Array], dtype: DType, *parameters: Array | float) -> Array:
    """The same from `function(*vectors)`, which gets the broadcast parameters of a block."""
    shape = broadcast_shape(*parameters)
    vectors = [np.broadcast_to(each, shape).reshape(-1) for each in parameters]
    result = np.empty(shape, dtype)
    for block in block_slices(result.size, _TEMPORARIES):
        result.reshape(-1)[block] = function(*(each[block] for each in vectors))
    return result
