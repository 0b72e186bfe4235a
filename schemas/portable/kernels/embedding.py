"""Embeddings and bags of embeddings. The lookup itself is PyTorch's composite of index_select."""

import torch
from torch import Tensor

from ...launching import RUN, Fault, Kernel, real_dtype
from ._geometry import ceil_div
from ._indices import Bounds, checked, read_slices
from ._scattering import along, reduce_groups, scatter, start_from
from ._working import Results
from .shapes import number_segments

_MEASURE = Kernel("embedding.measure")
_SUMS = Kernel("embedding.sums")
_MAXIMA = Kernel("embedding.maxima")
_WEIGHT_GRADIENTS = Kernel("embedding.weight_gradients")

_SUM, _MEAN, _MAX = range(3)
# As in templates/kernels/embedding.c.jinja.
_TILE = min(RUN, 128)

_OUT_OF_RANGE = "index {0} is out of range for {1} embeddings: it must be in [0, {1})"
_ROW = Bounds(Fault(IndexError, _OUT_OF_RANGE))
_ROW_OF_BAG = Bounds(Fault(RuntimeError, _OUT_OF_RANGE))
_BAD_OFFSET = Fault(
    RuntimeError,
    "offsets have to start at 0 and rise to at most the input's length, but offsets[{0}] is {1}",
)


def embedding_backward(
    grad: Tensor,
    indices: Tensor,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
    *,
    out: Tensor,
) -> None:
    grad = grad.reshape(indices.numel(), out.shape[1])
    index = along(indices.reshape(-1), 0, grad)
    out.zero_()
    if scale_grad_by_freq:
        scatter(out, 0, index, _ROW, grad, "mean", include_self=False)
    else:
        scatter(out, 0, index, _ROW, grad, "sum")
    if 0 <= padding_idx < num_weights:
        out[padding_idx].zero_()


def embedding_renorm(
    weight: Tensor, indices: Tensor, max_norm: float, norm_type: float, *, out: Tensor
) -> None:
    start_from(weight, out)
    indices, bounds = indices.reshape(-1), _ROW._replace(from_end=True)
    rows = weight.new_empty((len(indices), weight.shape[1]))
    read_slices(rows, weight, 0, indices, bounds)
    norms = torch.linalg.vector_norm(rows, norm_type, 1, True, dtype=real_dtype(rows.dtype))
    rows *= (max_norm / (norms + 1e-7)).where(norms > max_norm, 1)
    scatter(out, 0, along(indices, 0, rows), bounds, rows)


def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int,
    *,
    out: tuple[Tensor, Tensor, Tensor, Tensor],
) -> None:
    """Write the bags, each index's bag, each bag's size, and the rows that gave the maxima."""
    rows, offsets = _rows(indices, len(weight), padding_idx), offsets.long().contiguous()
    width, count = weight.shape[1], len(offsets)
    with Results() as results:
        result = results.written(out[0], out[0].dtype)
        bag_of, sizes, winners = (results.written(each, torch.int64) for each in out[1:])
        _MEASURE(count, sizes, rows, offsets, count, len(result), len(rows), _BAD_OFFSET)
        number_segments(bag_of, offsets[1:])
        items = len(result) * ceil_div(width, _TILE)
        bags = (result, weight, rows, offsets, count, len(rows), width, *weight.stride())
        if mode == _MAX:
            _MAXIMA(items, *bags, winners)
        else:
            weights = None if per_sample_weights is None else per_sample_weights.contiguous()
            _SUMS(items, *bags, weights, mode == _MEAN)


def _rows(indices: Tensor, size: int, padding_idx: int) -> Tensor:
    """The checked indices, with -1 for those that are out of range or equal to `padding_idx`."""
    rows = checked(indices, size, _ROW_OF_BAG)
    return rows.masked_fill_(rows == padding_idx, -1) if padding_idx >= 0 else rows


def _rows_in_bags(
    indices: Tensor, size: int, padding_idx: int, bag_of: Tensor, bags: int
) -> Tensor:
    # With include_last_offset, indices past the last offset are in no bag.
    return _rows(indices, size, padding_idx).masked_fill_((bag_of < 0) | (bag_of >= bags), -1)


def embedding_bag_backward(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bag_of: Tensor,
    sizes: Tensor,
    winners: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    padding_idx: int,
    *,
    out: Tensor,
) -> None:
    options = (num_weights, scale_grad_by_freq, mode, per_sample_weights, padding_idx)
    embedding_bag_dense_backward(grad, indices, bag_of, sizes, winners, *options, out=out)


def embedding_bag_dense_backward(
    grad: Tensor,
    indices: Tensor,
    bag_of: Tensor,
    sizes: Tensor,
    winners: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Tensor | None,
    padding_idx: int,
    *,
    out: Tensor,
) -> None:
    out.zero_()
    if not len(grad) or not len(indices):
        return
    if mode == _MAX:
        is_empty = sizes[: len(grad), None] == 0
        scatter(out, 0, winners.expand_as(grad), _ROW_OF_BAG, grad.masked_fill(is_empty, 0), "sum")
        return
    rows, order = _rows_in_bags(indices, num_weights, padding_idx, bag_of, len(grad)).sort(
        stable=True
    )
    bags, weights = bag_of.long()[order], None
    if mode == _MEAN:
        weights = sizes[bags].to(real_dtype(grad.dtype)).reciprocal_()
    elif per_sample_weights is not None:
        weights = per_sample_weights[order].to(real_dtype(grad.dtype))
    reduce = "mean" if scale_grad_by_freq else "sum"
    reduce_groups(out, 0, rows[:, None], bags[:, None], grad, reduce, False, weights=weights)


def per_sample_weights_backward(
    grad: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bag_of: Tensor,
    mode: int,
    padding_idx: int,
    *,
    out: Tensor,
) -> None:
    rows = _rows_in_bags(indices, len(weight), padding_idx, bag_of, len(grad))
    bags = bag_of.long().expand_as(rows).contiguous()
    table = (weight.shape[1], *weight.stride())
    with Results() as results:
        result = results.written(out, out.dtype)
        _WEIGHT_GRADIENTS(len(rows), result, grad.contiguous(), weight, rows, bags, *table)
