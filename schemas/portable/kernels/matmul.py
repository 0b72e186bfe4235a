"""Matrix and vector products."""

import torch
from torch import Tensor

from ._products import multiply, widened

# How many weights are converted from int8 at a time.
_CONVERTED_WEIGHTS = 1 << 18


def mm(a: Tensor, b: Tensor, *, out: Tensor) -> None:
    multiply(out, a, b)


def addmm(bias: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float, *, out: Tensor) -> None:
    # As in BLAS, a term that counts for nothing is not read, so its NaN does not spread.
    if alpha == 0 or not a.shape[-1]:
        a, b, alpha = a[..., :0], b[..., :0, :], 1
    multiply(out, a, b, None if beta == 0 else bias, alpha, beta)


def addmm_activation(
    bias: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float, use_gelu: bool, *, out: Tensor
) -> None:
    addmm(bias, a, b, beta, alpha, out=out)
    if use_gelu:
        torch.ops.aten.gelu_(out)
    else:
        out.relu_()


def addmv(bias: Tensor, a: Tensor, v: Tensor, beta: float, alpha: float, *, out: Tensor) -> None:
    addmm(bias.unsqueeze(-1), a, v.unsqueeze(1), beta, alpha, out=out.unsqueeze(1))


def addbmm(bias: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float, *, out: Tensor) -> None:
    addmm(bias, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta, alpha, out=out)


def dot(u: Tensor, v: Tensor, *, out: Tensor) -> None:
    multiply(out.view(1, 1), u.unsqueeze(0), v.unsqueeze(1))


def addr(bias: Tensor, u: Tensor, v: Tensor, beta: float, alpha: float) -> Tensor:
    if u.dtype == torch.bool:
        beta, alpha = bool(beta), bool(alpha)
    scaled, other = widened(u) * alpha, widened(v)
    # As on the CPU, the result is column-major if the bias is.
    by_columns = bias.dim() == 2 and bias.t().is_contiguous() and not bias.is_contiguous()
    product = torch.outer(other, scaled).t() if by_columns else torch.outer(scaled, other)
    return (product if beta == 0 else product.add_(bias, alpha=beta)).to(u.dtype)


def cross(a: Tensor, b: Tensor, dim: int, *, out: Tensor) -> None:
    u, v = widened(a).unbind(dim), widened(b).unbind(dim)
    for axis, component in enumerate(out.unbind(dim)):
        component.copy_(u[axis - 2] * v[axis - 1] - u[axis - 1] * v[axis - 2])


def int_mm(a: Tensor, b: Tensor, *, out: Tensor) -> None:
    multiply(out, a.to(out.dtype), b.to(out.dtype))


def weight_int8pack_mm(x: Tensor, weight: Tensor, scales: Tensor, *, out: Tensor) -> None:
    x = widened(x)
    step = max(_CONVERTED_WEIGHTS // max(weight.shape[1], 1), 64)
    for first in range(0, len(weight), step):
        rows = slice(first, first + step)
        out[:, rows] = torch.mm(x, weight[rows].to(x.dtype).t()).mul_(scales[rows])


def linear_combination(x: Tensor, coefficients: Tensor, *, out: Tensor) -> None:
    multiply(out.view(len(out), -1), coefficients.to(x.dtype), x.reshape(len(x), -1))
