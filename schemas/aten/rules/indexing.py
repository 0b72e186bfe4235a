"""Reading and writing by index or mask."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.types import Number

from ._common import empty, require, wrap_dim
from ._dimensions import broadcast_shape, expands_to, require_expands
from ._numbers import require_fit

_INDEX_DTYPES = (torch.int32, torch.int64)
_MASK_DTYPES = (torch.bool, torch.uint8)


def index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    dim = wrap_dim(dim, x.dim())
    count = index.numel()
    require(index.dim() <= 1, "index_select(): Index is supposed to be a vector", IndexError)
    require(index.dtype in _INDEX_DTYPES, "index_select(): Expected dtype int32 or int64 for index")
    if not x.dim():
        require(
            count == 1,
            f"index_select(): Index to scalar can have only 1 value, got {count} value(s)",
        )
        return x
    require(
        x.dim() == 1 or x.shape[dim] or not count,
        "index_select(): self indexing axis dim should be positive",
    )
    return empty([*x.shape[:dim], count, *x.shape[dim + 1 :]], x.dtype)


def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Number) -> Tensor:
    _check_slices("index_add_()", x, dim, index, source)
    require_fit(torch.float32 if x.is_floating_point() and x.itemsize < 4 else x.dtype, alpha)
    return x


def index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool
) -> Tensor:
    require(
        reduce in ("prod", "mean", "amax", "amin"),
        f"index_reduce(): Expected reduce to be one of prod, mean, amax or amin but got {reduce}.",
    )
    _check_slices("index_reduce_()", x, dim, index, source)
    return x


def _check_slices(name: str, x: Tensor, dim: int, index: Tensor, source: Tensor) -> None:
    dim = wrap_dim(dim, x.dim())
    require(
        index.dim() <= 1,
        f"{name}: Index is supposed to be a vector, but got shape {list(index.shape)}",
        IndexError,
    )
    require(
        index.dtype in _INDEX_DTYPES,
        f"{name}: Expected dtype int32/int64 for index but got: {index.dtype}",
    )
    require(
        x.dtype == source.dtype,
        f"{name}: self ({x.dtype}) and source ({source.dtype}) must have the same scalar type",
    )
    require(
        dim == 0 or dim < source.dim(),
        f"{name}: Indexing dim {dim} is out of bounds of the source tensor with dim {source.dim()}",
    )
    count = source.shape[dim] if source.dim() else 1
    require(
        index.numel() == count,
        f"{name}: Number of indices ({index.numel()}) should be equal to source.size(dim): "
        f"({count}), for dim: {dim}",
        RuntimeError if source.dim() else IndexError,
    )
    ours, theirs = list(x.shape), list(source.shape)
    if ours and theirs:
        del ours[dim], theirs[dim]
    require(
        ours == theirs,
        "source tensor shape must match self tensor shape, excluding the specified dimension. "
        f"Got self.shape = {list(x.shape)} source.shape = {list(source.shape)}",
    )


def check_index_put(
    x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool, unsafe: bool
) -> None:
    given = [index for index in indices if index is not None]
    require(
        all(index.dtype in _INDEX_DTYPES + _MASK_DTYPES for index in given),
        "tensors used as indices must be long, int, byte or bool tensors",
        IndexError,
    )
    _check_indexed_dims(x, indices)
    masks = [index for index in given if index.dtype in _MASK_DTYPES]
    # PyTorch runs a single value under a single mask as masked_fill, which accepts any dtype.
    is_fill = len(given) == len(masks) == values.numel() == 1 and not accumulate
    if values.dtype != x.dtype and not is_fill:
        raise RuntimeError(
            "Index put requires the source and destination dtypes match, "
            f"got {x.dtype} for the destination and {values.dtype} for the source."
        )
    # The number of elements that a mask selects depends on its values, so the kernel checks those.
    if given and not masks and not expands_to(values.shape, shape := _indexed_shape(x, indices)):
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to "
            f"indexing result of shape {shape}"
        )


def _check_indexed_dims(x: Tensor, indices: Sequence[Tensor | None]) -> None:
    dim = 0
    for index in indices:
        if index is None or index.dtype not in _MASK_DTYPES:
            dim += 1
            continue
        if index.shape != x.shape[dim : dim + index.dim()]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} does not match the shape of the "
                f"indexed tensor {list(x.shape)} from dimension {dim}"
            )
        dim += index.dim()
    if (count := max(dim, len(indices))) > x.dim():
        raise IndexError(f"too many indices for tensor of dimension {x.dim()} (got {count})")


def _indexed_shape(x: Tensor, indices: Sequence[Tensor | None]) -> list[int]:
    shapes = {dim: list(index.shape) for dim, index in enumerate(indices) if index is not None}
    try:
        selected = functools.reduce(broadcast_shape, shapes.values())
    except RuntimeError:
        raise IndexError(
            "shape mismatch: indexing tensors could not be broadcast together with shapes "
            + ", ".join(map(str, shapes.values()))
        ) from None
    require(
        0 in selected or all(x.shape[dim] for dim in shapes),
        "index is out of bounds for dimension with size 0",
        IndexError,
    )
    others = [size for dim, size in enumerate(x.shape) if dim not in shapes]
    # As in NumPy, the indices' dimensions replace the indexed ones if those are adjacent, and
    # otherwise come first.
    place = min(shapes) if max(shapes) - min(shapes) < len(shapes) else 0
    return [*others[:place], *selected, *others[place:]]


def check_put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> None:
    require(
        index.dtype == torch.int64,
        f"put_(): Expected a long tensor for index, but got {index.dtype}",
    )
    require(
        index.numel() == source.numel(),
        "put_(): Expected source and index to have the same number of elements, but got "
        f"source.numel() = {source.numel()}, index.numel() = {index.numel()}",
        IndexError,
    )
    if index.numel() and not x.numel():
        raise IndexError("put_(): Tried to put elements into an empty tensor")


def check_masked_select(x: Tensor, mask: Tensor) -> None:
    require(mask.dtype == torch.bool, "masked_select: expected BoolTensor for mask")
    broadcast_shape(x.shape, mask.shape)


def check_masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> None:
    require(
        mask.dtype == torch.bool,
        f"masked_scatter_ only supports boolean masks, but got mask with dtype {mask.dtype}",
    )
    require_expands(mask, x.shape)


def check_nonzero_static(x: Tensor, size: int, fill_value: int) -> None:
    require(size >= 0, "nonzero_static: 'size' must be an non-negative integer")


def check_index_fill(x: Tensor, dim: int, index: Tensor, value: Tensor | Number) -> None:
    if isinstance(value, Tensor) and value.dim():
        raise RuntimeError(
            "index_fill_ only supports a 0-dimensional value tensor, but got tensor with "
            f"{value.dim()} dimension(s)."
        )
    require(
        index.dtype == torch.int64, "index_fill_(): Expected dtype int64 for index.", IndexError
    )
    is_complex = value.is_complex() if isinstance(value, Tensor) else isinstance(value, complex)
    require(
        x.is_complex() or not is_complex,
        "index_fill_(): Converting complex Scalar to non-complex type is not supported",
    )
    wrap_dim(dim, x.dim())
    require(index.dim() <= 1, "Index has to be a vector/scalar")
