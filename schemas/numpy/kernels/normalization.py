"""Layer, group and weight normalisation."""

import math
from typing import TypeAlias

import numpy as np

from ._summation import centered, row_products, total
from ._types import Array
from ._windows import Sizes, check_shape

Gradients: TypeAlias = tuple[Array | None, Array | None, Array | None]


def widened(x: Array, *parameters: Array | None) -> Array:
    """Return `x` in the dtype to compute in. Parameters may have that dtype or the input's."""
    wide = x.astype(np.float32) if x.itemsize < 4 else x
    dtypes = {parameter.dtype for parameter in parameters if parameter is not None}
    if len(dtypes) > 1 or not dtypes <= {x.dtype, wide.dtype}:
        raise RuntimeError(
            f"mixed dtype: expected the parameters to share the input's dtype ({x.dtype}), or to "
            f"be float32 for half-precision input, but got {', '.join(sorted(map(str, dtypes)))}"
        )
    return wide


def layer_norm(
    x: Array, normalized_shape: Sizes, weight: Array | None, bias: Array | None, eps: float
) -> tuple[Array, Array, Array]:
    rows = _rows(widened(x, weight, bias), normalized_shape, weight, bias)
    result, mean, rstd = _standardize(rows, eps)
    if weight is not None:
        result *= weight.astype(rows.dtype, copy=False).ravel()
    if bias is not None:
        result += bias.astype(rows.dtype, copy=False).ravel()
    rank = len(normalized_shape)
    shape = x.shape[:-rank] + (1,) * rank
    return result.reshape(x.shape), mean.reshape(shape), rstd.reshape(shape)


def layer_norm_backward(
    grad: Array,
    x: Array,
    normalized_shape: Sizes,
    mean: Array,
    rstd: Array,
    weight: Array | None,
    bias: Array | None,
    output_mask: tuple[bool, ...],
) -> Gradients:
    rows = _rows(x, normalized_shape, weight, bias)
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
    rows = _groups(widened(x, weight, bias), batch, channels, area, groups)
    standardized, mean, rstd = _standardize(rows, eps)
    result = standardized.reshape(batch, channels, area)
    if weight is not None:
        check_shape("weight", weight, [channels])
        result *= weight.astype(rows.dtype, copy=False)[:, None]
    if bias is not None:
        check_shape("bias", bias, [channels])
        result += bias.astype(rows.dtype, copy=False)[:, None]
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
    rows = _groups(x, batch, channels, area, groups)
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
    if dim not in (0, x.ndim - 1):
        raise RuntimeError("fused kernels can only be applied for first or last dim")
    return total(x, tuple(axis for axis in range(x.ndim) if axis != dim), keepdim=True)


def _rows(x: Array, normalized_shape: Sizes, weight: Array | None, bias: Array | None) -> Array:
    rank = len(normalized_shape)
    if rank == 0:
        raise RuntimeError("Expected normalized_shape to be at least 1-dimensional")
    for name, parameter in (("weight", weight), ("bias", bias)):
        if parameter is not None and parameter.shape != normalized_shape:
            raise RuntimeError(
                f"Expected {name} to be of same shape as normalized_shape, but got {name} of shape "
                f"{list(parameter.shape)} and normalized_shape = {list(normalized_shape)}"
            )
    if x.shape[-rank:] != normalized_shape:
        raise RuntimeError(
            f"Given normalized_shape={list(normalized_shape)}, expected input with shape "
            f"[*, {', '.join(map(str, normalized_shape))}], but got input of size {list(x.shape)}"
        )
    return x.reshape(math.prod(x.shape[:-rank]), math.prod(normalized_shape))


def _groups(x: Array, batch: int, channels: int, area: int, groups: int) -> Array:
    if groups < 1 or channels % groups or x.size != batch * channels * area:
        raise RuntimeError(
            f"Expected {batch} samples of {channels} channels, divisible by num_groups={groups}, "
            f"with {area} elements each, but got input of shape {list(x.shape)}"
        )
    return x.reshape(batch * groups, channels // groups * area)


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
