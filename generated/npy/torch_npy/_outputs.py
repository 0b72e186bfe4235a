"""The schema's `output` rules: what is known of each result before the kernel runs."""

# The expressions are the schema's, spelled as they are there.
# fmt: off
# ruff: noqa: E501, E731, E741, RUF100
# mypy: disable-error-code="arg-type, call-overload, index, operator, return-value, union-attr"

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._runtime import outputs as _rules


def frexp_Tensor(self: Tensor) -> tuple[Any, ...]:
    return (
        _rules.like(self),
        _rules.like(self, dtype=torch.int32),
    )


def native_dropout(input: Tensor, p: float, train: bool | None) -> tuple[Any, ...]:
    return (
        _rules.like(input),
        _rules.like(input, dtype=torch.bool),
    )


def fake_quantize_per_tensor_affine_cachemask(
    self: Tensor,
    scale: float,
    zero_point: int,
    quant_min: int,
    quant_max: int,
) -> tuple[Any, ...]:
    return (
        _rules.like(self),
        _rules.like(self, dtype=torch.bool),
    )


def _fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
    self: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    fake_quant_enabled: Tensor,
    quant_min: int,
    quant_max: int,
) -> tuple[Any, ...]:
    return (
        _rules.like(self),
        _rules.like(self, dtype=torch.bool),
    )


def fake_quantize_per_channel_affine_cachemask(
    self: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int,
    quant_min: int,
    quant_max: int,
) -> tuple[Any, ...]:
    return (
        _rules.like(self),
        _rules.like(self, dtype=torch.bool),
    )


def _fake_quantize_learnable_per_tensor_affine(
    self: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    quant_min: int,
    quant_max: int,
    grad_factor: float,
) -> tuple[Any, ...]:
    return (
        _rules.like(self),
    )


def _fake_quantize_learnable_per_channel_affine(
    self: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    axis: int,
    quant_min: int,
    quant_max: int,
    grad_factor: float,
) -> tuple[Any, ...]:
    return (
        _rules.like(self),
    )


def bincount(self: Tensor, weights: Tensor | None, minlength: int) -> tuple[Any, ...]:
    return (
        _rules.Output(
            dtype=torch.int64 if weights is None or self.numel() == 0 else torch.float32 if weights.dtype == torch.float32 else torch.float64,
        ),
    )


def flip(self: Tensor, dims: Sequence[int]) -> tuple[Any, ...]:
    return (
        _rules.like(self),
    )


def convolution_overrideable(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(input, weight)),
    )


def convolution_backward_overrideable(
    grad_output: Tensor,
    input: Tensor,
    weight: Tensor,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    output_mask: Sequence[bool],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(input, weight)),
        _rules.Output(layout=_rules.suggested_format(input, weight)),
        _rules.Output(),
    )


def _slow_conv2d_forward(
    self: Tensor,
    weight: Tensor,
    kernel_size: Sequence[int],
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self, weight)),
    )


def _slow_conv2d_backward_output_mask(
    grad_output: Tensor,
    self: Tensor,
    weight: Tensor,
    kernel_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    output_mask: Sequence[bool],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self, weight)),
        _rules.Output(layout=_rules.suggested_format(self, weight)),
        _rules.Output(),
    )


def slow_conv3d_forward(
    self: Tensor,
    weight: Tensor,
    kernel_size: Sequence[int],
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self, weight)),
    )


def slow_conv_dilated2d(
    self: Tensor,
    weight: Tensor,
    kernel_size: Sequence[int],
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self, weight)),
    )


def slow_conv_dilated3d(
    self: Tensor,
    weight: Tensor,
    kernel_size: Sequence[int],
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self, weight)),
    )


def slow_conv_transpose3d(
    self: Tensor,
    weight: Tensor,
    kernel_size: Sequence[int],
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    output_padding: Sequence[int],
    dilation: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self, weight)),
    )


def _adaptive_avg_pool2d(self: Tensor, output_size: Sequence[int]) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def _adaptive_avg_pool2d_backward(grad_output: Tensor, self: Tensor) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def adaptive_avg_pool2d(self: Tensor, output_size: Sequence[int]) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def max_pool3d_with_indices(
    self: Tensor,
    kernel_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def max_pool3d_with_indices_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
    indices: Tensor,
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def max_unpool2d(self: Tensor, indices: Tensor, output_size: Sequence[int]) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def _safe_softmax(self: Tensor, dim: int, dtype: torch.dtype | None) -> tuple[Any, ...]:
    return (
        _rules.Output(shape=self.shape, dtype=self.dtype if dtype is None else dtype),
    )


def _masked_softmax(
    self: Tensor,
    mask: Tensor,
    dim: int | None,
    mask_type: int | None,
) -> tuple[Any, ...]:
    return (
        _rules.like(self),
    )


def native_layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
    )


def native_layer_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: Sequence[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    output_mask: Sequence[bool],
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype),
        _rules.Output(dtype=(input if weight is None else weight).dtype),
        _rules.Output(dtype=(input if bias is None else bias).dtype),
    )


def native_group_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    N: int,
    C: int,
    HxW: int,
    group: int,
    eps: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=input.dtype),
        _rules.Output(dtype=input.dtype),
    )


def native_group_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    N: int,
    C: int,
    HxW: int,
    group: int,
    output_mask: Sequence[bool],
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=(input if weight is None else weight).dtype),
        _rules.Output(dtype=(input if weight is None else weight).dtype),
    )


def _weight_norm_interface(v: Tensor, g: Tensor, dim: int) -> tuple[Any, ...]:
    return (
        _rules.Output(),
        _rules.Output(dtype=torch.promote_types(g.dtype, torch.float32)),
    )


def native_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
    )


def _native_batch_norm_legit_functional(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
    )


def _native_batch_norm_legit_no_stats(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
    )


def _batch_norm_with_update_functional(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
        _rules.Output(),
    )


def native_batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    save_mean: Tensor | None,
    save_invstd: Tensor | None,
    train: bool,
    eps: float,
    output_mask: Sequence[bool],
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=(input if weight is None else weight).dtype),
        _rules.Output(dtype=(input if weight is None else weight).dtype),
    )


def batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    save_mean: Tensor | None,
    save_var: Tensor | None,
    update: bool,
    eps: float,
    output_mask: Sequence[bool],
    reserve: Tensor,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
        _rules.Output(dtype=weight.dtype),
        _rules.Output(dtype=weight.dtype),
    )


def batch_norm_update_stats(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=(input if running_mean is None else running_mean).dtype),
        _rules.Output(dtype=(input if running_mean is None else running_mean).dtype),
    )


def batch_norm_stats(input: Tensor, eps: float) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
        _rules.Output(dtype=torch.promote_types(input.dtype, torch.float32)),
    )


def batch_norm_gather_stats(
    input: Tensor,
    mean: Tensor,
    invstd: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    count: int,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=mean.dtype),
        _rules.Output(dtype=mean.dtype),
    )


def batch_norm_gather_stats_with_counts(
    input: Tensor,
    mean: Tensor,
    invstd: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=mean.dtype),
        _rules.Output(dtype=mean.dtype),
    )


def batch_norm_elemt(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    invstd: Tensor,
    eps: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
    )


def batch_norm_backward_reduce(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    input_g: bool,
    weight_g: bool,
    bias_g: bool,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=mean.dtype),
        _rules.Output(dtype=mean.dtype),
        _rules.Output(dtype=(mean if weight is None else weight).dtype),
        _rules.Output(dtype=(mean if weight is None else weight).dtype),
    )


def batch_norm_backward_elemt(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    sum_dy: Tensor,
    sum_dy_xmu: Tensor,
    count: Tensor,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=input.dtype, layout=_rules.suggested_format(input)),
    )


def mse_loss_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    reduction: int,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=self.dtype),
    )


def smooth_l1_loss_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    reduction: int,
    beta: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=self.dtype),
    )


def huber_loss_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    reduction: int,
    delta: float,
) -> tuple[Any, ...]:
    return (
        _rules.Output(dtype=self.dtype),
    )


def binary_cross_entropy_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
) -> tuple[Any, ...]:
    return (
        _rules.like(self),
    )


def nll_loss2d_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> tuple[Any, ...]:
    return (
        _rules.Output(shape=self.shape, dtype=self.dtype),
    )


def embedding_dense_backward(
    grad_output: Tensor,
    indices: Tensor,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
) -> tuple[Any, ...]:
    return (
        _rules.Output(shape=(num_weights, grad_output.shape[-1]), dtype=grad_output.dtype),
    )


def _scaled_dot_product_flash_attention_for_cpu(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Tensor | None,
    scale: float | None,
) -> tuple[Any, ...]:
    return (
        _rules.like(query),
        _rules.Output(dtype=torch.promote_types(query.dtype, torch.float32)),
    )


def reflection_pad2d(self: Tensor, padding: Sequence[int]) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def reflection_pad2d_backward(
    grad_output: Tensor,
    self: Tensor,
    padding: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def replication_pad2d_backward(
    grad_output: Tensor,
    self: Tensor,
    padding: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def replication_pad3d_backward(
    grad_output: Tensor,
    self: Tensor,
    padding: Sequence[int],
) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def pixel_shuffle(self: Tensor, upscale_factor: int) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def pixel_unshuffle(self: Tensor, downscale_factor: int) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )


def channel_shuffle(self: Tensor, groups: int) -> tuple[Any, ...]:
    return (
        _rules.Output(layout=_rules.suggested_format(self)),
    )
