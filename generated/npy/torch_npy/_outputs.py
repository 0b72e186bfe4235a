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
