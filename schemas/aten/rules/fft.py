"""Discrete Fourier transforms. The composites of torch.fft have checked what the user gave."""

from collections.abc import Sequence

from torch import Tensor

from ._common import empty, require


def complex_to_complex(x: Tensor, dim: Sequence[int], normalization: int, forward: bool) -> Tensor:
    require(x.is_complex(), f"Expected a complex tensor, but got {x.dtype}")
    return x


def real_to_complex(x: Tensor, dim: Sequence[int], normalization: int, onesided: bool) -> Tensor:
    require(x.is_floating_point(), f"Expected a floating point tensor, but got {x.dtype}")
    shape = list(x.shape)
    if onesided:
        shape[dim[-1]] = shape[dim[-1]] // 2 + 1
    return empty(shape, x.dtype.to_complex())


def complex_to_real(x: Tensor, dim: Sequence[int], normalization: int, length: int) -> Tensor:
    require(x.is_complex(), f"Expected a complex tensor, but got {x.dtype}")
    shape = list(x.shape)
    shape[dim[-1]] = length
    return empty(shape, x.dtype.to_real())
