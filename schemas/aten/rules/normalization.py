"""Normalisation and softmax.

Saved statistics and gradients have the shapes and dtypes that FakeTensor predicts for an
accelerator, on which torch.compile relies. They are not always the CPU's.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from ._common import empty, require, require_shape, wrap_dim

_Results: TypeAlias = tuple[Tensor | None, ...]

_ATTENTION_MASK, _PADDING_MASK, _FULL_MASK = range(3)


def safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None) -> Tensor:
    wrap_dim(dim, x.dim())
    dtype = dtype or x.dtype
    require(dtype.is_floating_point, f"softmax is not implemented for {dtype}", NotImplementedError)
    return empty(x.shape, dtype)


def check_log_softmax_backward(grad: Tensor, output: Tensor, *options: object) -> None:
    require_shape("grad_output", grad, output.shape)


def check_masked_softmax(x: Tensor, mask: Tensor, dim: int | None, mask_type: int | None) -> None:
    require(mask.dtype == torch.bool, "Mask should be a boolean tensor")
    require_mask(mask, mask_type, x.shape)
    wrap_dim(dim or 0, x.dim())


def require_mask(mask: Tensor, mask_type: int | None, scores: Sequence[int]) -> None:
    """Check a mask's shape. For scores of (batch, heads, queries, keys), it may be a matrix."""
    expected = scores
    if len(scores) == 4 and mask.dim() == 2 and mask_type != _FULL_MASK:
        require(
            mask_type in (_ATTENTION_MASK, _PADDING_MASK),
            "Mask Type should be 0 (src_mask), 1 (src_key_padding_mask), or 2 (default_mask)",
        )
        expected = (scores[0 if mask_type == _PADDING_MASK else 2], scores[3])
    require_shape("a mask", mask, expected)


def masked_softmax_backward(grad: Tensor, output: Tensor, mask: Tensor, dim: int | None) -> Tensor:
    require_shape("grad_output", grad, output.shape)
    check_masked_softmax(output, mask, dim, _FULL_MASK)
    return torch.atleast_1d(grad)


def layer_norm(
    x: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> _Results:
    _require_parameter_dtype(x, weight, bias)
    statistic = empty(_layer_statistics(x, normalized_shape, weight, bias), _wide(x.dtype))
    return x, statistic, statistic


def layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    normalized_shape: Sequence[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    output_mask: Sequence[bool],
) -> _Results:
    rows = math.prod(_layer_statistics(x, normalized_shape, weight, bias))
    _require_count(x.numel(), grad_out=grad)
    _require_count(rows, mean=mean, rstd=rstd)
    return _wanted(output_mask, x, weight, bias)


def rms_norm(
    x: Tensor, normalized_shape: Sequence[int], weight: Tensor | None, eps: float | None
) -> _Results:
    return x, empty(_layer_statistics(x, normalized_shape, weight, None), _wide(x.dtype))


def rms_norm_backward(
    grad: Tensor,
    x: Tensor,
    normalized_shape: Sequence[int],
    rstd: Tensor,
    weight: Tensor | None,
    output_mask: Sequence[bool],
) -> _Results:
    mask = (*output_mask, False)
    return layer_norm_backward(grad, x, normalized_shape, rstd, rstd, weight, None, mask)[:2]


def group_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> _Results:
    _require_parameter_dtype(x, weight, bias)
    _require_groups(x, batch, channels, area, groups)
    _require_per_channel(channels, weight, bias)
    statistic = empty((batch, groups), x.dtype)
    return x, statistic, statistic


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
) -> _Results:
    _require_groups(x, batch, channels, area, groups)
    _require_per_channel(channels, weight)
    _require_count(x.numel(), grad_out=grad)
    _require_count(batch * groups, mean=mean, rstd=rstd)
    parameter = empty([channels], _first_dtype(weight, x))
    # FakeTensor promotes the input's gradient too. Autograd then casts it to the input's dtype.
    return _wanted(output_mask, empty(x.shape, parameter.dtype), parameter, parameter)


def weight_norm(v: Tensor, g: Tensor, dim: int) -> _Results:
    require(
        v.dim() and dim in (0, v.dim() - 1),
        "fused kernels can only be applied for first or last dim",
    )
    _require_count(v.shape[dim], g=g)
    return v, empty(g.shape, _wide(g.dtype))


def weight_norm_backward(grad: Tensor, v: Tensor, g: Tensor, norms: Tensor, dim: int) -> _Results:
    weight_norm(v, g, dim)
    require_shape("grad_w", grad, v.shape)
    _require_count(g.numel(), saved_norms=norms)
    return v, g


def batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> _Results:
    """In evaluation the saved statistics have a value per channel, though the CPU's are empty."""
    require(
        (running_mean is None) == (running_var is None),
        "running_mean and running_var must either both be None or neither be None",
        ValueError,
    )
    parameters = (weight, bias, running_mean, running_var)
    _require_parameter_dtype(x, *parameters)
    statistic = empty([_channels(x, *parameters)], _wide(x.dtype))
    if training:
        _require_elements(x)
    else:
        require(
            running_mean is not None,
            "running_mean and running_var must be defined in evaluation mode",
        )
    return x, statistic, statistic


def batch_norm_no_stats(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> _Results:
    return batch_norm(x, weight, bias, None, None, training, momentum, eps)


def batch_norm_with_update(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> _Results:
    results = batch_norm(x, weight, bias, running_mean, running_var, True, momentum, eps)
    return (*results, empty([0], torch.uint8))  # The reserve is for cuDNN.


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
    output_mask: Sequence[bool],
    reserve: Tensor | None = None,
) -> _Results:
    statistics = (mean, invstd) if training else (running_mean, running_var)
    require(
        all(each is not None for each in statistics),
        "batch norm's gradient needs the statistics that its forward pass used",
    )
    require_shape("grad_out", grad, x.shape)
    parameter = empty([_channels(x, weight, *statistics)], _first_dtype(weight, x))
    return _wanted(output_mask, x, parameter, parameter)


def update_stats(
    x: Tensor, running_mean: Tensor | None, running_var: Tensor | None, momentum: float
) -> _Results:
    running = (running_mean, running_var)
    _require_parameter_dtype(x, *running)
    statistic = empty([_channels(x, *running)], _first_dtype(*running, x))
    _require_elements(x)
    return statistic, statistic


def stats(x: Tensor, eps: float) -> _Results:
    statistic = empty([_channels(x)], _wide(x.dtype))
    _require_elements(x)
    return statistic, statistic


def gather_stats(
    x: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor | int,
) -> _Results:
    require(means.dim() == 2, f"Expected a row of means for each batch, got {list(means.shape)}")
    require_shape("invstd", invstds, means.shape)
    if isinstance(counts, Tensor):
        require_shape("counts", counts, means.shape[:1])
    statistic = empty([_channels(means, running_mean, running_var)], means.dtype)
    return statistic, statistic


def elementwise(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, invstd: Tensor, eps: float
) -> Tensor:
    _channels(x, weight, bias, mean, invstd)
    return x


def backward_reduce(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    for_input: bool,
    for_weight: bool,
    for_bias: bool,
) -> _Results:
    require_shape("grad_out", grad, x.shape)
    parameter = empty([_channels(x, mean, invstd, weight)], _first_dtype(weight, mean))
    return _wanted((for_input, for_input, for_weight, for_bias), mean, mean, parameter, parameter)


def backward_elementwise(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    total: Tensor,
    moment: Tensor,
    counts: Tensor,
) -> Tensor:
    require_shape("grad_out", grad, x.shape)
    _channels(x, mean, invstd, weight, total, moment)
    return x


def _wide(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


def _first_dtype(*tensors: Tensor | None) -> torch.dtype:
    return next(tensor.dtype for tensor in tensors if tensor is not None)


def _wanted(mask: Sequence[bool], *results: Tensor | None) -> _Results:
    return tuple(result if wanted else None for result, wanted in zip(results, mask, strict=True))


def _require_parameter_dtype(x: Tensor, *parameters: Tensor | None) -> None:
    dtypes = {parameter.dtype for parameter in parameters if parameter is not None}
    require(
        len(dtypes) <= 1 and dtypes <= {x.dtype, _wide(x.dtype)},
        f"mixed dtype: expected the parameters to share the input's dtype ({x.dtype}), or to "
        f"be float32 for half-precision input, but got {', '.join(sorted(map(str, dtypes)))}",
    )


def _require_count(count: int, **tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        require(
            tensor.numel() == count,
            f"Expected {name} to have {count} elements, but got shape {list(tensor.shape)}",
        )


def _require_elements(x: Tensor) -> None:
    require(x.numel(), "input tensor must have at least one element")


def _require_per_channel(channels: int, *parameters: Tensor | None) -> None:
    for parameter in parameters:
        if parameter is not None:
            require(
                parameter.shape == (channels,),
                f"weight, bias and statistics should contain {channels} elements, one per "
                f"channel, but got shape {list(parameter.shape)}",
            )


def _channels(x: Tensor, *parameters: Tensor | None) -> int:
    """Return the number of channels, and require one element per channel of each parameter."""
    channels = x.shape[wrap_dim(1, x.dim())]
    _require_per_channel(channels, *parameters)
    return channels


def _require_groups(x: Tensor, batch: int, channels: int, area: int, groups: int) -> None:
    require(
        groups > 0 and channels % groups == 0 and x.numel() == batch * channels * area,
        f"Expected {batch} samples of {channels} channels, divisible by num_groups={groups}, "
        f"with {area} elements each, but got input of shape {list(x.shape)}",
    )


def _layer_statistics(
    x: Tensor, normalized_shape: Sequence[int], weight: Tensor | None, bias: Tensor | None
) -> tuple[int, ...]:
    """Check the arguments' shapes, and return the shape of a layer norm's statistics."""
    sizes, rank = list(normalized_shape), len(normalized_shape)
    require(rank, "Expected normalized_shape to be at least 1-dimensional")
    for name, parameter in (("weight", weight), ("bias", bias)):
        if parameter is not None:
            require(
                list(parameter.shape) == sizes,
                f"Expected {name} to be of same shape as normalized_shape, but got {name} of shape "
                f"{list(parameter.shape)} and normalized_shape = {sizes}",
            )
    require(
        list(x.shape[-rank:]) == sizes,
        f"Given normalized_shape={sizes}, expected input with shape "
        f"[*, {', '.join(map(str, sizes))}], but got input of size {list(x.shape)}",
    )
    return (*x.shape[:-rank], *[1] * rank)
