"""Layer, RMS, group and weight normalisation."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ...launching import Kernel, real_dtype
from ._channels import Channels, Sets, merge_moments
from ._tiles import Tiles, scratch, tiles
from ._working import Results, packed

_LAYER = Kernel("layer_norm.forward")
_INPUT_GRADIENT = Kernel("layer_norm.input_gradient")
_PARAMETER_GRADIENTS = Kernel("layer_norm.parameter_gradients")
_WEIGHT = Kernel("weight_norm.forward")
_WEIGHT_BACKWARD = Kernel("weight_norm.backward")

_Gradients = tuple[Tensor | None, ...]


def layer_norm(
    x: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    *,
    out: tuple[Tensor, Tensor | None, Tensor],
) -> None:
    """If `out[1]`, the mean, is None, this computes the RMS norm."""
    rows, real = out[2].numel(), out[2].dtype
    tiling = tiles(rows, math.prod(normalized_shape))

    def merge(partials: Tensor) -> Tensor:
        return merge_moments(partials, tiling, Sets(1, rows, 1, 1, 1))

    arguments = (*out, x, packed(weight, real), packed(bias, real), eps)
    tiling.launch(_LAYER, x, arguments, 3, merge, CENTERED=out[1] is not None)


def layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    normalized_shape: Sequence[int],
    mean: Tensor | None,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    output_mask: Sequence[bool],
    *,
    out: _Gradients,
) -> None:
    by_input, by_weight, by_bias = out
    rows, width, real = rstd.numel(), math.prod(normalized_shape), real_dtype(x.dtype)
    grad, mean, rstd = packed(grad, x.dtype), packed(mean, real), packed(rstd, real)
    weight = rstd.new_ones(width) if weight is None else packed(weight, real)
    is_centered = mean is not None
    roundings = torch.empty_like(rstd) if is_centered else None
    arguments: tuple[Tensor | None, ...] = (by_input, roundings, grad, x, mean, rstd, weight)
    tiles(rows, width).launch(_INPUT_GRADIENT, x, arguments, 3, CENTERED=is_centered)
    if by_weight is None and by_bias is None:
        return
    with Results() as results:
        by_weight, by_bias = results.written(by_weight, real), results.written(by_bias, real)
        arguments = (by_weight, by_bias, grad, x, mean, roundings, rstd)
        tiles(1, rows, width).launch(_PARAMETER_GRADIENTS, x, arguments, 2, CENTERED=is_centered)


def rms_norm(
    x: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    eps: float | None,
    *,
    out: tuple[Tensor, Tensor],
) -> None:
    eps = torch.finfo(out[1].dtype).eps if eps is None else eps
    layer_norm(x, normalized_shape, weight, None, eps, out=(out[0], None, out[1]))


def rms_norm_backward(
    grad: Tensor,
    x: Tensor,
    normalized_shape: Sequence[int],
    rstd: Tensor,
    weight: Tensor | None,
    output_mask: Sequence[bool],
    *,
    out: _Gradients,
) -> None:
    layer_norm_backward(
        grad, x, normalized_shape, None, rstd, weight, None, output_mask, out=(*out, None)
    )


def group_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
    *,
    out: tuple[Tensor, Tensor, Tensor],
) -> None:
    layout = Channels.of_groups(x, batch, channels, area, groups)
    x, parameters = layout.packed(x, x), (weight, bias)
    layout.normalize(
        x, layout.moments(x), eps=eps, parameters=parameters, out=out[0], mean=out[1], invstd=out[2]
    )


def group_norm_backward(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    output_mask: Sequence[bool],
    *,
    out: _Gradients,
) -> None:
    layout = Channels.of_groups(x, batch, channels, area, groups)
    grad, x = layout.packed(grad.reshape(x.shape), x), layout.packed(x, x)
    by_sample = [None if each is None else scratch(x, batch, channels) for each in out[1:]]
    layout.differentiate(grad, x, (mean, rstd), weight, True, (out[0], *by_sample))
    for gradient, terms in zip(out[1:], by_sample, strict=True):
        if gradient is not None and terms is not None:
            gradient.copy_(terms.sum(0))


def weight_norm(v: Tensor, g: Tensor, dim: int, *, out: tuple[Tensor, Tensor]) -> None:
    _weight_tiles(v, dim).launch(_WEIGHT, v, (*out, v, g))


def weight_norm_backward(
    grad: Tensor, v: Tensor, g: Tensor, norms: Tensor, dim: int, *, out: tuple[Tensor, Tensor]
) -> None:
    read = (packed(grad, v.dtype), v, packed(g, v.dtype), packed(norms, real_dtype(v.dtype)))
    with Results() as results:
        written = (out[0], results.written(out[1], v.dtype))
        _weight_tiles(v, dim).launch(_WEIGHT_BACKWARD, v, (*written, *read))


def _weight_tiles(v: Tensor, dim: int) -> Tiles:
    """The tiling with a line for each index of `dim`, which is the first or last dimension."""
    if dim == 0:
        return tiles(len(v), math.prod(v.shape[1:]))
    return tiles(1, math.prod(v.shape[:-1]), v.shape[-1])
