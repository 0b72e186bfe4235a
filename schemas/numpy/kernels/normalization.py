"""Layer, group and weight normalisation."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ._summation import centered, row_products, total
from ._types import Array

Gradients: TypeAlias = tuple[Array | None, Array | None, Array | None]


def layer_norm(
    x: Array, normalized_shape: Sequence[int], weight: Array | None, bias: Array | None, eps: float
) -> tuple[Array, Array, Array]:
    rows = _rows(x, normalized_shape)
    result, mean, rstd = _standardize(rows, eps)
    if weight is not None:
        result *= weight.ravel()
    if bias is not None:
        result += bias.ravel()
    shape = x.shape[: -len(normalized_shape)]
    return result.reshape(x.shape), mean.reshape(shape), rstd.reshape(shape)


def layer_norm_backward(
    grad: Array,
    x: Array,
    normalized_shape: Sequence[int],
    mean: Array,
    rstd: Array,
    weight: Array | None,
    bias: Array | None,
    output_mask: tuple[bool, ...],
) -> Gradients:
    rows = _rows(x, normalized_shape)
    grad, rstd = grad.reshape(rows.shape), rstd.reshape(-1, 1)
    standardized = rows - mean.reshape(-1, 1)
    standardized *= rstd
    grad_input = grad_weight = grad_bias = None
    if output_mask[1] and weight is not None:
        grad_weight = total(grad * standardized, (0,)).reshape(normalized_shape)
    if output_mask[2] and bias is not None:
        grad_bias = total(grad, (0,)).reshape(normalized_shape)
    if output_mask[0]:
        scaled = grad if weight is None else grad * weight.ravel()
        grad_input = _standardize_backward(scaled, standardized, rstd).reshape(x.shape)
    return grad_input, grad_weight, grad_bias


def group_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> tuple[Array, Array, Array]:
    rows = x.reshape(batch * groups, channels // groups * area)
    standardized, mean, rstd = _standardize(rows, eps)
    result = standardized.reshape(batch, channels, area)
    if weight is not None:
        result *= weight[:, None]
    if bias is not None:
        result += bias[:, None]
    return result.reshape(x.shape), mean.reshape(batch, groups), rstd.reshape(batch, groups)


def group_norm_backward(
    grad: Array,
    x: Array,
    mean: Array,
    rstd: Array,
    weight: Array | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    output_mask: tuple[bool, ...],
) -> Gradients:
    rows = x.reshape(batch * groups, channels // groups * area)
    grad, rstd = grad.reshape(batch, channels, area), rstd.reshape(-1, 1)
    standardized = rows - mean.reshape(-1, 1)
    standardized *= rstd
    grad_input = grad_weight = grad_bias = None
    if output_mask[1]:
        grad_weight = total(row_products(grad, standardized.reshape(grad.shape)), (0,))
    if output_mask[2]:
        grad_bias = total(grad, (0, 2))
    if output_mask[0]:
        scaled = (grad if weight is None else grad * weight[:, None]).reshape(rows.shape)
        grad_input = _standardize_backward(scaled, standardized, rstd).reshape(x.shape)
    return grad_input, grad_weight, grad_bias


def weight_norm(v: Array, g: Array, dim: int) -> tuple[Array, Array]:
    norms = np.sqrt(_sum_except(v * v, dim))
    return v * (g.reshape(norms.shape) / norms), norms.reshape(g.shape)


def weight_norm_backward(
    grad: Array, v: Array, g: Array, norms: Array, dim: int
) -> tuple[Array, Array]:
    along = _sum_except(grad * v, dim)
    norms = norms.reshape(along.shape)
    grad_v = g.reshape(along.shape) / norms * (grad - v * (along / norms**2))
    return grad_v, (along / norms).reshape(g.shape)


def _sum_except(x: Array, dim: int) -> Array:
    return total(x, tuple(axis for axis in range(x.ndim) if axis != dim), keepdim=True)


def _rows(x: Array, normalized_shape: Sequence[int]) -> Array:
    return x.reshape(math.prod(x.shape[: -len(normalized_shape)]), math.prod(normalized_shape))


def _standardize(rows: Array, eps: float) -> tuple[Array, Array, Array]:
    """Return rows of mean 0 and variance 1, with the mean and the 1/deviation that they had."""
    result, mean, variance = centered(rows, (1,))
    rstd = 1 / np.sqrt(variance + eps)
    result *= rstd
    return result, mean, rstd


def _standardize_backward(grad: Array, standardized: Array, rstd: Array) -> Array:
    """The gradient of `_standardize`, computed in the memory of `standardized`."""
    width = grad.shape[1]
    result = standardized
    result *= row_products(grad, standardized)[:, None] / -width
    result += grad
    result -= total(grad, (1,), keepdim=True) / width
    result *= rstd
    return result
