"""Discrete Fourier transforms. PyTorch's composites build all of torch.fft on these three."""

import scipy

from ._axes import Axes
from ._types import Array

# By PyTorch's `normalization`: divide by nothing, by the root of the length, or by the length.
_FORWARD_NORM = ("backward", "ortho", "forward")
_INVERSE_NORM = ("forward", "ortho", "backward")


def complex_to_complex(x: Array, dim: Axes, normalization: int, forward: bool) -> Array:
    if not dim or not x.size:
        return x
    if forward:
        return scipy.fft.fftn(x, axes=dim, norm=_FORWARD_NORM[normalization])
    return scipy.fft.ifftn(x, axes=dim, norm=_INVERSE_NORM[normalization])


def real_to_complex(x: Array, dim: Axes, normalization: int, onesided: bool) -> Array:
    transform = scipy.fft.rfftn if onesided else scipy.fft.fftn
    return transform(x, axes=dim, norm=_FORWARD_NORM[normalization])


def complex_to_real(x: Array, dim: Axes, normalization: int, last_dim_size: int) -> Array:
    sizes = [*(x.shape[axis] for axis in dim[:-1]), last_dim_size]
    return scipy.fft.irfftn(x, sizes, dim, _INVERSE_NORM[normalization])
