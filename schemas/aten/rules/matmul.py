"""Matrix and vector products."""

import functools

import torch
from torch import Tensor
from torch.types import Number

from ._common import empty, is_inexact, require
from ._dimensions import require_expands
from ._numbers import require_fit


def check_factors(bias: Tensor, a: Tensor, b: Tensor, *factors: Number) -> None:
    _require_factors_fit(a.dtype, *factors)


def check_addmm(bias: Tensor, a: Tensor, b: Tensor, *options: Number) -> None:
    require_expands(bias, (a.shape[0], b.shape[1]))
    _require_factors_fit(a.dtype, *options[:2])


def dot(u: Tensor, v: Tensor) -> Tensor:
    require(
        u.dim() == v.dim() == 1, f"1D tensors expected, but got {u.dim()}D and {v.dim()}D tensors"
    )
    require(
        u.shape == v.shape,
        f"inconsistent tensor size, expected tensor [{u.numel()}] and src [{v.numel()}] to have "
        f"the same number of elements, but got {u.numel()} and {v.numel()} elements respectively",
    )
    return empty((), u.dtype)


def addr(bias: Tensor, u: Tensor, v: Tensor, beta: Number, alpha: Number) -> Tensor:
    for name, vector in (("vec1", u), ("vec2", v)):
        require(vector.dim() == 1, f"addr: Expected 1-D argument {name}, but got {vector.dim()}-D")
    shape = (u.numel(), v.numel())
    require_expands(bias, shape)
    dtype = functools.reduce(torch.promote_types, (bias.dtype, u.dtype, v.dtype))
    for name, factor in (("beta", beta), ("alpha", alpha)):
        require(
            dtype == torch.bool or not isinstance(factor, bool),
            f"Boolean {name} only supported for Boolean results.",
        )
        require(
            is_inexact(dtype) or isinstance(factor, int),
            f"For integral input tensors, argument {name} must not be a floating point number.",
        )
    _require_factors_fit(dtype, beta, alpha)
    return empty(shape, dtype)


def linear_combination(x: Tensor, coefficients: Tensor) -> Tensor:
    require(x.dim() and x.numel(), "Empty tensor not supported")
    require(
        coefficients.shape[1:] == x.shape[:1],
        f"Expected a matrix of coefficients with {x.shape[0]} columns, but got shape "
        f"{list(coefficients.shape)}",
    )
    return empty([coefficients.shape[0], *x.shape[1:]], x.dtype)


def _require_factors_fit(dtype: torch.dtype, *factors: Number) -> None:
    """Check `alpha` and `beta`. A product of half-precision tensors is scaled in float32."""
    is_half = dtype in (torch.float16, torch.bfloat16)
    require_fit(torch.float32 if is_half else dtype, *(each for each in factors if each != 1))
