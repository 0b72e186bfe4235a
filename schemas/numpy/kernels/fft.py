"""Discrete Fourier transforms. PyTorch's composites build all of torch.fft on these three.

Results have the strides that PyTorch's meta functions predict: the transformed dimensions come
last in memory, and the others keep their order.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy

from ._axes import Axes
from ._types import Array

# SciPy's `norm` for each value of PyTorch's `normalization`, which divides by 1, sqrt(n) or n.
_FORWARD_NORM = ("backward", "ortho", "forward")
_INVERSE_NORM = ("forward", "ortho", "backward")


def complex_to_complex(x: Array, dim: Axes, normalization: int, forward: bool) -> Array:
    if not dim or not x.size:
        return x
    if forward:
        return _apply(scipy.fft.fftn, x, _outermost_first(x, dim), _FORWARD_NORM[normalization])
    return _apply(scipy.fft.ifftn, x, _outermost_first(x, dim), _INVERSE_NORM[normalization])


def real_to_complex(x: Array, dim: Axes, normalization: int, onesided: bool) -> Array:
    transform = scipy.fft.rfftn if onesided else scipy.fft.fftn
    axes = [*_outermost_first(x, dim[:-1]), dim[-1]]
    return _apply(transform, x, axes, _FORWARD_NORM[normalization])


def complex_to_real(x: Array, dim: Axes, normalization: int, last_dim_size: int) -> Array:
    x = complex_to_complex(x, dim[:-1], normalization, forward=False)
    return _apply(scipy.fft.irfftn, x, [dim[-1]], _INVERSE_NORM[normalization], s=[last_dim_size])


def _apply(
    transform: Callable[..., Array], x: Array, axes: list[int], norm: str, **options: Any
) -> Array:
    batch = _outermost_first(x, (axis for axis in range(x.ndim) if axis not in axes))
    order = batch + axes
    result = transform(x.transpose(order), axes=range(len(batch), x.ndim), norm=norm, **options)
    return result.transpose(np.argsort(order))


def _outermost_first(x: Array, axes: Iterable[int]) -> list[int]:
    return sorted(axes, key=lambda axis: -x.strides[axis])
