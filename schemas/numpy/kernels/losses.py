"""Regression and classification losses."""

from typing import Any

import numpy as np

from ._types import Array, Scalar

_NONE, _MEAN, _SUM = range(3)


def mse(x: Array, target: Array, reduction: int) -> Array:
    return _reduce(np.square(x - target), reduction)


def mse_backward(grad: Array, x: Array, target: Array, reduction: int) -> Array:
    return (x - target) * (2 * _share(grad, reduction, x.size))


def smooth_l1(x: Array, target: Array, reduction: int, beta: float) -> Array:
    distance = np.abs(x - target)
    losses = np.where(distance < beta, 0.5 * distance * distance / beta, distance - 0.5 * beta)
    return _reduce(losses, reduction)


def smooth_l1_backward(grad: Array, x: Array, target: Array, reduction: int, beta: float) -> Array:
    slope = np.clip((x - target) / beta, -1, 1) if beta else np.where(x > target, 1, -1)
    return slope * _share(grad, reduction, x.size)


def huber(x: Array, target: Array, reduction: int, delta: float) -> Array:
    distance = np.abs(x - target)
    losses = np.where(distance < delta, 0.5 * distance * distance, delta * (distance - 0.5 * delta))
    return _reduce(losses, reduction)


def huber_backward(grad: Array, x: Array, target: Array, reduction: int, delta: float) -> Array:
    return np.clip(x - target, -delta, delta) * _share(grad, reduction, x.size)


def binary_cross_entropy(x: Array, target: Array, weight: Array | None, reduction: int) -> Array:
    for name, values in (("input", x), ("target", target)):
        if not ((values >= 0) & (values <= 1)).all():
            raise RuntimeError(f"all elements of {name} should be between 0 and 1")
    target = _aligned(target, x)
    losses = (target - 1) * np.maximum(np.log1p(-x), -100) - target * np.maximum(np.log(x), -100)
    if weight is not None:
        losses *= weight
    return _reduce(losses, reduction)


def binary_cross_entropy_backward(
    grad: Array, x: Array, target: Array, weight: Array | None, reduction: int
) -> Array:
    slope = (x - _aligned(target, x)) / np.maximum((1 - x) * x, 1e-12)
    if weight is not None:
        slope *= weight
    return slope * _share(_aligned(grad, x), reduction, x.size)


def nll(
    x: Array, target: Array, weight: Array | None, reduction: int, ignore_index: int
) -> tuple[Array, Scalar]:
    """Return the loss and the total weight. Classes lie along axis 1, or the only axis."""
    batch = np.atleast_2d(x)
    places, counted, weights = _targets(batch, target, weight, ignore_index)
    losses = np.where(counted, -weights * batch[places], 0)
    if reduction == _NONE and x.ndim > 1:
        return losses, 0.0
    total = weights.sum()
    return (losses.sum() / total if reduction == _MEAN else losses.sum()), total


def nll_backward(
    grad: Array,
    x: Array,
    target: Array,
    weight: Array | None,
    reduction: int,
    ignore_index: int,
    total_weight: Array,
    *,
    out: Array,
) -> None:
    out = np.atleast_2d(out)
    places, counted, weights = _targets(out, target, weight, ignore_index)
    if reduction == _NONE:
        grad = grad.reshape(counted.shape)
    elif reduction == _MEAN:
        grad = grad / total_weight
    out.fill(0)
    out[places] = np.where(counted, -weights * grad, 0)


def multi_margin(
    x: Array, target: Array, p: Scalar, margin: Scalar, weight: Array | None, reduction: int
) -> Array:
    excess, _, scale = _margins(x, target, margin, weight)
    return _reduce((excess**p * scale).sum(axis=1), reduction)


def multi_margin_backward(
    grad: Array,
    x: Array,
    target: Array,
    p: Scalar,
    margin: Scalar,
    weight: Array | None,
    reduction: int,
) -> Array:
    excess, classes, scale = _margins(x, target, margin, weight)
    slopes = (excess > 0 if p == 1 else 2 * excess) * scale
    np.put_along_axis(slopes, classes, -slopes.sum(axis=1, keepdims=True), axis=1)
    return slopes * _share(grad.reshape(-1, 1), reduction, len(slopes))


def multilabel_margin(x: Array, target: Array, reduction: int) -> tuple[Array, Array]:
    scores = np.atleast_2d(x)
    is_target, labels = _labels(scores, target)
    losses = np.zeros(len(scores), x.dtype)
    for rows, classes in labels:
        losses[rows] += _label_margins(scores, is_target, rows, classes).sum(axis=1)
    return _reduce(losses / scores.shape[1], reduction), is_target


def multilabel_margin_backward(
    grad: Array, x: Array, target: Array, reduction: int, is_target: Array
) -> Array:
    scores = np.atleast_2d(x)
    is_target, labels = _labels(scores, target)
    slopes = np.zeros(scores.shape, x.dtype)
    for rows, classes in labels:
        violated = _label_margins(scores, is_target, rows, classes) > 0
        slopes[rows] += violated
        slopes[rows, classes] -= violated.sum(axis=1)
    slopes *= _share(grad.reshape(-1, 1), reduction, len(scores)) / scores.shape[1]
    return slopes


def _reduce(losses: Any, reduction: int) -> Array:
    if reduction == _NONE:
        return losses
    return losses.sum() / losses.size if reduction == _MEAN else losses.sum()


def _share(grad: Array, reduction: int, count: int) -> Array:
    """The gradient with respect to each of the `count` losses that `_reduce` took."""
    return grad / count if reduction == _MEAN else grad


def _aligned(values: Array, x: Array) -> Array:
    """Shape `values` to broadcast against `x`, as they would if both were squeezed."""
    if values.ndim == 0 or values.shape == x.shape:
        return values
    return np.broadcast_to(values.squeeze(), x.squeeze().shape).reshape(x.shape)


def _targets(
    x: Array, target: Array, weight: Array | None, ignore_index: int
) -> tuple[tuple[Array, ...], Array, Array]:
    """Return the subscript of the targets' scores in `x`, which of them count, and the weights."""
    target = target.astype(np.int64, copy=False).reshape(len(x), *x.shape[2:])
    counted = target != ignore_index
    classes = target * counted
    # Read as unsigned, a negative class is too large as well.
    if (invalid := classes[classes.view(np.uint64) >= x.shape[1]]).size:
        raise IndexError(f"Target {invalid[0]} is out of bounds.")
    positions: tuple[Array, ...] = np.indices(target.shape, sparse=True)
    places = (*positions[:1], classes, *positions[1:])
    if weight is None:
        return places, counted, counted.astype(x.dtype)
    return places, counted, np.where(counted, weight.take(classes), 0)


def _margins(
    x: Array, target: Array, margin: Scalar, weight: Array | None
) -> tuple[Array, Array, Array]:
    """Return how far each wrong class is inside the margin, the right class, and its weight."""
    scores = np.atleast_2d(x)
    count, width = scores.shape
    classes = target.reshape(count, 1)
    if ((classes < 0) | (classes >= width)).any():
        raise RuntimeError("target out of range")
    if weight is None:
        weight = np.ones(width, x.dtype)
    excess = np.fmax(margin - np.take_along_axis(scores, classes, axis=1) + scores, 0)
    np.put_along_axis(excess, classes, 0, axis=1)
    return excess, classes, weight.take(classes) / width


def _labels(scores: Array, target: Array) -> tuple[Array, list[tuple[Array, Array]]]:
    """Mark the labelled classes, and list the samples and classes of each column of `target`."""
    target = target.reshape(scores.shape)
    if ((target < -1) | (target >= scores.shape[1])).any():
        raise RuntimeError("argument #2 'target' is out of range")
    listed = np.logical_and.accumulate(target >= 0, axis=1)  # The first -1 ends a sample's labels.
    is_target = np.zeros(scores.shape, bool)
    is_target[listed.nonzero()[0], target[listed]] = True
    columns = zip(listed.T, target.T, strict=True)
    return is_target, [(np.flatnonzero(on), classes[on]) for on, classes in columns if on.any()]


def _label_margins(scores: Array, is_target: Array, rows: Array, classes: Array) -> Array:
    return np.where(is_target[rows], 0, np.fmax(1 - scores[rows, classes, None] + scores[rows], 0))
