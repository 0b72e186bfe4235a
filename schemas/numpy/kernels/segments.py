"""Reductions over consecutive segments of one dimension."""

import math

import numpy as np

from ._combining import COMBINERS, combine_rows, identity
from ._types import Array, Scalar


def segment_reduce(
    data: Array,
    reduce: str,
    lengths: Array | None,
    indices: Array | None,
    offsets: Array | None,
    axis: int,
    unsafe: bool,
    initial: Scalar | None,
) -> Array:
    axis %= data.ndim
    combine = COMBINERS[reduce]
    bounds = _bounds(data, lengths, offsets, axis)
    if offsets is None and not unsafe and (bounds[..., -1] != data.shape[axis]).any():
        raise RuntimeError(
            "segment_reduce(): Expected all rows of lengths along axis to sum to "
            "data.size(lengths.dim()-1) when !unsafe."
        )
    sizes = np.diff(bounds)
    counts = sizes.reshape(-1, 1)
    values = _table(data, axis)[_members(bounds, data.shape[axis])]
    start = identity(combine, data.dtype) if initial is None else initial
    result = np.full((sizes.size, values.shape[1]), start, data.dtype)
    combine_rows(combine, result, _segments(counts), values)
    if reduce == "mean":
        # An empty segment gives `initial`. Without `initial`, its mean is NaN.
        result /= counts if initial is None else np.maximum(counts, 1)
    return result.reshape(sizes.shape + data.shape[axis + 1 :])


def segment_reduce_backward(
    grad: Array,
    output: Array,
    data: Array,
    reduce: str,
    lengths: Array | None,
    offsets: Array | None,
    axis: int,
    initial: Scalar | None,
) -> Array:
    axis %= data.ndim
    bounds = _bounds(data, lengths, offsets, axis)
    counts = np.diff(bounds).reshape(-1, 1)
    members, segments = _members(bounds, data.shape[axis]), _segments(counts)
    grad, table = _table(grad, axis), _table(data, axis)
    values = table[members]

    def per_segment(combine: np.ufunc, terms: Array, start: Scalar) -> Array:
        totals = np.full(grad.shape, start, data.dtype)
        combine_rows(combine, totals, segments, terms)
        return totals

    if reduce == "sum":
        shares = grad.take(segments, 0)
    elif reduce == "mean":
        shares = (grad / counts.astype(grad.dtype)).take(segments, 0)
    elif reduce == "prod":
        # The gradient is the product of the other elements. Dividing by a zero or a NaN would not
        # give that, so those are counted separately.
        zero, missing = values == 0, np.isnan(values)
        regular = np.where(zero | missing, 1, values)
        products = per_segment(np.multiply, regular, 1 if initial is None else initial)
        shares = products.take(segments, 0)
        shares /= regular
        for factor, found in ((0, zero), (np.nan, missing)):
            if found.any():
                shares[per_segment(np.add, found, 0).take(segments, 0) > found] *= factor
        shares *= grad.take(segments, 0)
    else:
        # Ties share the gradient equally. The CPU does so only if the gradient is positive.
        extreme = (values == _table(output, axis).take(segments, 0)) | np.isnan(values)
        shares = np.where(extreme, (grad / per_segment(np.add, extreme, 0)).take(segments, 0), 0)
    result = np.zeros(table.shape, data.dtype)
    result[members] = shares
    return result.reshape(data.shape)


def _bounds(data: Array, lengths: Array | None, offsets: Array | None, axis: int) -> Array:
    """Where each segment starts, and where the last one ends."""
    bounds = np.insert(np.asarray(lengths), 0, 0, -1).cumsum(-1) if offsets is None else offsets
    if (np.diff(bounds) < 0).any():
        raise RuntimeError("lengths contains negative value!")
    if ((bounds < 0) | (bounds > data.shape[axis])).any():
        raise RuntimeError(f"segment_reduce(): a segment lies outside dimension {axis} of data")
    return bounds


def _table(x: Array, axis: int) -> Array:
    """`x` with one row for each slice that follows `axis`."""
    return x.reshape(math.prod(x.shape[: axis + 1]), math.prod(x.shape[axis + 1 :]))


def _members(bounds: Array, length: int) -> Array | slice:
    """The rows of the data that are in a segment."""
    first, last = bounds[..., :1], bounds[..., -1:]
    if not first.any() and (last == length).all():
        return slice(None)
    places = np.arange(length)
    return np.flatnonzero((first <= places) & (places < last))


def _segments(counts: Array) -> Array:
    """The segment of each member."""
    return np.arange(counts.size).repeat(counts.reshape(-1))
