"""The inference fast paths of nn.MultiheadAttention and nn.Transformer."""

import math

import numpy as np

from ._blocks import block_slices
from ._scores import Scores, add_to, exponentiate
from ._types import Array
from .gelu import gelu
from .normalization import layer_norm
from .softmax import aligned_mask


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
    batch, length, _ = query.shape
    attended = np.empty(query.shape, query.dtype)
    projected = map(_linear, (query, key, value), np.split(qkv_weight, 3), np.split(qkv_bias, 3))
    query, key, value = (_by_head(part, heads) for part in projected)
    scores = Scores(query, key, value, False, None)
    shown = None
    if need_weights:
        shown = np.zeros((batch, 1 if average_weights else heads, length, length), query.dtype)
    for tile in scores.tiles():
        weights = scores.of(tile, None)
        if mask is not None:
            hidden = tile.by_score(scores.aligned(aligned_mask(mask, 4, mask_type)))
            np.copyto(weights, -np.inf, where=hidden.astype(np.bool_, copy=False))
        total = exponentiate(weights)[1]
        np.divide(weights @ tile.by_key(value), total, out=tile.by_query(_by_head(attended, heads)))
        if shown is not None:
            weights /= total * heads if average_weights else total
            add_to(tile.by_score(shown), weights)
    return _linear(attended, proj_weight, proj_bias), shown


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
            flat = hidden.reshape(-1)
            for block in block_slices(flat.size, 4):
                gelu(flat[block], "none", out=flat[block])
        else:
            np.maximum(hidden, 0, out=hidden)
        return _linear(hidden, ffn_weight_2, ffn_bias_2)

    def normalized(x: Array, weight: Array, bias: Array) -> Array:
        result, statistics = np.empty(x.shape, x.dtype), np.empty((2, *x.shape[:-1]), x.dtype)
        layer_norm(x, (width,), weight, bias, eps, out=(result, statistics[0], statistics[1]))
        return result

    if x.size == 0:
        return x
    for block, weight, bias in (
        (attend, norm_weight_1, norm_bias_1),
        (feed_forward, norm_weight_2, norm_bias_2),
    ):
        if norm_first:
            x = x + block(normalized(x, weight, bias))
        else:
            x = normalized(x + block(x), weight, bias)
    return x


def refuse_nesting(x: Array, mask: Array, mask_check: bool) -> Array:
    raise NotImplementedError(
        "nested tensors are not supported: build nn.TransformerEncoder with "
        "enable_nested_tensor=False, or leave its mask_check on"
    )


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    result = x.reshape(-1, x.shape[-1]) @ weight.T
    result += bias
    return result.reshape(*x.shape[:-1], len(weight))


def _by_head(x: Array, heads: int) -> Array:
    batch, length, width = x.shape
    return x.reshape(batch, length, heads, width // heads).swapaxes(1, 2)
