"""Layer, group and weight normalisation.

These operators have no out= form, so `out` is always newly allocated, and reshaping it to rows or
planes gives a view.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ._blocks import block_slices
from ._moments import deviations, is_far_from_zero, product_total
from ._summation import centered, sum_of_squares, total
from ._types import Array

Gradients: TypeAlias = tuple[Array | None, Array | None, Array | None]


def layer_norm(
    x: Array,
    normalized_shape: Sequence[int],
    weight: Array | None,
    bias: Array | None,
    eps: float,
    *,
    out: tuple[Array, Array, Array],
) -> None:
    rows = _rows(x, normalized_shape)
    results, means, rstds = out[0].reshape(rows.shape), out[1].reshape(-1, 1), out[2].reshape(-1, 1)
    for block in block_slices(*rows.shape):
        centered_rows, means[block], variance = centered(rows[block], (1,))
        rstds[block] = 1 / np.sqrt(variance + eps)
        result = np.multiply(centered_rows, rstds[block], out=results[block])
        if weight is not None:
            result *= weight.reshape(-1)
        if bias is not None:
            result += bias.reshape(-1)


def layer_norm_backward(
    grad: Array,
    x: Array,
    normalized_shape: Sequence[int],
    mean: Array,
    rstd: Array,
    weight: Array | None,
    bias: Array | None,
    output_mask: tuple[bool, ...],
    *,
    out: Gradients,
) -> None:
    rows = _rows(x, normalized_shape)
    width = rows.shape[1]
    grad, mean, rstd = grad.reshape(rows.shape), mean.reshape(-1, 1), rstd.reshape(-1, 1)
    by_input, by_weight, by_bias = out
    weight_sums, bias_sums = np.zeros((2, width))
    for block in block_slices(len(rows), 2 * width):
        upstream = grad[block]
        standardized = deviations(rows[block], mean[block], rstd[block], (1,))
        standardized *= rstd[block]
        if by_weight is not None:
            weight_sums += total(upstream * standardized, (0,))
        if by_bias is not None:
            bias_sums += total(upstream, (0,))
        if by_input is not None:
            scaled = upstream if weight is None else upstream * weight.reshape(-1)
            standardized *= product_total(scaled, standardized, (1,)) / -width
            standardized += scaled
            standardized -= total(scaled, (1,), keepdim=True) / width
            np.multiply(standardized, rstd[block], out=by_input.reshape(rows.shape)[block])
    for gradient, sums in ((by_weight, weight_sums), (by_bias, bias_sums)):
        if gradient is not None:
            gradient[...] = sums.reshape(gradient.shape)


def group_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
    *,
    out: tuple[Array, Array, Array],
) -> None:
    planes = x.reshape(batch, groups, channels // groups, area)
    results, means, rstds = out[0].reshape(planes.shape), out[1], out[2]
    gain = _gain(weight, planes)
    for block in block_slices(batch, channels * area):
        centered_planes, mean, variance = _centered_groups(planes[block])
        rstd = 1 / np.sqrt(variance + eps)
        means[block], rstds[block] = mean[..., 0, 0], rstd[..., 0, 0]
        result = np.multiply(centered_planes, rstd * gain, out=results[block])
        if bias is not None:
            result += bias.reshape(gain.shape)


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
    *,
    out: Gradients,
) -> None:
    planes = x.reshape(batch, groups, channels // groups, area)
    grad = grad.reshape(planes.shape)
    mean, rstd = mean.reshape(batch, groups, 1, 1), rstd.reshape(batch, groups, 1, 1)
    gain = _gain(weight, planes)
    count = channels // groups * area
    by_input, by_weight, by_bias = out
    sums, moments = np.empty((2, *planes.shape[:3], 1), x.dtype)
    for block in block_slices(batch, 2 * channels * area):
        upstream, scale = grad[block], rstd[block]
        result = deviations(planes[block], mean[block], scale, (2, 3))
        sums[block] = total(upstream, (3,), keepdim=True)
        moments[block] = product_total(upstream, result, (3,)) * scale
        if by_input is not None:
            result *= total(moments[block] * gain, (2,), keepdim=True) * scale / -count * scale
            result -= total(sums[block] * gain, (2,), keepdim=True) * scale / count
            np.add(result, upstream * (gain * scale), out=by_input.reshape(planes.shape)[block])
    for gradient, terms in ((by_weight, moments), (by_bias, sums)):
        if gradient is not None:
            gradient[...] = total(terms, (0,)).reshape(-1)


def weight_norm(v: Array, g: Array, dim: int, *, out: tuple[Array, Array]) -> None:
    norms = np.sqrt(sum_of_squares(v, _other_axes(v, dim), keepdim=True))
    np.multiply(v, g.reshape(norms.shape) / norms, out=out[0])
    out[1][...] = norms.reshape(g.shape)


def weight_norm_backward(
    grad: Array, v: Array, g: Array, norms: Array, dim: int, *, out: tuple[Array, Array]
) -> None:
    by_v, by_g = out
    along = product_total(grad, v, _other_axes(v, dim))
    norms = norms.reshape(along.shape)
    along /= norms
    by_g[...] = along.reshape(g.shape)
    np.multiply(v, along / -norms, out=by_v)
    by_v += grad
    by_v *= g.reshape(along.shape) / norms


def _rows(x: Array, normalized_shape: Sequence[int]) -> Array:
    return x.reshape(math.prod(x.shape[: -len(normalized_shape)]), math.prod(normalized_shape))


def _other_axes(x: Array, dim: int) -> tuple[int, ...]:
    return tuple(axis for axis in range(x.ndim) if axis != dim)


def _gain(weight: Array | None, planes: Array) -> Array:
    shape = (*planes.shape[1:3], 1)
    return np.ones(shape, planes.dtype) if weight is None else weight.reshape(shape)


def _centered_groups(planes: Array) -> tuple[Array, Array, Array]:
    """`centered` over each group of (sample, group, channel, pixel), in the order of its memory."""
    if planes.flags.c_contiguous:
        return centered(planes, (2, 3))
    # With the channels last, broadcasting is fast only if the statistic is repeated for each
    # channel.
    pixels = planes.transpose(0, 3, 1, 2)
    _, area, _, width = pixels.shape
    mean = np.zeros((), planes.dtype)
    # If the mean is far from zero, a second round corrects the rounding error of the first.
    for _ in range(2):
        shift = total(total(pixels, (1,), keepdim=True), (3,), keepdim=True) / (area * width)
        pixels, mean = pixels - shift.repeat(width, 3), mean + shift
        squares = sum_of_squares(pixels, (1,), keepdim=True)
        variance = total(squares, (3,), keepdim=True) / (area * width)
        if not is_far_from_zero(shift, variance**-0.5):
            break
    return pixels.transpose(0, 2, 3, 1), mean.swapaxes(1, 2), variance.swapaxes(1, 2)
