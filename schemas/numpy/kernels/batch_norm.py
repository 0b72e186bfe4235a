"""Batch normalisation, whole and in the steps between which SyncBatchNorm communicates."""

import math

import numpy as np

from . import _summation
from ._types import Array
from .normalization import Gradients


def batch_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Array, Array, Array]:
    planes = _planes(x)
    if training or running_mean is None or running_var is None:
        result, mean, variance = _center(planes)
        _track(running_mean, running_var, mean, variance, _count(planes), momentum)
        invstd = _invstd(variance, eps)
        result *= _scale(invstd, weight)
        if bias is not None:
            result += bias[:, None]
    else:
        mean, invstd = running_mean, 1 / np.sqrt(running_var + eps)
        result = _affine(planes, weight, bias, mean, invstd)
    return result.reshape(x.shape), mean, invstd


def batch_norm_no_stats(
    x: Array, weight: Array | None, bias: Array | None, training: bool, momentum: float, eps: float
) -> tuple[Array, Array, Array]:
    return batch_norm(x, weight, bias, None, None, training, momentum, eps)


def batch_norm_with_update(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array,
    running_var: Array,
    momentum: float,
    eps: float,
) -> tuple[Array, Array, Array, Array]:
    results = batch_norm(x, weight, bias, running_mean, running_var, True, momentum, eps)
    return (*results, np.empty(0, np.uint8))


def batch_norm_backward(
    grad: Array,
    x: Array,
    weight: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    mean: Array | None,
    invstd: Array | None,
    training: bool,
    eps: float,
    output_mask: tuple[bool, ...],
    reserve: Array | None = None,
) -> Gradients:
    if not training:
        mean, invstd = running_mean, None if running_var is None else 1 / np.sqrt(running_var + eps)
    assert mean is not None and invstd is not None
    grad = _planes(grad)
    centered = _planes(x) - mean[:, None]
    total, moment = _sum(grad), _dot(grad, centered)
    grad_input = None
    if output_mask[0] and training:
        count = _count(grad)
        grad_input = _input_gradient(grad, centered, invstd, weight, total / count, moment / count)
    elif output_mask[0]:
        grad_input = grad * _scale(invstd, weight)
    return (
        None if grad_input is None else grad_input.reshape(x.shape),
        moment * invstd if output_mask[1] else None,
        total if output_mask[2] else None,
    )


def update_stats(
    x: Array, running_mean: Array | None, running_var: Array | None, momentum: float
) -> tuple[Array, Array]:
    planes = _planes(x)
    _, mean, variance = _center(planes)
    _track(running_mean, running_var, mean, variance, _count(planes), momentum)
    return mean, variance


def stats(x: Array, eps: float) -> tuple[Array, Array]:
    _, mean, variance = _center(_planes(x))
    return mean, _invstd(variance, eps)


def gather_stats(
    x: Array,
    means: Array,
    invstds: Array,
    running_mean: Array | None,
    running_var: Array | None,
    momentum: float,
    eps: float,
    counts: Array | int,
) -> tuple[Array, Array]:
    """Merge the statistics of several batches, one to a row."""
    sizes = np.broadcast_to(counts, len(means)).astype(means.dtype)
    means, invstds, sizes = means[sizes > 0], invstds[sizes > 0], sizes[sizes > 0]
    shares = sizes / sizes.sum()
    mean = shares @ means
    variance = shares @ (invstds**-2 - eps + (means - mean) ** 2)
    _track(running_mean, running_var, mean, variance, int(sizes.sum()), momentum)
    return mean, _invstd(variance, eps)


def elementwise(
    x: Array, weight: Array | None, bias: Array | None, mean: Array, invstd: Array, eps: float
) -> Array:
    return _affine(_planes(x), weight, bias, mean, invstd).reshape(x.shape)


def backward_reduce(
    grad: Array,
    x: Array,
    mean: Array,
    invstd: Array,
    weight: Array | None,
    for_input: bool,
    for_weight: bool,
    for_bias: bool,
) -> tuple[Array | None, ...]:
    grad = _planes(grad)
    total, moment = _sum(grad), _dot(grad, _planes(x) - mean[:, None])
    return (
        total if for_input else None,
        moment if for_input else None,
        moment * invstd if for_weight else None,
        total if for_bias else None,
    )


def backward_elementwise(
    grad: Array,
    x: Array,
    mean: Array,
    invstd: Array,
    weight: Array | None,
    total: Array,
    moment: Array,
    counts: Array,
) -> Array:
    centered = _planes(x) - mean[:, None]
    count = int(counts.sum())
    result = _input_gradient(_planes(grad), centered, invstd, weight, total / count, moment / count)
    return result.reshape(x.shape)


def _planes(x: Array) -> Array:
    """Reshape to (batch, channels, area)."""
    return x.reshape(*x.shape[:2], math.prod(x.shape[2:]))


def _count(planes: Array) -> int:
    return planes.shape[0] * planes.shape[2]


def _sum(planes: Array) -> Array:
    return _summation.total(planes, (0, 2))


def _dot(left: Array, right: Array) -> Array:
    return _summation.total(_summation.row_products(left, right), (0,))


def _center(planes: Array) -> tuple[Array, Array, Array]:
    """Return the planes less each channel's mean, that mean, and the biased variance."""
    centered, mean, variance = _summation.centered(planes, (0, 2))
    return centered, mean.ravel(), variance.ravel()


def _invstd(variance: Array, eps: float) -> Array:
    deviation = np.sqrt(variance + eps)
    return np.where(deviation == 0, 0, 1 / deviation)


def _track(
    running_mean: Array | None,
    running_var: Array | None,
    mean: Array,
    variance: Array,
    count: int,
    momentum: float,
) -> None:
    for running, current in ((running_mean, mean), (running_var, variance * count / (count - 1))):
        if running is not None:
            running[...] = momentum * current + (1 - momentum) * running


def _scale(invstd: Array, weight: Array | None) -> Array:
    return (invstd if weight is None else invstd * weight)[:, None]


def _affine(
    planes: Array, weight: Array | None, bias: Array | None, mean: Array, invstd: Array
) -> Array:
    """Normalise with known statistics, folded into one product and one sum."""
    scale = _scale(invstd, weight)
    shift = -mean[:, None] * scale
    if bias is not None:
        shift += bias[:, None]
    result = planes * scale
    result += shift
    return result


def _input_gradient(
    grad: Array,
    centered: Array,
    invstd: Array,
    weight: Array | None,
    mean_grad: Array,
    mean_moment: Array,
) -> Array:
    """The gradient through the batch's own statistics, computed in the memory of `centered`."""
    result = centered
    result *= (-mean_moment * invstd**2)[:, None]
    result += grad
    result -= mean_grad[:, None]
    result *= _scale(invstd, weight)
    return result
