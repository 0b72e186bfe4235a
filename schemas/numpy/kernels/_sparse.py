"""Linear maps with few terms per result, such as resampling and summing by index.

As a sparse matrix, such a map has its gradient for free in the transpose. It also never multiplies
an element that it does not use by zero, which would spread infinities and NaNs.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import scipy

from ._types import Array

Matrix: TypeAlias = Any
"""A SciPy sparse array. Naming its class would import scipy.sparse along with the backend."""


def from_taps(columns: Array, weights: Array, width: int, used: Array | None = None) -> Matrix:
    """Build the matrix whose row i takes `weights[i, j]` of element `columns[i, j]`, if `used`."""
    if used is None:
        used = np.ones(columns.shape, bool)
    row_starts = np.concatenate(([0], used.sum(axis=1).cumsum()))
    return scipy.sparse.csr_array(
        (np.broadcast_to(weights, columns.shape)[used], columns[used], row_starts),
        shape=(len(columns), width),
    )


def along_axis(matrix: Matrix, x: Array, axis: int) -> Array:
    """Multiply each vector along `axis` by `matrix`."""
    size, *others = (moved := np.moveaxis(x, axis, 0)).shape
    product = matrix @ moved.reshape(size, math.prod(others))
    return np.moveaxis(product.reshape(matrix.shape[0], *others), 0, axis)


def sum_by_index(x: Array, index: Array, size: int, axis: int = 0) -> Array:
    """Add slice i along `axis` to slice `index[i]` of `size` zeros: the gradient of `np.take`."""
    return along_axis(from_taps(index[:, None], np.ones((), x.dtype), size).T, x, axis)
