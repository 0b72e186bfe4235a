"""Softmax and its relatives. Each works in its output, with as few passes as it can."""

import numpy as np

from ._types import Array, DType

_PADDING_MASK = 1


def softmax(x: Array, dim: int, half_to_float: bool, *, out: Array) -> None:
    x, out = np.atleast_1d(x, out)
    np.subtract(x, _peak(x, dim), out=out)
    np.exp(out, out=out)
    out /= out.sum(axis=dim, keepdims=True)


def log_softmax(x: Array, dim: int, half_to_float: bool, *, out: Array) -> None:
    x, out = np.atleast_1d(x, out)
    peak = _peak(x, dim)
    np.exp(np.subtract(x, peak, out=out), out=out)
    log_total = np.log(out.sum(axis=dim, keepdims=True))
    # Adding the two terms first would lose the small one next to a large peak.
    np.subtract(x, peak, out=out)
    out -= log_total


def safe_softmax(x: Array, dim: int, dtype: DType | None, *, out: Array) -> None:
    """Softmax that gives zeros, not NaN, for a row that is all -inf."""
    x, out = np.atleast_1d(x, out)
    if dtype is not None:
        x = x.astype(dtype, copy=False).astype(out.dtype, copy=False)
    peak = _peak(x, dim)
    np.subtract(x, np.maximum(peak, np.finfo(x.dtype).min, out=peak), out=out)
    np.exp(out, out=out)
    # The peak contributes 1 to every other row's total.
    out /= np.maximum(out.sum(axis=dim, keepdims=True), 1)


def masked_softmax(x: Array, mask: Array, dim: int | None, mask_type: int | None) -> Array:
    """Softmax over the elements where `mask` is false."""
    result = np.where(aligned_mask(mask, x.ndim, mask_type), -np.inf, x)
    softmax(result, -1 if dim is None else dim, False, out=result)
    return result


def aligned_mask(mask: Array, rank: int, mask_type: int | None) -> Array:
    """Shape a mask of (batch, keys) to broadcast against scores, as any other already does."""
    return mask[:, None, None] if mask.ndim != rank and mask_type == _PADDING_MASK else mask


def softmax_backward(
    grad: Array, output: Array, dim: int, input_dtype: DType, *, out: Array
) -> None:
    grad, output, out = np.atleast_1d(grad, output, out)
    grad, output, out = (array.swapaxes(dim, -1) for array in (grad, output, out))
    np.subtract(grad, np.vecdot(grad, output)[..., None], out=out)
    out *= output


def log_softmax_backward(
    grad: Array, output: Array, dim: int, input_dtype: DType, *, out: Array
) -> None:
    grad, output, out = np.atleast_1d(grad, output, out)
    np.exp(output, out=out)
    out *= grad.sum(axis=dim, keepdims=True)
    np.subtract(grad, out, out=out)


def masked_softmax_backward(grad: Array, output: Array, mask: Array, dim: int | None) -> Array:
    result = np.empty_like(grad)
    grad, output = np.where(mask, 0, grad), np.where(mask, 0, output)
    softmax_backward(grad, output, -1 if dim is None else dim, grad.dtype, out=result)
    return result


def _peak(x: Array, dim: int) -> Array:
    return x.max(axis=dim, keepdims=True, initial=-np.inf)
