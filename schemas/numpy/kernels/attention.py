"""The fused operators behind `scaled_dot_product_attention`, and their gradients.

A query whose every key is masked gets zeros.
"""

from collections.abc import Sequence

import numpy as np

from ._scores import Scores, add_to, exponentiate
from ._summation import row_products
from ._types import Array, Generator


class _Dropout:
    """Draws a number for every score in order, so that the mask does not depend on the tiling."""

    def __init__(self, probability: float, seed: int, keys: int) -> None:
        self._probability, self._keys = probability, keys
        self._generator = np.random.default_rng(seed)
        self.gain = 1 / (1 - probability) if probability < 1 else 0

    def kept(self, scores: Array) -> Array:
        draws = self._generator.random((*scores.shape[:-1], self._keys), np.float32)
        return draws[..., : scores.shape[-1]] >= self._probability


def flash(
    query: Array,
    key: Array,
    value: Array,
    dropout_p: float,
    is_causal: bool,
    mask: Array | None,
    scale: float | None,
) -> tuple[Array, Array]:
    return _attend(Scores(query, key, value, is_causal, scale), mask, None)


def flash_backward(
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
    *,
    out: tuple[Array, Array, Array],
) -> None:
    _backward(grad, Scores(query, key, value, is_causal, scale), mask, None, (*out, None))


def overrideable(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    dropout_p: float,
    is_causal: bool,
    return_debug_mask: bool,
    scale: float | None,
    *,
    generator: Generator,
) -> tuple[Array, Array, None, None, int, int, int, int, None]:
    queries, keys = query.shape[-2], key.shape[-2]
    seed = int(generator.integers(2**63)) if dropout_p else 0
    dropout = _Dropout(dropout_p, seed, keys) if dropout_p else None
    result, logsumexp = _attend(Scores(query, key, value, is_causal, scale), mask, dropout)
    return result, logsumexp, None, None, queries, keys, seed, 0, None


def overrideable_backward(
    grad: Array,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    wanted: tuple[bool, ...],
    result: Array,
    logsumexp: Array,
    query_starts: Array | None,
    key_starts: Array | None,
    queries: int,
    keys: int,
    dropout_p: float,
    is_causal: bool,
    seed: Array,
    offset: Array,
    scale: float | None,
    *,
    out: tuple[Array | None, ...],
) -> None:
    dropout = _Dropout(dropout_p, seed.item(), key.shape[-2]) if dropout_p else None
    _backward(grad, Scores(query, key, value, is_causal, scale), mask, dropout, out)


def _attend(scores: Scores, mask: Array | None, dropout: _Dropout | None) -> tuple[Array, Array]:
    result, logsumexp = scores.zeros(scores.value.shape[-1]), scores.zeros(1)
    rows, logarithms = scores.aligned(result), scores.aligned(logsumexp)
    for tile in scores.tiles():
        weights = scores.of(tile, mask)
        peak, total = exponentiate(weights)
        np.maximum(total, 1, out=total)
        np.add(peak, np.log(total), out=tile.by_query(logarithms))
        if dropout:
            weights *= dropout.kept(weights)
            total /= dropout.gain
        np.divide(weights @ tile.by_key(scores.value), total, out=tile.by_query(rows))
    return result, logsumexp[..., 0]


def _backward(
    grad: Array,
    scores: Scores,
    mask: Array | None,
    dropout: _Dropout | None,
    out: Sequence[Array | None],
) -> None:
    # The saved logsumexp is not used: with a mask value such as -1e30, adding the peak has rounded
    # the logarithm of the sum away.
    grad = scores.aligned(grad)
    by_query, by_key, by_value, by_mask = (_cleared(scores, each) for each in out)
    for tile in scores.tiles():
        weights = scores.of(tile, mask)
        total = np.maximum(exponentiate(weights)[1], 1)
        # Normalising the gradient is cheaper than normalising the weights.
        upstream = tile.by_query(grad) / total
        kept = weights
        if dropout:
            kept = weights * dropout.kept(weights)
            upstream *= dropout.gain
        if by_value is not None:
            add_to(tile.by_key(by_value), kept.mT @ upstream)

        grad_scores = upstream @ tile.by_key(scores.value).mT
        expectation = row_products(grad_scores, kept)[..., None] / total
        grad_scores *= kept
        weights *= expectation
        grad_scores -= weights
        if by_query is not None:
            add_to(tile.by_query(by_query), grad_scores @ tile.by_key(scores.key) * scores.scale)
        if by_key is not None:
            scaled = tile.by_query(scores.query) * scores.scale
            add_to(tile.by_key(by_key), grad_scores.mT @ scaled)
        if by_mask is not None:
            add_to(tile.by_score(by_mask), grad_scores)


def _cleared(scores: Scores, gradient: Array | None) -> Array | None:
    if gradient is None:
        return None
    gradient.fill(0)
    return scores.aligned(gradient)
