"""The sums and deviations that softmax and the norms need for their gradients."""

import math

import numpy as np

from ._axes import Axes
from ._summation import row_products, start_of_last, total
from ._types import Array

# For shorter rows, a BLAS call for each row costs more than multiplying and then summing.
_SHORTEST_ROW = 16
# A mean that is within this many standard deviations of zero has no more rounding error than the
# data.
_FAR = 4


def product_total(left: Array, right: Array, axes: Axes) -> Array:
    """The sum over `axes` of `left * right`, which have one shape, with keepdim."""
    start = start_of_last(left.ndim, axes)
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
    """`x - mean`, where `mean` is the mean over `axes` that the forward pass saved."""
    result = np.subtract(x, mean, order="C")
    # The rounding error of a large saved mean can be comparable to the standard deviation. The mean
    # of the deviations measures that error. It is clamped to one rounding, because any larger
    # difference means that the caller passed another mean on purpose.
    if is_far_from_zero(mean, invstd):
        error = total(result, axes, keepdim=True) / (result.size // mean.size)
        step = np.spacing(abs(mean))
        result -= np.fmin(np.fmax(error, -step), step)
    return result
