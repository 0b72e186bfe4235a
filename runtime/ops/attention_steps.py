"""Fused attention and its backward pass, step by step in ordinary operators.

These steps hold every score at once, as PyTorch's composite does. They provide the second
derivatives, for which PyTorch has no formula, and the values that `verify` expects.
"""

import math

import torch
from torch import Tensor

from .signature import Arguments, signature_of

FLASH = "aten::_scaled_dot_product_flash_attention_for_cpu"
OVERRIDEABLE = "aten::_scaled_dot_product_fused_attention_overrideable"


class Steps:
    """`call` has the arguments of either fused operator, forward or backward."""

    def __init__(self, call: Arguments) -> None:
        self._call = call
        self._mask = call.get("attn_mask", call.get("attn_bias"))
        wide = torch.promote_types(call["query"].dtype, torch.float32)
        query, key, value = (call[name].to(wide) for name in ("query", "key", "value"))
        self._group = 1
        if min(query.dim(), key.dim()) > 2 and 1 < key.size(-3) < query.size(-3):
            self._group = query.size(-3) // key.size(-3)
            key, value = (each.repeat_interleave(self._group, -3) for each in (key, value))
        self._query, self._key, self._value = query, key, value
        self._scale = 1 / math.sqrt(query.size(-1)) if call["scale"] is None else call["scale"]

        scores = query @ key.mT * self._scale
        if self._mask is not None:
            scores = scores + self._mask
        if call["is_causal"]:
            later = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
            scores = scores.masked_fill(later, -math.inf)
        self._scores = scores
        self._weights = self._kept = torch.ops.aten._safe_softmax(scores, -1)

    def drop(self, seed: Tensor, offset: Tensor, like: Tensor) -> None:
        """Drop the same weights as the kernel for `like`'s device and dtype does with this seed."""
        if p := self._call["dropout_p"]:
            kept = _kept_by_kernel(self._scores.shape, p, seed, offset, like)
            self._kept = self._weights * kept.to(self._weights.device) / (1 - p or 1)

    def forward(self) -> tuple[Tensor, Tensor]:
        logsumexp = self._scores.logsumexp(-1).nan_to_num(math.nan, math.inf, neginf=0)
        return (self._kept @ self._value).to(self._call["query"].dtype), logsumexp

    def backward(self) -> list[Tensor | None]:
        """The gradients of the query, the key, the value and the mask."""
        grad = self._call["grad_out"].to(self._query.dtype)
        products = self._kept * (grad @ self._value.mT)
        by_score = products - self._weights * products.sum(-1, keepdim=True)
        by_key, by_value = by_score.mT @ self._query * self._scale, self._kept.mT @ grad
        if self._group > 1:
            by_key, by_value = (
                each.unflatten(-3, (-1, self._group)).sum(-3) for each in (by_key, by_value)
            )
        gradients = (by_score @ self._key * self._scale, by_key, by_value, by_score)
        inputs = (self._call["query"], self._call["key"], self._call["value"], self._mask)
        return [
            None if like is None else gradient.sum_to_size(like.shape).to(like.dtype)
            for gradient, like in zip(gradients, inputs, strict=True)
        ]


def _kept_by_kernel(
    shape: torch.Size, p: float, seed: Tensor, offset: Tensor, like: Tensor
) -> Tensor:
    """Which weights survive dropout. Only the kernel can tell that from the seed.

    With equal scores, and the identity for the result's gradient, the value's gradient is the
    transpose of the surviving weights.
    """
    *heads, queries, keys = shape

    def zeros(rows: int, width: int) -> Tensor:
        return torch.zeros((*heads, rows, width), dtype=like.dtype, device=like.device)

    identity = torch.eye(queries, dtype=like.dtype, device=like.device).expand(*heads, -1, -1)
    operands = (identity, zeros(queries, 1), zeros(keys, 1), zeros(keys, queries), None)
    saved = (zeros(queries, queries), zeros(queries, 1)[..., 0].float() + math.log(keys))
    options = (None, None, queries, keys, p, False, seed.to(like.device), offset.to(like.device))
    wanted = [True, True, True, False]
    return (
        signature_of(f"{OVERRIDEABLE}_backward").op(*operands, wanted, *saved, *options)[2].mT != 0
    )
