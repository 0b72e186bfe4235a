"""Linear maps with few terms per result, such as resampling and summing by index.

Such a map is stored as a sparse matrix, whose transpose gives the gradient. Unlike a dense matrix,
it never multiplies an unused element by zero, which would spread infinities and NaNs.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import scipy

from ._types import Array

Matrix: TypeAlias = Any
"""A SciPy sparse array. Naming its class would import scipy.sparse along with the backend."""


def along_axis(matrix: Matrix, x: Array, axis: int) -> Array:
    """Multiply each vector along `axis` by `matrix`."""
    size, *others = (moved := np.moveaxis(x, axis, 0)).shape
    product = matrix @ moved.reshape(size, math.prod(others))
    return np.moveaxis(product.reshape(matrix.shape[0], *others), 0, axis)


def sum_by_index(x: Array, index: Array, size: int) -> Array:
    """Add row i to row `index[i]` of `size` rows of zeros: the gradient of `np.take`."""
    count = len(index)
    columns = (np.ones(count, x.dtype), index, np.arange(count + 1))
    return along_axis(scipy.sparse.csc_array(columns, shape=(size, count)), x, 0)
