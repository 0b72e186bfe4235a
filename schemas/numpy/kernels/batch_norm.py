"""Batch normalisation, including the separate steps that nn.SyncBatchNorm calls."""

import numpy as np

from ._moments import deviations, is_far_from_zero, product_total
from ._summation import centered, total
from ._types import Array
from .normalization import Gradients

_Results = tuple[Array, ...]


class _Layout:
    """Transposes tensors like `x` into its memory order, in which NumPy is fastest."""

    def __init__(self, x: Array) -> None:
        is_last = x.strides[1] == x.itemsize and x.shape[1] > 1
        self._order = (0, *range(2, x.ndim), 1) if is_last else tuple(range(x.ndim))
        self._shape = [x.shape[1] if axis == 1 else 1 for axis in self._order]
        self.axes = tuple(place for place, axis in enumerate(self._order) if axis != 1)
        """The axes of a view that statistics are taken over."""
        self.count = x.size // max(x.shape[1], 1)

    def view(self, x: Array) -> Array:
        return x.transpose(self._order)

    def by_channel(self, values: Array) -> Array:
        return values.reshape(self._shape)

    def center(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the view of `x` minus each channel's mean, that mean, and the biased variance."""
        result, mean, variance = centered(self.view(x), self.axes)
        return result, mean.ravel(), variance.ravel()

    def sums(self, grad: Array, centered: Array) -> tuple[Array, Array]:
        """Each channel's sum of the gradient, and of its product with the centered input."""
        grad = self.view(grad)
        return total(grad, self.axes), product_total(grad, centered, self.axes).ravel()


def batch_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    training: bool,
    momentum: float,
    eps: float,
    *,
    out: _Results,
) -> None:
    if training or running_mean is None or running_var is None:
        layout = _Layout(x)
        result, mean, variance = layout.center(x)
        _track(running_mean, running_var, mean, variance, layout.count, momentum)
        invstd = _invstd(variance, eps)
        _affine(layout, result, _scale(invstd, weight), bias, out[0])
    else:
        mean, invstd = running_mean, 1 / np.sqrt(running_var + eps)
        elementwise(x, weight, bias, mean, invstd, eps, out=out[0])
    out[1][...], out[2][...] = mean, invstd


def batch_norm_no_stats(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    training: bool,
    momentum: float,
    eps: float,
    *,
    out: _Results,
) -> None:
    batch_norm(x, weight, bias, None, None, training, momentum, eps, out=out)


def batch_norm_with_update(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array,
    running_var: Array,
    momentum: float,
    eps: float,
    *,
    out: _Results,
) -> None:
    batch_norm(x, weight, bias, running_mean, running_var, True, momentum, eps, out=out)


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
    *,
    out: Gradients,
) -> None:
    if not training:
        mean, invstd = running_mean, None if running_var is None else 1 / np.sqrt(running_var + eps)
    assert mean is not None and invstd is not None
    layout = _Layout(x)
    by_input, by_weight, by_bias = out
    if training:
        saved = layout.by_channel(mean), layout.by_channel(invstd)
        centered = deviations(layout.view(x), *saved, layout.axes)
    else:
        centered = layout.view(x) - layout.by_channel(mean)
    sums, moments = layout.sums(grad, centered)
    if by_weight is not None:
        by_weight[...] = moments * invstd
    if by_bias is not None:
        by_bias[...] = sums
    if by_input is not None and training:
        averages = sums / layout.count, moments / layout.count
        _input_gradient(layout, grad, centered, invstd, weight, *averages, by_input)
    elif by_input is not None:
        _affine(layout, layout.view(grad), _scale(invstd, weight), None, by_input)


def update_stats(
    x: Array, running_mean: Array | None, running_var: Array | None, momentum: float
) -> tuple[Array, Array]:
    layout = _Layout(x)
    _, mean, variance = layout.center(x)
    _track(running_mean, running_var, mean, variance, layout.count, momentum)
    return mean, variance


def stats(x: Array, eps: float) -> tuple[Array, Array]:
    mean, variance = update_stats(x, None, None, 0)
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
    """Merge the statistics of several batches. `means` and `invstds` have a row for each batch."""
    # In double precision, because rounding in `shares` would shift a large mean.
    sizes = np.broadcast_to(counts, len(means)).astype(np.float64)
    means, invstds, sizes = means[sizes > 0], invstds[sizes > 0], sizes[sizes > 0]
    shares = sizes / sizes.sum()
    mean = shares @ means
    variance = shares @ (invstds.astype(np.float64) ** -2 - eps + (means - mean) ** 2)
    _track(running_mean, running_var, mean, variance, int(sizes.sum()), momentum)
    return mean, _invstd(variance, eps)


def elementwise(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    mean: Array,
    invstd: Array,
    eps: float,
    *,
    out: Array,
) -> None:
    layout, scale = _Layout(x), _scale(invstd, weight)
    if is_far_from_zero(mean, invstd):
        result = np.subtract(layout.view(x), layout.by_channel(mean), out=layout.view(out))
        _affine(layout, result, scale, bias, out)
    else:
        # A small mean causes no cancellation, so it is folded into the bias, which saves a pass.
        _affine(layout, layout.view(x), scale, (0 if bias is None else bias) - mean * scale, out)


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
    layout = _Layout(x)
    sums, moments = layout.sums(grad, layout.view(x) - layout.by_channel(mean))
    return (
        sums if for_input else None,
        moments if for_input else None,
        moments * invstd if for_weight else None,
        sums if for_bias else None,
    )


def backward_elementwise(
    grad: Array,
    x: Array,
    mean: Array,
    invstd: Array,
    weight: Array | None,
    sums: Array,
    moments: Array,
    counts: Array,
    *,
    out: Array,
) -> None:
    layout, count = _Layout(x), int(counts.sum())
    centered = layout.view(x) - layout.by_channel(mean)
    _input_gradient(layout, grad, centered, invstd, weight, sums / count, moments / count, out)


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
    unbiased = variance * (count / np.float64(count - 1))
    for running, current in ((running_mean, mean), (running_var, unbiased)):
        if running is not None:
            running[...] = momentum * current + (1 - momentum) * running


def _scale(invstd: Array, weight: Array | None) -> Array:
    return invstd if weight is None else invstd * weight


def _affine(layout: _Layout, view: Array, scale: Array, shift: Array | None, out: Array) -> None:
    result = np.multiply(view, layout.by_channel(scale), out=layout.view(out))
    if shift is not None:
        result += layout.by_channel(shift)


def _input_gradient(
    layout: _Layout,
    grad: Array,
    centered: Array,
    invstd: Array,
    weight: Array | None,
    mean_grad: Array,
    mean_moment: Array,
    out: Array,
) -> None:
    """The input's gradient in training mode. This overwrites `centered`."""
    centered *= layout.by_channel(-mean_moment * invstd * invstd)
    centered += layout.view(grad)
    centered -= layout.by_channel(mean_grad)
    _affine(layout, centered, _scale(invstd, weight), None, out)
