"""Embeddings and bags of embeddings. The lookup itself is PyTorch's composite of index_select."""

import numpy as np

from ._sparse import sum_by_index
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
    _check_indices(indices, num_weights, IndexError)
    rows, slots, counts = np.unique(indices.ravel(), return_inverse=True, return_counts=True)
    sums = sum_by_index(grad.reshape(indices.size, grad.shape[-1]), slots, len(rows))
    if scale_grad_by_freq:
        sums /= counts[:, None]
    sums[rows == padding_idx] = 0
    out.fill(0)
    out[rows] = sums


def embedding_renorm(
    weight: Array, indices: Array, max_norm: float, norm_type: float, *, out: Array
) -> None:
    _check_indices(np.where(indices < 0, indices + len(weight), indices), len(weight), IndexError)
    rows = np.unique(indices)
    vectors = weight[rows]
    norms = np.linalg.vector_norm(vectors, ord=norm_type, axis=1, keepdims=True)
    if not np.may_share_memory(weight, out):
        out[...] = weight
    out[rows] = np.where(norms > max_norm, vectors * (max_norm / (norms + 1e-7)), vectors)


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
) -> tuple[Array, Array, Array, Array]:
    """Return the bags, each index's bag, each bag's size, and the rows that gave the maxima."""
    _check_indices(indices, len(weight), RuntimeError)
    _check_offsets(offsets, len(indices))
    count = len(offsets) - include_last_offset
    bag_of = np.searchsorted(offsets, np.arange(len(indices)), side="right") - 1
    used = _used(indices, bag_of, count, padding_idx)
    rows, bags = indices[used], bag_of[used]
    sizes = np.bincount(bags, minlength=len(offsets))
    vectors = weight[rows].astype(np.promote_types(weight.dtype, np.float32), copy=False)
    if per_sample_weights is not None:
        vectors *= per_sample_weights[used, None].astype(vectors.dtype)
    winners = np.empty(0, np.int64)
    if mode == _MAX:
        result, winners = _bag_maxima(vectors, rows, bags, count)
    else:
        result = sum_by_index(vectors, bags, count)
    if mode == _MEAN:
        result /= np.maximum(sizes[:count, None], 1)
    return result, bag_of, sizes, winners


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
) -> Array:
    if sparse:
        raise NotImplementedError("sparse gradients are not supported: pass sparse=False")
    options = (num_weights, scale_grad_by_freq, mode, per_sample_weights, padding_idx)
    return embedding_bag_dense_backward(grad, indices, bag_of, sizes, winners, *options)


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
) -> Array:
    result = np.zeros((num_weights, grad.shape[1]), grad.dtype)
    if mode == _MAX:
        filled = sizes[: len(grad)] > 0
        np.add.at(result, (winners[filled], np.arange(grad.shape[1])), grad[filled])
        return result
    used = _used(indices, bag_of, len(grad), padding_idx)
    shares = grad[bag_of[used]]
    if mode == _MEAN:
        shares /= sizes[bag_of[used], None]
    if per_sample_weights is not None:
        shares *= per_sample_weights[used, None]
    embedding_backward(shares, indices[used], num_weights, -1, scale_grad_by_freq, out=result)
    return result


def per_sample_weights_backward(
    grad: Array,
    weight: Array,
    indices: Array,
    offsets: Array,
    bag_of: Array,
    mode: int,
    padding_idx: int,
) -> Array:
    used = _used(indices, bag_of, len(grad), padding_idx)
    result = np.zeros(len(indices), grad.dtype)
    result[used] = np.vecdot(grad[bag_of[used]], weight[indices[used]])
    return result


def _used(indices: Array, bag_of: Array, count: int, padding_idx: int) -> Array:
    return (indices != padding_idx) & (bag_of >= 0) & (bag_of < count)


def _bag_maxima(vectors: Array, rows: Array, bags: Array, count: int) -> tuple[Array, Array]:
    maxima = np.zeros((count, vectors.shape[1]), vectors.dtype)
    winners = np.zeros(maxima.shape, np.int64)
    filled, starts = np.unique(bags, return_index=True)
    # As in a scan with `>`, a NaN wins if it comes first in its bag and never otherwise.
    first = vectors[starts]
    maxima[filled] = np.where(np.isnan(first), first, np.fmax.reduceat(vectors, starts))
    beaten = np.nan_to_num(vectors, nan=-np.inf, posinf=np.inf, neginf=-np.inf) < maxima[bags]
    order = np.where(beaten, len(rows), np.arange(len(rows))[:, None])
    winners[filled] = rows[np.minimum.reduceat(order, starts)]
    return maxima, winners


def _check_indices(indices: Array, size: int, error: type[Exception]) -> None:
    if (invalid := indices[(indices < 0) | (indices >= size)]).size:
        raise error(f"Index {invalid[0]} is out of range for {size} embeddings")


def _check_offsets(offsets: Array, length: int) -> None:
    if len(offsets) and (offsets[0] != 0 or (np.diff(offsets, append=length) < 0).any()):
        raise RuntimeError(
            f"offsets have to start at 0 and rise to at most the input's length {length}"
        )
