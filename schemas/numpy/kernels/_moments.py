"""The sums and deviations that softmax and the norms need for their gradients."""

import math

import numpy as np

from ._axes import Axes
from ._summation import row_products, total
from ._types import Array

# For shorter rows, a call of BLAS for each costs more than the array of products does.
_SHORTEST_ROW = 16
# In standard deviations. Nearer to zero, a mean's rounding error is no more than its data's.
_FAR = 4


def product_total(left: Array, right: Array, axes: Axes) -> Array:
    """The sum over `axes` of the product of two arrays of one shape. It keeps those axes."""
    start = left.ndim
    while start - 1 in axes:
        start -= 1
    length = math.prod(left.shape[start:])
    if length < _SHORTEST_ROW or not (left.flags.c_contiguous and right.flags.c_contiguous):
        return total(left * right, axes, keepdim=True)
    rows = (*left.shape[:start], length)
    sums = row_products(left.reshape(rows), right.reshape(rows))
    sums = sums.reshape(left.shape[:start] + (1,) * (left.ndim - start))
    return total(sums, axes, keepdim=True) if left.ndim - start < len(axes) else sums


def is_far_from_zero(mean: Array, invstd: Array) -> bool:
    return bool((abs(mean * invstd) > _FAR).any())


def deviations(x: Array, mean: Array, invstd: Array, axes: Axes) -> Array:
    """`x` less the `mean` over `axes` that a forward pass saved."""
    result = np.subtract(x, mean, order="C")
    # Far from zero, saving the mean rounded it by much of the spread. The deviations are small, so
    # their own mean gives that error. Any more than that is the caller's choice of mean.
    if is_far_from_zero(mean, invstd):
        error = total(result, axes, keepdim=True) / (result.size // mean.size)
        step = np.spacing(abs(mean))
        result -= np.fmin(np.fmax(error, -step), step)
    return result
