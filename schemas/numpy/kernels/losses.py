"""Regression and classification losses."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._blocks import block_slices
from ._halves import clear, widen
from ._indices import first_outside
from ._sparse import sum_by_index
from ._summation import total
from ._types import Array, Scalar

_NONE, _MEAN, _SUM = range(3)


def mse(x: Array, target: Array, reduction: int) -> Array:
    losses = x - target
    losses *= losses
    return _reduce(losses, reduction)


def mse_backward(grad: Array, x: Array, target: Array, reduction: int) -> Array:
    return (x - target) * (2 * _share(grad, reduction, x.size))


def smooth_l1(x: Array, target: Array, reduction: int, beta: float) -> Array:
    return _reduce(_huber(x, target, beta, beta) if beta else np.abs(x - target), reduction)


def smooth_l1_backward(grad: Array, x: Array, target: Array, reduction: int, beta: float) -> Array:
    difference = x - target
    slope = (difference / beta).clip(-1, 1) if beta else np.sign(difference) - (difference == 0)
    return slope * _share(grad, reduction, x.size)


def huber(x: Array, target: Array, reduction: int, delta: float) -> Array:
    return _reduce(_huber(x, target, delta, 1), reduction)


def huber_backward(grad: Array, x: Array, target: Array, reduction: int, delta: float) -> Array:
    return np.clip(x - target, -delta, delta) * _share(grad, reduction, x.size)


def binary_cross_entropy(x: Array, target: Array, weight: Array | None, reduction: int) -> Array:
    for name, values in (("input", x), ("target", target)):
        if values.size and not 0 <= values.min() <= values.max() <= 1:
            found = values.max() if values.min() >= 0 else values.min()
            raise RuntimeError(f"all elements of {name} should be between 0 and 1, but got {found}")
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
    is_batch = x.ndim > 1
    if not is_batch:
        x, target = x[None], target.reshape(1)
    samples, classes = _targets(target, ignore_index, x.shape[1])
    scores = widen(x[samples[0], classes, *samples[1:]])
    count = len(scores)
    if weight is not None:
        weights = widen(weight.take(classes))
        scores *= weights
        count = np.add.reduce(weights)
    if reduction == _NONE and is_batch:
        losses = np.zeros(target.shape, scores.dtype)
        losses[samples] = -scores
        return losses, 0.0
    loss = 0 - np.add.reduce(scores)
    return (loss / count if reduction == _MEAN else loss), scores.dtype.type(count)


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
    if out.ndim == 1:
        out, target = out[None], target.reshape(1)
    samples, classes = _targets(target, ignore_index, out.shape[1])
    if reduction == _NONE:
        slopes = -grad.reshape(target.shape)[samples]
    else:
        slopes = -grad.ravel()[0]
        if reduction == _MEAN:
            slopes /= total_weight.ravel()[0]
    clear(out)
    out[samples[0], classes, *samples[1:]] = (
        slopes if weight is None else slopes * weight.take(classes)
    )


def multi_margin(
    x: Array, target: Array, p: Scalar, margin: Scalar, weight: Array | None, reduction: int
) -> Array:
    excess, _, scale = _margins(x, target, margin, weight)
    excess **= p
    return _reduce(total(excess, (1,), keepdim=True) * scale, reduction)


def multi_margin_backward(
    grad: Array,
    x: Array,
    target: Array,
    p: Scalar,
    margin: Scalar,
    weight: Array | None,
    reduction: int,
) -> Array:
    slopes, classes, scale = _margins(x, target, margin, weight)
    if p == 1:
        slopes[...] = slopes > 0
    np.put_along_axis(slopes, classes, -total(slopes, (1,), keepdim=True), axis=1)
    slopes *= p * scale * _share(grad.reshape(-1, 1), reduction, len(slopes))
    return slopes


def multilabel_margin(x: Array, target: Array, reduction: int) -> tuple[Array, Array]:
    scores = np.atleast_2d(x)
    is_target, samples, classes = _labels(scores, target)
    by_label = np.empty(len(samples))
    for labels, margins in _label_margins(scores, is_target, samples, classes):
        by_label[labels] = total(np.fmax(margins, 0, out=margins), (1,))
    losses = np.bincount(samples, by_label, len(scores))
    return _reduce(losses / scores.shape[1], reduction), is_target


def multilabel_margin_backward(
    grad: Array, x: Array, target: Array, reduction: int, is_target: Array
) -> Array:
    scores = np.atleast_2d(x)
    is_target, samples, classes = _labels(scores, target)
    slopes = np.zeros(scores.shape, x.dtype)
    for labels, margins in _label_margins(scores, is_target, samples, classes):
        violated = (margins > 0).astype(x.dtype)
        rows, slots = np.unique(samples[labels], return_inverse=True)
        slopes[rows] += sum_by_index(violated, slots, len(rows))
        np.subtract.at(slopes, (samples[labels], classes[labels]), total(violated, (1,)))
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


def _targets(target: Array, ignore_index: int, count: int) -> tuple[tuple[Array, ...], Array]:
    """The subscript of the targets that are not ignored, and their classes."""
    samples = (target != ignore_index).nonzero()
    classes = target[samples]
    if (invalid := first_outside(classes, 0, count)) is not None:
        raise IndexError(f"Target {invalid} is out of bounds for {count} classes.")
    return samples, classes


def _margins(
    x: Array, target: Array, margin: Scalar, weight: Array | None
) -> tuple[Array, Array, Array | float]:
    """Return each wrong class's margin violation, the target classes, and each sample's scale."""
    scores = np.atleast_2d(x)
    count, width = scores.shape
    classes = target.reshape(count, 1)
    if (invalid := first_outside(classes, 0, width)) is not None:
        raise RuntimeError(f"target out of range: {invalid} is not one of the {width} classes")
    excess = margin - np.take_along_axis(scores, classes, axis=1) + scores
    np.fmax(excess, 0, out=excess)
    np.put_along_axis(excess, classes, 0, axis=1)
    return excess, classes, (1 if weight is None else weight.take(classes)) / width


def _labels(scores: Array, target: Array) -> tuple[Array, Array, Array]:
    """Return the mask of labelled classes, and the sample and the class of each label."""
    target, width = target.reshape(scores.shape), scores.shape[1]
    if (invalid := first_outside(target, -1, width)) is not None:
        raise RuntimeError(
            f"argument #2 'target' is out of range: {invalid} is neither -1 nor one of the "
            f"{width} classes"
        )
    listed = np.logical_and.accumulate(target >= 0, axis=1)  # The first -1 ends a sample's labels.
    samples, classes = np.flatnonzero(listed) // width, target[listed]
    is_target = np.zeros(scores.shape, bool)
    is_target[samples, classes] = True
    return is_target, samples, classes


def _label_margins(
    scores: Array, is_target: Array, samples: Array, classes: Array
) -> Iterator[tuple[slice, Array]]:
    """For each block of labels, yield 1 - label's score + score for every unlabelled class."""
    rivals = scores.copy()
    rivals[is_target] = -np.inf
    for labels in block_slices(len(samples), 2 * scores.shape[1]):
        margins = rivals.take(samples[labels], 0)
        margins += 1 - scores[samples[labels], classes[labels], None]
        yield labels, margins


def _huber(x: Array, target: Array, bend: float, divisor: float) -> Array:
    """Quadratic up to a distance of `bend` and linear beyond, divided by `divisor`."""
    losses = np.asarray(x - target)
    slope = np.abs(losses, out=losses).clip(0, bend)
    slope *= 0.5
    losses -= slope
    slope /= 0.5 * divisor
    losses *= slope
    return losses
