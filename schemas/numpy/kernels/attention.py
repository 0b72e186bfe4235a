"""Fused attention, and the inference fast paths of nn.MultiheadAttention and nn.Transformer.

`scaled_dot_product_attention` needs nothing from here: on this device PyTorch composes it of
matrix products and `_safe_softmax`, which autograd can differentiate any number of times.
"""

import math

import numpy as np

from ._types import Array
from .gelu import gelu
from .normalization import layer_norm
from .softmax import masked_softmax, softmax


def split_heads(qkv: Array, bias: Array, heads: int) -> tuple[Array, Array, Array]:
    """Turn (batch, length, 3 * width) into a scaled query, a key and a value, by head."""
    query, key, value = (_by_head(part, heads) for part in np.split(qkv + bias, 3, axis=2))
    return query / math.sqrt(query.shape[-1]), key, value


def multi_head_attention(
    query: Array,
    key: Array,
    value: Array,
    width: int,
    heads: int,
    qkv_weight: Array,
    qkv_bias: Array,
    proj_weight: Array,
    proj_bias: Array,
    mask: Array | None,
    need_weights: bool,
    average_weights: bool,
    mask_type: int | None,
) -> tuple[Array, Array | None]:
    shape = query.shape
    projected = map(_linear, (query, key, value), np.split(qkv_weight, 3), np.split(qkv_bias, 3))
    query, key, value = (_by_head(part, heads) for part in projected)
    query /= math.sqrt(width // heads)
    weights = query @ key.mT
    if mask is None:
        softmax(weights, -1, False, out=weights)
    else:
        weights = masked_softmax(weights, mask.astype(bool, copy=False), -1, mask_type)
    result = _linear((weights @ value).swapaxes(1, 2).reshape(shape), proj_weight, proj_bias)
    if not need_weights:
        return result, None
    return result, weights.mean(axis=1) if average_weights else weights


def encoder_layer(
    x: Array,
    width: int,
    heads: int,
    qkv_weight: Array,
    qkv_bias: Array,
    proj_weight: Array,
    proj_bias: Array,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: Array,
    norm_bias_1: Array,
    norm_weight_2: Array,
    norm_bias_2: Array,
    ffn_weight_1: Array,
    ffn_bias_1: Array,
    ffn_weight_2: Array,
    ffn_bias_2: Array,
    mask: Array | None,
    mask_type: int | None,
) -> Array:
    def attend(x: Array) -> Array:
        options = (qkv_weight, qkv_bias, proj_weight, proj_bias, mask, False, False, mask_type)
        return multi_head_attention(x, x, x, width, heads, *options)[0]

    def feed_forward(x: Array) -> Array:
        hidden = _linear(x, ffn_weight_1, ffn_bias_1)
        if use_gelu:
            gelu(hidden, "none", out=hidden)
        else:
            np.maximum(hidden, 0, out=hidden)
        return _linear(hidden, ffn_weight_2, ffn_bias_2)

    if x.size == 0:
        return x
    for block, weight, bias in (
        (attend, norm_weight_1, norm_bias_1),
        (feed_forward, norm_weight_2, norm_bias_2),
    ):
        if norm_first:
            x = x + block(layer_norm(x, (width,), weight, bias, eps)[0])
        else:
            x = layer_norm(x + block(x), (width,), weight, bias, eps)[0]
    return x


def refuse_nesting(x: Array, mask: Array, mask_check: bool) -> Array:
    raise NotImplementedError(
        "nested tensors are not supported: build nn.TransformerEncoder with "
        "enable_nested_tensor=False, or leave its mask_check on"
    )


def flash_attention(
    query: Array,
    key: Array,
    value: Array,
    dropout_p: float,
    is_causal: bool,
    mask: Array | None,
    scale: float | None,
) -> tuple[Array, Array]:
    """The CPU's fused operator, which graphs that were exported there contain."""
    scores = _scores(query, key, is_causal, mask, scale)
    peak = scores.max(axis=-1, keepdims=True, initial=-np.inf)
    peak[np.isneginf(peak)] = 0  # A query with every key masked gets zeros.
    weights = np.exp(scores - peak)
    total = np.maximum(weights.sum(axis=-1, keepdims=True), 1)
    return weights @ _repeat_heads(value, query) / total, (peak + np.log(total))[..., 0]


def flash_attention_backward(
    grad: Array,
    query: Array,
    key: Array,
    value: Array,
    result: Array,
    logsumexp: Array,
    dropout_p: float,
    is_causal: bool,
    mask: Array | None,
    scale: float | None,
) -> tuple[Array, Array, Array]:
    weights = np.exp(_scores(query, key, is_causal, mask, scale) - logsumexp[..., None])
    grad_scores = grad @ _repeat_heads(value, query).mT - np.vecdot(grad, result)[..., None]
    grad_scores *= weights * _scale(query, scale)
    return (
        grad_scores @ _repeat_heads(key, query),
        _sum_heads(grad_scores.mT @ query, key),
        _sum_heads(weights.mT @ grad, value),
    )


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    result = x.reshape(-1, x.shape[-1]) @ weight.T
    result += bias
    return result.reshape(*x.shape[:-1], len(weight))


def _by_head(x: Array, heads: int) -> Array:
    batch, length, width = x.shape
    return x.reshape(batch, length, heads, width // heads).swapaxes(1, 2)


def _scale(query: Array, scale: float | None) -> float:
    return 1 / math.sqrt(query.shape[-1]) if scale is None else scale


def _scores(
    query: Array, key: Array, is_causal: bool, mask: Array | None, scale: float | None
) -> Array:
    scores = (query * _scale(query, scale)) @ _repeat_heads(key, query).mT
    if mask is not None:
        scores += mask
    if is_causal:
        scores[..., np.arange(key.shape[2]) > np.arange(query.shape[2])[:, None]] = -np.inf
    return scores


def _repeat_heads(x: Array, query: Array) -> Array:
    """Give each query head its key or value, where groups of them share one."""
    return x if x.shape[1] == query.shape[1] else x.repeat(query.shape[1] // x.shape[1], axis=1)


def _sum_heads(grad: Array, x: Array) -> Array:
    return grad.reshape(*x.shape[:2], grad.shape[1] // x.shape[1], *x.shape[2:]).sum(axis=2)
