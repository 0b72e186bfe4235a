"""Reductions over consecutive segments of one dimension."""

import numpy as np

from ._types import Array, Scalar

_REDUCTIONS: dict[str, tuple[np.ufunc, float]] = {
    "sum": (np.add, 0),
    "mean": (np.add, 0),
    "prod": (np.multiply, 1),
    "max": (np.maximum, -np.inf),
    "amax": (np.maximum, -np.inf),
    "min": (np.minimum, np.inf),
    "amin": (np.minimum, np.inf),
}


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
    combine, identity = _REDUCTIONS[reduce]
    bounds = _bounds(data, lengths, offsets, axis)
    if offsets is None and not unsafe and (bounds[..., -1] != data.shape[axis]).any():
        raise RuntimeError(
            "segment_reduce(): Expected all rows of lengths along axis to sum to "
            "data.size(lengths.dim()-1) when !unsafe."
        )
    sizes = np.diff(bounds)
    shape = sizes.shape + data.shape[axis + 1 :]
    result = np.full(shape, identity if initial is None else initial, data.dtype)
    members, segments = _membership(bounds)
    combine.at(result, segments, data[members])
    if reduce == "mean":
        # An empty segment keeps `initial`, and has no mean without one.
        result /= _against(sizes if initial is None else np.maximum(sizes, 1), result)
    return result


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
    combine, _ = _REDUCTIONS[reduce]
    bounds = _bounds(data, lengths, offsets, axis % data.ndim)
    members, segments = _membership(bounds)
    values, shares = data[members], grad[segments]

    def per_segment(combine: np.ufunc, terms: Array, start: Scalar) -> Array:
        totals = np.full(output.shape, start, data.dtype)
        combine.at(totals, segments, terms)
        return totals[segments]

    if reduce == "mean":
        shares /= _against(np.diff(bounds)[segments], shares)
    elif reduce == "prod":
        # Dividing the product by a zero or a NaN would not give the product of the others.
        singular = (values == 0) | np.isnan(values)
        regular = np.where(singular, 1, values)
        others = per_segment(np.multiply, regular, 1 if initial is None else initial) / regular
        for factor, found in ((0, values == 0), (np.nan, np.isnan(values))):
            others[per_segment(np.add, found, 0) > found] *= factor
        shares *= others
    elif combine is not np.add:
        # Ties share the gradient equally. The CPU does so only for a positive one.
        extreme = (values == output[segments]) | np.isnan(values)
        shares = np.where(extreme, shares / per_segment(np.add, extreme, 0), 0)
    result = np.zeros(data.shape, data.dtype)
    result[members] = shares
    return result


def _bounds(data: Array, lengths: Array | None, offsets: Array | None, axis: int) -> Array:
    """Where each segment starts, and where the last one ends."""
    bounds = np.insert(np.asarray(lengths), 0, 0, -1).cumsum(-1) if offsets is None else offsets
    if (np.diff(bounds) < 0).any():
        raise RuntimeError("lengths contains negative value!")
    if ((bounds < 0) | (bounds > data.shape[axis])).any():
        raise RuntimeError(f"segment_reduce(): a segment lies outside dimension {axis} of data")
    return bounds


def _membership(bounds: Array) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """Subscripts of every slice of the data that is in a segment, and of that segment."""
    sizes = np.diff(bounds)
    counts = sizes.reshape(-1)
    segments = tuple(place.reshape(-1).repeat(counts) for place in np.indices(sizes.shape))
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    return (*segments[:-1], bounds[segments] + within), segments


def _against(leading: Array, x: Array) -> Array:
    """`leading`, shaped to broadcast against the first dimensions of `x`."""
    return leading.reshape(leading.shape + (1,) * (x.ndim - leading.ndim))
