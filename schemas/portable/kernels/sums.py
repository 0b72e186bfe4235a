"""Sums, products and means."""

import torch
from torch import Tensor

from ...launching import Kernel, real_dtype
from ._reducing import Dims, Reduction, extent, named_or_all, reduce_into


def sum_of(kernel: str) -> Reduction:
    """The reduction that adds up the terms of a `floating_sum` kernel."""
    return Reduction(Kernel(kernel), _SUM.of_partials)


_SUM = Reduction(*[Kernel("sums.sum")] * 2)
_PRODUCT = Reduction(*[Kernel("sums.product")] * 2)
_INTEGER_SUM = Reduction(*[Kernel("sums.integer_sum")] * 2)
_INTEGER_PRODUCT = Reduction(*[Kernel("sums.integer_product")] * 2)
NONZERO = Reduction(Kernel("sums.count_nonzero"), _INTEGER_SUM.of_partials)
_NUMBERS = sum_of("sums.numbers")

_DType = torch.dtype | None


def add_up(
    out: Tensor,
    x: Tensor,
    dims: Dims,
    terms: Reduction,
    *own: Tensor | float,
    divisor: float = 1,
    root: bool = False,
) -> None:
    reduce_into(out, x, dims, terms, real_dtype(x.dtype), (divisor, root), own)


def _as_terms(x: Tensor, dtype: _DType, out: Tensor) -> Tensor:
    """`x` in the requested dtype, unless reducing it unconverted gives the same result."""
    if x.dtype == out.dtype:
        return x
    if out.is_floating_point():
        wanted = dtype or real_dtype(out.dtype)
        return x if x.is_floating_point() and real_dtype(x.dtype) == wanted else x.to(wanted)
    return x.to(out.dtype) if x.is_floating_point() or out.dtype == torch.bool else x


def sum_(self: Tensor, dim: Dims | None, keepdim: bool, dtype: _DType, *, out: Tensor) -> None:
    if out.is_complex():
        return NotImplemented
    x, dims = _as_terms(self, dtype, out), named_or_all(self, dim)
    if x.is_floating_point():
        add_up(out, x, dims, _SUM)
    else:
        reduce_into(out, x, dims, _INTEGER_SUM, torch.int64)


def nansum(self: Tensor, dim: Dims | None, keepdim: bool, dtype: _DType, *, out: Tensor) -> None:
    if not self.is_floating_point():
        return sum_(self, dim, keepdim, dtype, out=out)
    if out.is_floating_point():
        return add_up(out, _as_terms(self, dtype, out), named_or_all(self, dim), _NUMBERS)
    if dtype is None:
        return NotImplemented
    return sum_(self.masked_fill(self != self, 0), dim, keepdim, dtype, out=out)


def mean(self: Tensor, dim: Dims | None, keepdim: bool, dtype: _DType, *, out: Tensor) -> None:
    if out.is_complex():
        return NotImplemented
    x = _as_terms(self, None, out)
    add_up(out, x, named_or_all(self, dim), _SUM, divisor=extent(x, out))


def trace(self: Tensor, *, out: Tensor) -> None:
    return sum_(self.diagonal(), None, False, None, out=out)


def count_nonzero(self: Tensor, dim: Dims, *, out: Tensor) -> None:
    reduce_into(out, self, named_or_all(self, dim), NONZERO, torch.int64)


def prod(self: Tensor, dtype: _DType, *, out: Tensor) -> None:
    return prod_dim(self, None, False, dtype, out=out)


def prod_dim(self: Tensor, dim: int | None, keepdim: bool, dtype: _DType, *, out: Tensor) -> None:
    if out.is_complex():
        return NotImplemented
    x, dims = _as_terms(self, dtype, out), named_or_all(self, dim)
    if x.is_floating_point():
        reduce_into(out, x, dims, _PRODUCT, real_dtype(x.dtype))
    else:
        reduce_into(out, x, dims, _INTEGER_PRODUCT, torch.int64)
