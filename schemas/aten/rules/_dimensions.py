"""The shapes of broadcasting and of reducing."""

from collections.abc import Sequence
from itertools import zip_longest

from torch import Tensor

from ._common import require, wrap_dim


def broadcast_shape(first: Sequence[int], second: Sequence[int]) -> list[int]:
    shape = []
    for a, b in zip_longest(reversed(first), reversed(second), fillvalue=1):
        if a != b and 1 not in (a, b):
            raise RuntimeError(f"The shapes {list(first)} and {list(second)} do not broadcast")
        shape.append(b if a == 1 else a)
    return shape[::-1]


def expands_to(sizes: Sequence[int], shape: Sequence[int]) -> bool:
    pairs = zip(reversed(sizes), reversed(shape), strict=False)
    return len(sizes) <= len(shape) and all(size in (1, wanted) for size, wanted in pairs)


def require_expands(tensor: Tensor, shape: Sequence[int]) -> None:
    require(
        expands_to(tensor.shape, shape),
        f"The expanded size of the tensor {list(shape)} must match the existing size "
        f"{list(tensor.shape)} at every non-singleton dimension",
    )


def distinct_dims(dims: Sequence[int], ndim: int) -> list[int]:
    wrapped: list[int] = []
    for dim in (wrap_dim(each, ndim) for each in dims):
        require(dim not in wrapped, f"dim {dim} appears multiple times in the list of dims")
        wrapped.append(dim)
    return wrapped


def reduced_shape(x: Tensor, dims: Sequence[int] | None, keepdim: bool) -> list[int]:
    """The shape after reducing `dims`, where None or an empty list means all dimensions."""
    reduced = distinct_dims(dims, x.dim()) if dims else range(x.dim())
    if keepdim:
        return [1 if dim in reduced else size for dim, size in enumerate(x.shape)]
    return [size for dim, size in enumerate(x.shape) if dim not in reduced]


def selected_shape(name: str, x: Tensor, dim: int, keepdim: bool) -> list[int]:
    """`reduced_shape` for a reduction that selects an element, and so refuses an empty `dim`."""
    dim = wrap_dim(dim, x.dim())
    if x.dim() and not x.shape[dim]:
        raise IndexError(f"{name}(): Expected reduction dim {dim} to have non-zero size.")
    return reduced_shape(x, [dim], keepdim)
