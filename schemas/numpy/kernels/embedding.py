"""Embeddings and bags of embeddings. The lookup itself is PyTorch's composite of index_select.

Half types are passed unconverted, and only the rows that are used are widened.
"""

import numpy as np

from ._bags import bag_bounds, bag_matrix, bag_maxima, bag_sums, gathered, prepared
from ._blocks import block_slices
from ._conversion import widened
from ._halves import clear, widen
from ._indices import first_outside
from ._types import Array

_SUM, _MEAN, _MAX = range(3)


def embedding_backward(
    grad: Array,
    indices: Array,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
    *,
    out: Array,
) -> None:
    _check_indices(indices, 0, num_weights, IndexError)
    used = (indices != padding_idx).reshape(-1)
    grad = widen(grad.reshape(indices.size, grad.shape[-1]))
    _distribute(grad, indices.reshape(-1)[used], used, None, scale_grad_by_freq, out)


def embedding_renorm(
    weight: Array, indices: Array, max_norm: float, norm_type: float, *, out: Array
) -> None:
    _check_indices(indices, -len(weight), len(weight), IndexError)
    if not np.may_share_memory(weight, out):
        out[...] = weight
    distinct = np.unique(indices)
    for block in block_slices(len(distinct) if weight.size else 0, weight.shape[1]):
        rows = distinct[block]
        vectors = gathered(weight, rows)
        norms = np.linalg.vector_norm(vectors, ord=norm_type, axis=1)
        is_long = norms > max_norm
        out[rows[is_long]] = vectors[is_long] * (max_norm / (norms[is_long, None] + 1e-7))


def embedding_bag(
    weight: Array,
    indices: Array,
    offsets: Array,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Array | None,
    include_last_offset: bool,
    padding_idx: int,
    *,
    out: tuple[Array, Array, Array, Array],
) -> None:
    """Write the bags, each index's bag, each bag's size, and the rows that gave the maxima."""
    result, bag_of, sizes, winners = out
    indices = indices.astype(bag_of.dtype, copy=False)
    _check_indices(indices, 0, len(weight), RuntimeError)
    lengths = _lengths(offsets.astype(np.int64, copy=False), len(indices))
    bag_of[...] = np.arange(len(offsets)).repeat(lengths) if len(offsets) else 0
    used: Array | slice = slice(None)
    if padding_idx >= 0 or lengths[len(result) :].any() or not len(offsets):
        used = _used(indices, bag_of, len(result), padding_idx)
        lengths = np.bincount(bag_of[used], minlength=len(offsets))
    sizes[...] = lengths
    weights = None if per_sample_weights is None else widen(per_sample_weights[used])
    if mode == _MAX:
        bag_maxima(weight, indices[used], sizes, result, winners)
        return
    sums = bag_sums(weight, indices[used], sizes[: len(result)], weights)
    result[...] = _averaged(sums, sizes[: len(result)]) if mode == _MEAN else sums


def embedding_bag_backward(
    grad: Array,
    indices: Array,
    offsets: Array,
    bag_of: Array,
    sizes: Array,
    winners: Array,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Array | None,
    padding_idx: int,
    *,
    out: Array,
) -> None:
    options = (num_weights, scale_grad_by_freq, mode, per_sample_weights, padding_idx)
    embedding_bag_dense_backward(grad, indices, bag_of, sizes, winners, *options, out=out)


def embedding_bag_dense_backward(
    grad: Array,
    indices: Array,
    bag_of: Array,
    sizes: Array,
    winners: Array,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Array | None,
    padding_idx: int,
    *,
    out: Array,
) -> None:
    indices = indices.astype(np.int64, copy=False)
    _check_indices(indices, 0, num_weights, RuntimeError)
    if mode == _MAX:
        filled = np.flatnonzero(sizes[: len(grad)])
        _distribute_to_winners(grad, indices, filled, winners, out)
        return
    used = _used(indices, bag_of, len(grad), padding_idx)
    sizes = np.bincount(bag_of[used], minlength=len(grad))
    grad = _averaged(widen(grad), sizes) if mode == _MEAN else widen(grad)
    weights = None if per_sample_weights is None else widen(per_sample_weights[used])
    _distribute(grad, indices[used], sizes, weights, scale_grad_by_freq, out)


def per_sample_weights_backward(
    grad: Array,
    weight: Array,
    indices: Array,
    offsets: Array,
    bag_of: Array,
    mode: int,
    padding_idx: int,
    *,
    out: Array,
) -> None:
    indices = indices.astype(np.int64, copy=False)
    _check_indices(indices, 0, len(weight), RuntimeError)
    used = np.flatnonzero(_used(indices, bag_of, len(grad), padding_idx))
    grad, weight = prepared(grad, len(used)), prepared(weight, len(used))
    clear(out)
    for block in block_slices(len(used), 2 * weight.shape[1]):
        places = used[block]
        out[places] = np.vecdot(gathered(grad, bag_of[places]), gathered(weight, indices[places]))


def _distribute(
    grad: Array, rows: Array, sizes: Array, weights: Array | None, by_freq: bool, out: Array
) -> None:
    """Sum each bag's gradient into its `rows` of `out`, and zero the other rows."""
    touched, slots = _numbered(rows, len(out))
    slots = slots.take(rows)
    sums = bag_matrix(slots, bag_bounds(sizes), weights, len(touched), grad.dtype).T @ grad
    clear(out)
    out[touched] = _averaged(sums, np.bincount(slots)) if by_freq else sums


def _distribute_to_winners(
    grad: Array, rows: Array, filled: Array, winners: Array, out: Array
) -> None:
    width = grad.shape[1]
    touched, slots = _numbered(rows, len(out))
    sums = np.zeros((len(touched), width), widened(grad.dtype))
    for block in block_slices(len(filled), width):
        places = slots.take(winners[filled[block]]) * width + np.arange(width)
        np.add.at(sums.reshape(-1), places.ravel(), gathered(grad, filled[block]).ravel())
    clear(out)
    out[touched] = sums


def _averaged(sums: Array, counts: Array) -> Array:
    return sums / np.maximum(counts, 1).astype(sums.dtype)[:, None]


def _used(indices: Array, bag_of: Array, count: int, padding_idx: int) -> Array:
    return (indices != padding_idx) & (bag_of < count)


def _check_indices(indices: Array, lowest: int, size: int, error: type[Exception]) -> None:
    if (index := first_outside(indices, lowest, size)) is not None:
        raise error(
            f"index {index} is out of range for {size} embeddings: it must be in [0, {size})"
        )


def _lengths(offsets: Array, count: int) -> Array:
    """The number of indices from each offset to the next, or to the end."""
    lengths = np.concatenate((offsets[1:], (count,)))[: len(offsets)] - offsets
    if len(offsets) and offsets[0]:
        raise RuntimeError(f"offsets have to start at 0, but offsets[0] is {offsets[0]}")
    if len(offsets) and lengths[place := lengths.argmin()] < 0:
        bound = "the input's length" if place == len(offsets) - 1 else "the next offset"
        raise RuntimeError(
            f"offsets have to start at 0 and rise to at most the input's length {count}, but "
            f"offsets[{place}] is {offsets[place]}, which is greater than {bound}"
        )
    return lengths


def _numbered(rows: Array, count: int) -> tuple[Array, Array]:
    """Return the distinct `rows`, and a table of size `count` with each one's index among them."""
    is_touched = np.zeros(count, np.bool_)
    is_touched[rows] = True
    touched, slots = np.flatnonzero(is_touched), np.zeros(count, np.int64)
    slots[touched] = np.arange(len(touched))
    return touched, slots
