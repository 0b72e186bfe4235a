"""Attention scores, computed in tiles so that memory is linear in the sequence length.

A tile has some queries of some heads, with all of their keys. Its softmax is therefore complete,
and the backward pass can recompute it without saved statistics.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._blocks import BLOCK_ELEMENTS, block_slices
from ._summation import total
from ._types import Array

# With fewer queries in a tile, reading the keys for each tile costs more than multiplying them.
_FEWEST_QUERIES = 64
# A causal tile skips the keys past its last query, so short tiles skip nearly half of all scores.
_MOST_CAUSAL_QUERIES = 128
_ALL = slice(None)


class Tile(NamedTuple):
    heads: tuple[slice, ...]
    queries: slice
    keys: slice

    def by_query(self, x: Array) -> Array:
        return _part(x, (*self.heads, self.queries, _ALL))

    def by_key(self, x: Array) -> Array:
        return _part(x, (*self.heads, self.keys, _ALL))

    def by_score(self, x: Array) -> Array:
        return _part(x, (*self.heads, self.queries, self.keys))


class Scores:
    """The operands at a common rank. Query heads that share a key head get an extra axis."""

    def __init__(
        self, query: Array, key: Array, value: Array, is_causal: bool, scale: float | None
    ) -> None:
        self._rank = max(query.ndim, key.ndim)
        heads, key_heads = (x.shape[-3] if x.ndim > 2 else 1 for x in (query, key))
        self._key_heads = key_heads if 1 < key_heads < heads else None
        self.query, self.key, self.value = map(self.aligned, (query, key, value))
        pairs = zip(self.query.shape[:-2], self.key.shape[:-2], strict=True)
        self.heads = tuple(theirs if own == 1 else own for own, theirs in pairs)
        self.is_causal = is_causal
        self.scale = 1 / math.sqrt(query.shape[-1] or 1) if scale is None else scale

    def aligned(self, x: Array) -> Array:
        """A view of an operand, a mask or a result, with the axes that a `Tile` indexes."""
        x = x.reshape((1,) * (self._rank - x.ndim) + x.shape)
        if self._key_heads is None:
            return x
        groups = min(x.shape[-3], self._key_heads)
        return x.reshape(*x.shape[:-3], groups, x.shape[-3] // groups, *x.shape[-2:])

    def zeros(self, width: int) -> Array:
        """An array with a row for each query, in the shape of the operator's result."""
        heads = self.heads
        if self._key_heads is not None:
            heads = (*heads[:-2], heads[-2] * heads[-1])
        return np.zeros((*heads, self.query.shape[-2], width), self.query.dtype)

    def tiles(self) -> Iterator[Tile]:
        """Yield tiles in the row-major order of the scores, which dropout depends on."""
        queries, keys = self.query.shape[-2], self.key.shape[-2]
        width = max(self.key.shape[-1], self.value.shape[-1])
        # A tile exceeds BLOCK_ELEMENTS only up to the size of one head's keys and values.
        step = max(BLOCK_ELEMENTS // max(keys, width, 1), min(_FEWEST_QUERIES, 2 * width))
        if self.is_causal:
            step = min(step, _MOST_CAUSAL_QUERIES)
        per_head = BLOCK_ELEMENTS if queries > step else max(queries, width) * max(keys, width)
        for heads in _head_blocks(self.heads, per_head):
            for start in range(0, queries, step):
                stop = min(start + step, queries)
                yield Tile(heads, slice(start, stop), slice(stop if self.is_causal else None))

    def of(self, tile: Tile, bias: Array | None) -> Array:
        scores = (tile.by_query(self.query) * self.scale) @ tile.by_key(self.key).mT
        if bias is not None:
            scores += tile.by_score(self.aligned(bias))
        if self.is_causal:
            diagonal = scores[..., tile.queries.start :]
            np.copyto(diagonal, -np.inf, where=~np.tri(*diagonal.shape[-2:], dtype=np.bool_))
        return scores


def exponentiate(scores: Array) -> tuple[Array, Array]:
    """Replace `scores` by exp(scores - peak), and return each row's peak and sum.

    The sum is at least 1, except for a row that is all -inf, whose sum and peak are 0.
    """
    peak = np.maximum.reduce(scores, -1, keepdims=True, initial=-np.inf)
    peak[peak == -np.inf] = 0
    scores -= peak
    np.exp(scores, out=scores)
    return peak, total(scores, (scores.ndim - 1,), keepdim=True)


def add_to(target: Array, values: Array) -> None:
    """Add `values`, summed over the axes along which `target` was broadcast to them."""
    if target.shape != values.shape:
        axes = tuple(axis for axis, size in enumerate(target.shape) if size != values.shape[axis])
        values = total(values, axes, keepdim=True)
    target += values


def _part(x: Array, subscript: tuple[slice, ...]) -> Array:
    return x[tuple([_ALL if n == 1 else part for n, part in zip(x.shape, subscript, strict=True)])]


def _head_blocks(shape: tuple[int, ...], elements_each: int) -> Iterator[tuple[slice, ...]]:
    slices = [
        block_slices(size, math.prod(shape[axis + 1 :]) * elements_each)
        for axis, size in enumerate(shape)
    ]
    return itertools.product(*slices)
