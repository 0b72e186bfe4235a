"""Softmax and its relatives. Each works on a block of rows at a time, in few passes."""

from collections.abc import Iterable, Sequence

import numpy as np

from ._axes import along
from ._blocks import BLOCK_ELEMENTS, block_slices
from ._moments import product_total
from ._summation import total
from ._types import Array, DType

_PADDING_MASK = 1
# Up to this row length, transposing costs less than NumPy's overhead for each row.
_SHORT_ROW = 48


def softmax(x: Array, dim: int, half_to_float: bool, *, out: Array) -> None:
    for axis, (scores, result) in _blocks(dim, x, out):
        axis, shifted, result = _shifted(axis, scores, result, -np.inf)
        np.exp(shifted, shifted)
        np.divide(shifted, _sum(shifted, axis), result)


def log_softmax(x: Array, dim: int, half_to_float: bool, *, out: Array) -> None:
    for axis, (scores, result) in _blocks(dim, x, out):
        axis, shifted, result = _shifted(axis, scores, result, -np.inf)
        np.subtract(shifted, np.log(_sum(np.exp(shifted), axis)), result)


def safe_softmax(x: Array, dim: int, dtype: DType | None, *, out: Array) -> None:
    """Softmax that gives zeros, not NaN, for a row that is all -inf."""
    for axis, (scores, result) in _blocks(dim, x, out):
        if dtype is not None:
            scores = scores.astype(dtype, copy=False).astype(out.dtype, copy=False)
        axis, shifted, result = _shifted(axis, scores, result, np.finfo(out.dtype).min)
        np.exp(shifted, shifted)
        # Every row that is not all -inf sums to at least 1, so the maximum changes only a sum of 0.
        np.divide(shifted, np.maximum(_sum(shifted, axis), 1), result)


def masked_softmax(
    x: Array, mask: Array, dim: int | None, mask_type: int | None, *, out: Array
) -> None:
    """Softmax over the elements where `mask` is false."""
    out[...] = x
    np.copyto(out, -np.inf, where=aligned_mask(mask, x.ndim, mask_type))
    softmax(out, -1 if dim is None else dim, False, out=out)


def aligned_mask(mask: Array, rank: int, mask_type: int | None) -> Array:
    """Reshape a (batch, keys) padding mask to broadcast against scores. Other masks already do."""
    return mask[:, None, None] if mask.ndim != rank and mask_type == _PADDING_MASK else mask


def softmax_backward(
    grad: Array, output: Array, dim: int, input_dtype: DType, *, out: Array
) -> None:
    for axis, (upstream, weights, result) in _blocks(dim, grad, output, out):
        np.subtract(upstream, product_total(upstream, weights, (axis,)), result)
        result *= weights


def log_softmax_backward(
    grad: Array, output: Array, dim: int, input_dtype: DType, *, out: Array
) -> None:
    for axis, (upstream, logarithms, result) in _blocks(dim, grad, output, out):
        np.exp(logarithms, result)
        result *= _sum(upstream, axis)
        np.subtract(upstream, result, result)


def masked_softmax_backward(grad: Array, output: Array, mask: Array, dim: int | None) -> Array:
    result = np.empty_like(grad)
    grad, output = np.where(mask, 0, grad), np.where(mask, 0, output)
    softmax_backward(grad, output, -1 if dim is None else dim, grad.dtype, out=result)
    return result


def _blocks(dim: int, *arrays: Array) -> Iterable[tuple[int, Sequence[Array]]]:
    """Yield the axis of `dim` with matching blocks of `arrays`, which are not cut along it."""
    out = arrays[-1]
    if not out.ndim:
        return [(0, [each[None] for each in arrays])]
    axis = dim % out.ndim
    # Only axes before `axis` are cut. A cut after it would leave short runs, which cost more than
    # the cache saves.
    if out.size <= BLOCK_ELEMENTS or max(out.shape[:axis], default=1) == 1:
        return [(axis, arrays)]
    cut = next(outer for outer, size in enumerate(out.shape) if size > 1)
    parts = block_slices(out.shape[cut], out.size // out.shape[cut])
    pieces = ([each[along(cut, part)] for each in arrays] for part in parts)
    return (block for piece in pieces for block in _blocks(axis, *piece))


def _shifted(axis: int, x: Array, out: Array, least_peak: float) -> tuple[int, Array, Array]:
    """Return the axis, `x` minus each row's peak in writable memory, and `out`.

    Short rows are transposed to axis 0, in both arrays.
    """
    shifted = out
    if x.shape[axis] <= _SHORT_ROW and x.strides[axis] == x.itemsize:
        shifted = x = x.swapaxes(0, axis).copy()
        axis, out = 0, out.swapaxes(0, axis)
    np.subtract(x, np.maximum.reduce(x, axis, keepdims=True, initial=least_peak), shifted)
    return axis, shifted, out


def _sum(x: Array, axis: int) -> Array:
    if x.shape[axis] <= _SHORT_ROW:
        return np.add.reduce(x, axis, keepdims=True)
    return total(x, (axis,), keepdim=True)
