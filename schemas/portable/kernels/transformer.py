"""The inference fast paths of nn.MultiheadAttention and nn.Transformer, made of other operators."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from .softmax import hide


def split_heads(qkv: Tensor, bias: Tensor, heads: int) -> tuple[Tensor, ...]:
    """Turn (batch, length, 3 * width) into a scaled query, a key and a value, by head."""
    query, key, value = (_by_head(part, heads) for part in (qkv + bias).tensor_split(3, 2))
    return query / math.sqrt(query.shape[-1]), key, value


def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    mask: Tensor | None,
    need_weights: bool,
    average_weights: bool,
    mask_type: int | None,
) -> tuple[Tensor, Tensor | None]:
    parameters = qkv_weight.tensor_split(3), qkv_bias.tensor_split(3)
    projected = map(functional.linear, (query, key, value), *parameters)
    query, key, value = (_by_head(part, heads) for part in projected)
    scores = query / math.sqrt(query.shape[-1]) @ key.mT
    if mask is not None:
        scores = hide(scores, mask.bool(), mask_type)
    weights = scores.softmax(-1)
    result = functional.linear((weights @ value).transpose(1, 2).flatten(2), proj_weight, proj_bias)
    if not need_weights or not query.numel():
        return result, None
    return result, weights.mean(1) if average_weights else weights


def encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: Tensor,
    norm_bias_1: Tensor,
    norm_weight_2: Tensor,
    norm_bias_2: Tensor,
    ffn_weight_1: Tensor,
    ffn_bias_1: Tensor,
    ffn_weight_2: Tensor,
    ffn_bias_2: Tensor,
    mask: Tensor | None,
    mask_type: int | None,
) -> Tensor:
    def attend(x: Tensor) -> Tensor:
        options = (qkv_weight, qkv_bias, proj_weight, proj_bias, mask, False, False, mask_type)
        return multi_head_attention(x, x, x, width, heads, *options)[0]

    def feed_forward(x: Tensor) -> Tensor:
        hidden = functional.linear(x, ffn_weight_1, ffn_bias_1)
        hidden = functional.gelu(hidden) if use_gelu else hidden.relu_()
        return functional.linear(hidden, ffn_weight_2, ffn_bias_2)

    if x.numel() == 0:
        return x.clone()
    for block, weight, bias in (
        (attend, norm_weight_1, norm_bias_1),
        (feed_forward, norm_weight_2, norm_bias_2),
    ):
        if norm_first:
            x = block(torch.layer_norm(x, (width,), weight, bias, eps)).add_(x)
        else:
            x = torch.layer_norm(block(x).add_(x), (width,), weight, bias, eps)
    return x


def _by_head(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(2, (heads, x.shape[2] // heads)).transpose(1, 2).contiguous()
