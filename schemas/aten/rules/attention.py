"""The fused operators behind `scaled_dot_product_attention`."""

from collections.abc import Sequence
from types import EllipsisType

import torch
from torch import Tensor

from ._common import empty, require, require_shape
from ._dimensions import broadcast_shape, require_expands


def flash(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float,
    is_causal: bool,
    mask: Tensor | None,
    scale: float | None,
) -> tuple[Tensor, Tensor]:
    require(not dropout_p, "flash attention does not support dropout > 0")
    result = _attended(query, key, value, mask)
    return result, empty(result.shape[:-1], torch.promote_types(query.dtype, torch.float32))


def flash_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    result: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    mask: Tensor | None,
    scale: float | None,
) -> tuple[Tensor, Tensor, Tensor]:
    expected, _ = flash(query, key, value, dropout_p, is_causal, mask, scale)
    _require_saved(expected, grad, result, logsumexp)
    return query, key, value


def overrideable(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    *options: object,
) -> tuple[Tensor | EllipsisType | None, ...]:
    """Results 2 to 5 are sequence lengths, which matter only for ragged batches."""
    _require_probability(dropout_p)
    result = _attended(query, key, value, mask)
    logsumexp, seed = empty(result.shape[:-1], torch.float32), empty((), torch.int64)
    return result, logsumexp, None, None, ..., ..., seed, seed, None


def overrideable_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    wanted: Sequence[bool],
    result: Tensor,
    logsumexp: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    queries: int,
    keys: int,
    dropout_p: float,
    *options: object,
) -> tuple[Tensor | None, ...]:
    _require_probability(dropout_p)
    _require_saved(_attended(query, key, value, mask), grad, result, logsumexp)
    return query, key, value, mask if wanted[3] else None


def _attended(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    require(
        min(query.dim(), key.dim()) >= 2,
        "Expected query and key to have at least 2 dimensions, but got shapes "
        f"{list(query.shape)} and {list(key.shape)}",
    )
    *heads, queries, width = query.shape
    *key_heads, keys, _ = key.shape
    require_shape("key", key, (*key_heads, keys, width))
    require_shape("value", value, (*key_heads, keys, value.size(-1)))
    if heads and key_heads and 1 < key_heads[-1] < heads[-1]:
        require(
            heads[-1] % key_heads[-1] == 0,
            f"{heads[-1]} query heads cannot share {key_heads[-1]} key heads evenly",
        )
        key_heads[-1] = heads[-1]
    heads = broadcast_shape(heads, key_heads)
    if mask is not None:
        require(
            mask.dtype in (query.dtype, torch.float32),
            f"Expected a mask in float32 or the query's dtype, but got {mask.dtype}",
        )
        require_expands(mask, (*heads, queries, keys))
    return empty((*heads, queries, value.shape[-1]), query.dtype)


def _require_saved(expected: Tensor, grad: Tensor, result: Tensor, logsumexp: Tensor) -> None:
    require_shape("grad_out", grad, expected.shape)
    require_shape("out", result, expected.shape)
    require_shape("logsumexp", logsumexp, expected.shape[:-1])


def _require_probability(p: float) -> None:
    require(0 <= p <= 1, f"dropout probability has to be between 0 and 1, but got {p}")
