"""Discrete Fourier transforms. The composites of torch.fft have checked what the user gave."""

from collections.abc import Sequence

from torch import Tensor

from ._common import empty, require
from ._dimensions import distinct_dims


def complex_to_complex(x: Tensor, dim: Sequence[int], normalization: int, forward: bool) -> Tensor:
    require(x.is_complex(), f"Expected a complex tensor, but got {x.dtype}")
    _check(x, dim, normalization, may_be_none=True)
    return x


def real_to_complex(x: Tensor, dim: Sequence[int], normalization: int, onesided: bool) -> Tensor:
    require(x.is_floating_point(), f"Expected a floating point tensor, but got {x.dtype}")
    _check(x, dim, normalization)
    shape = list(x.shape)
    if onesided:
        shape[dim[-1]] = shape[dim[-1]] // 2 + 1
    return empty(shape, x.dtype.to_complex())


def complex_to_real(x: Tensor, dim: Sequence[int], normalization: int, length: int) -> Tensor:
    require(x.is_complex(), f"Expected a complex tensor, but got {x.dtype}")
    _check(x, dim, normalization)
    shape = list(x.shape)
    require(length > 0, f"Invalid number of data points ({length}) specified")
    shape[dim[-1]] = length
    return empty(shape, x.dtype.to_real())


def _check(x: Tensor, dim: Sequence[int], normalization: int, may_be_none: bool = False) -> None:
    require(dim or may_be_none, "Expected at least one dimension to transform")
    distinct_dims(dim, x.dim())
    require(0 <= normalization <= 2, f"Unsupported normalization type {normalization}")
