"""Batch normalisation, including the separate steps that nn.SyncBatchNorm calls."""

import torch
from torch import Tensor

from ...launching import real_dtype
from ._channels import Channels

_Results = tuple[Tensor, ...]
_Gradients = tuple[Tensor | None, ...]


def batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    *,
    out: _Results,
) -> None:
    channels = Channels.of_batch(x)
    x = channels.packed(x, x)
    channels.normalize(
        x,
        channels.moments(x) if training else None,
        eps=eps,
        parameters=(weight, bias),
        running=(running_mean, running_var),
        momentum=momentum,
        out=out[0],
        mean=out[1],
        invstd=out[2],
    )


def batch_norm_no_stats(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    *,
    out: _Results,
) -> None:
    batch_norm(x, weight, bias, None, None, training, momentum, eps, out=out)


def batch_norm_with_update(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
    *,
    out: _Results,
) -> None:
    batch_norm(x, weight, bias, running_mean, running_var, True, momentum, eps, out=out)


def batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    mean: Tensor | None,
    invstd: Tensor | None,
    training: bool,
    eps: float,
    output_mask: list[bool],
    reserve: Tensor | None = None,
    *,
    out: _Gradients,
) -> None:
    if not training and running_var is not None:
        mean, invstd = running_mean, (running_var.to(real_dtype(x.dtype)) + eps).rsqrt()
    assert mean is not None and invstd is not None
    channels = Channels.of_batch(x)
    grad, x = channels.packed(grad, x), channels.packed(x, x)
    channels.differentiate(grad, x, (mean, invstd), weight, training, out)


def update_stats(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    *,
    out: _Results,
) -> None:
    channels = Channels.of_batch(x)
    x, running = channels.packed(x, x), (running_mean, running_var)
    channels.normalize(
        x, channels.moments(x), running=running, momentum=momentum, mean=out[0], variance=out[1]
    )


def stats(x: Tensor, eps: float, *, out: _Results) -> None:
    channels = Channels.of_batch(x)
    x = channels.packed(x, x)
    channels.normalize(x, channels.moments(x), eps=eps, mean=out[0], invstd=out[1])


def gather_stats(
    x: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor | int,
    *,
    out: _Results,
) -> None:
    """Merge the statistics of several batches. `means` and `invstds` have a row for each batch."""
    real = real_dtype(means.dtype)
    means, invstds = means.to(real), invstds.to(real)
    sizes = counts.to(real) if isinstance(counts, Tensor) else means.new_full([len(means)], counts)
    count, is_empty = sizes.sum(), sizes[:, None] <= 0
    shares = sizes[:, None] / count

    def average(values: Tensor) -> Tensor:
        return (shares * values.masked_fill(is_empty, 0)).sum(0)

    # Rounding in `shares` shifts a large mean. Averaging the residuals corrects that.
    mean = average(means)
    mean += average(means - mean)
    variance = average(invstds**-2 - eps + (means - mean) ** 2)
    for running, current in ((running_mean, mean), (running_var, variance * count / (count - 1))):
        if running is not None:
            running.copy_(momentum * current + (1 - momentum) * running.to(real))
    out[0].copy_(mean)
    out[1].copy_((variance + eps).rsqrt().masked_fill(variance + eps == 0, 0))


def elementwise(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    invstd: Tensor,
    eps: float,
    *,
    out: Tensor,
) -> None:
    _by_channel(x, None, (mean, _gain(invstd, weight), bias, None), out)


def backward_reduce(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    for_input: bool,
    for_weight: bool,
    for_bias: bool,
    *,
    out: _Gradients,
) -> None:
    channels, real = Channels.of_batch(x), real_dtype(x.dtype)
    grad, x = channels.packed(grad, x), channels.packed(x, x)
    ones, moments, sums = mean.new_ones((3, len(mean)), dtype=real)
    channels.differentiate(grad, x, (mean, ones), None, False, (None, moments, sums))
    for result, value in zip(out, (sums, moments, moments * invstd, sums), strict=True):
        if result is not None:
            result.copy_(value)


def backward_elementwise(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    sums: Tensor,
    moments: Tensor,
    counts: Tensor,
    *,
    out: Tensor,
) -> None:
    gain = _gain(invstd, weight)
    share = -gain / counts.sum()
    _by_channel(x, grad, (mean, moments * invstd * invstd * share, sums * share, gain), out)


def _gain(invstd: Tensor, weight: Tensor | None) -> Tensor:
    invstd = invstd.to(real_dtype(invstd.dtype))
    return invstd if weight is None else invstd * weight


def _by_channel(x: Tensor, grad: Tensor | None, columns: _Gradients, out: Tensor) -> None:
    """Call `Channels.affine` with four vectors of per-channel coefficients.

    None stands for zeros.
    """
    channels = Channels.of_batch(x)
    samples, sets, _, cells, _ = channels.sets
    coefficients = torch.zeros(
        (samples, sets, cells, 4), dtype=real_dtype(x.dtype), device=x.device
    )
    for place, column in enumerate(columns):
        if column is not None:
            coefficients[..., place] = column[:, None]
    grad = None if grad is None else channels.packed(grad, x)
    channels.affine(channels.packed(x, x), grad, coefficients, out)
