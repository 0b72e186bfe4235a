"""What the linear algebra kernels share: batches, LAPACK and its errors."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy

from ._axes import broadcast_shape
from ._types import Array, DType
from ._windows import tiles

_Routine: TypeAlias = Callable[..., Sequence[Any]]

NO_CONVERGENCE = (
    "The algorithm failed to converge because the input matrix is ill-conditioned or has too "
    "many repeated eigenvalues (error code: {})."
)

# `_small_matrices` is faster than a LAPACK call for each matrix if the matrices have at most
# _LARGEST_SMALL_SIDE rows and columns, and the batch has at least _FEWEST_MATRICES_PER_COLUMN
# matrices for each column.
_LARGEST_SMALL_SIDE = 16
_FEWEST_MATRICES_PER_COLUMN = 8
# The memory that Python objects take for each matrix, measured in array elements.
_OBJECT_ELEMENTS = 64


def double(dtype: DType) -> DType:
    return np.promote_types(dtype, np.float64)


def lapack(name: str, x: Array) -> Callable[..., Any]:
    """The LAPACK routine `name` for real or complex `x`, in double precision as in `np.linalg`."""
    return scipy.linalg.get_lapack_funcs(name, dtype=double(x.dtype))


def over_batch(
    operands: Sequence[Array], results: Sequence[Array], one: _Routine, many: _Routine | None = None
) -> None:
    """Fill `results` for each matrix of the batch, which all the arrays share.

    `one` maps the operands of one matrix to its results. `many` does the same for many small
    matrices at once, with the batch as the last axis. Neither is called if an operand is empty,
    which LAPACK refuses.
    """
    if not all(x.size for x in operands):
        return
    batch = operands[0].shape[:-2]
    if not batch:
        for result, value in zip(results, one(*operands), strict=False):
            result[...] = value
        return
    shapes = [x.shape[len(batch) :] for x in (*operands, *results)]
    side = max(map(max, filter(None, shapes)))
    if side > _LARGEST_SMALL_SIDE or math.prod(batch) < _FEWEST_MATRICES_PER_COLUMN * side:
        many = None
    elements_each = sum(map(math.prod, shapes)) + (0 if many else _OBJECT_ELEMENTS)
    for tile in tiles(batch, elements_each):
        stacks = [x[tile].reshape(-1, *x.shape[len(batch) :]) for x in operands]
        if many:
            found = together(many, *stacks)
        else:
            by_result = zip(*map(one, *stacks), strict=True)
            found = [np.asarray(each if each[1:] else each[0]) for each in by_result]
        for result, values in zip(results, found, strict=False):
            result[tile] = values.reshape(result[tile].shape)


def together(many: _Routine, *stacks: Array) -> list[Array]:
    """Call a function of `_small_matrices` on arrays whose first axis is the batch."""
    copies = (
        np.moveaxis(x, 0, -1).astype(x.dtype if x.dtype.kind == "i" else double(x.dtype), "C")
        for x in stacks
    )
    return [np.moveaxis(result, -1, 0) for result in many(*copies)]


def stacked(x: Array) -> Array:
    """`x` with its batch as one axis, since `np.linalg` needs some of NumPy's 64 axes itself."""
    return x.reshape(math.prod(x.shape[:-2]), *x.shape[-2:])


def solve_all(a: Array, b: Array, solve: Callable[[Array, Array], Array]) -> Array:
    """`solve(a, b)` for batches that broadcast. Systems that share one matrix become one system."""
    if math.prod(a.shape[:-2]) != 1 or math.prod(b.shape[:-2]) <= 1:
        return solve(*broadcast_batches(a, b))
    shape = broadcast_batches(a, b)[1].shape
    columns = b.mT.reshape(math.prod(shape[:-2]) * shape[-1], shape[-2]).T
    return solve(a.reshape(a.shape[-2:]), columns).T.reshape(*shape[:-2], shape[-1], shape[-2]).mT


def as_divisors(a: Array, count: int | None = None) -> Array:
    """`a` with NaN in place of complex infinities among its first `count` diagonal elements.

    Dividing by a complex infinity gives NaN on PyTorch's CPU, but would give zero here.
    """
    if a.dtype.kind != "c" or not (infinite := np.isinf(np.linalg.diagonal(a)[..., :count])).any():
        return a
    *batch, index = np.nonzero(infinite)
    a = a.copy()
    a[*batch, index, index] = np.nan
    return a


def without_non_finite(a: Array) -> tuple[Array, Array]:
    """Return `a` with every non-finite matrix zeroed, and the mask of those matrices.

    LAPACK's iterations might not terminate on them.
    """
    non_finite = np.asarray(~np.isfinite(a).all((-2, -1)))
    return np.where(non_finite[..., None, None], 0, a) if non_finite.any() else a, non_finite


def column_major(x: Array) -> Array:
    """A copy of `x` with column-major matrices, like the results of LAPACK and PyTorch."""
    return x.mT.copy().mT


def empty_column_major(shape: Sequence[int], dtype: DType) -> Array:
    return np.empty((*shape[:-2], shape[-1], shape[-2]), dtype).mT


def adjoint(x: Array) -> Array:
    return x.mT.conj()


def broadcast_batches(a: Array, b: Array) -> tuple[Array, Array]:
    if a.shape[:-2] == b.shape[:-2]:
        return a, b
    batch = broadcast_shape(a[..., :0, :0], b[..., :0, :0])[:-2]
    return np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, batch + b.shape[-2:])


def holds_vectors(b: Array, a: Array) -> bool:
    """Whether the right-hand side `b` of a system with matrix `a` is a batch of vectors."""
    return b.ndim == 1 or b.shape == a.shape[:-1]


def check_info(name: str, info: Array, problem: str) -> None:
    """Raise for the first matrix with a nonzero `info`, which is formatted into `problem`."""
    if info.any():
        first = np.flatnonzero(info)[0]
        place = f" (Batch element {first}):" if info.ndim else ""
        raise np.linalg.LinAlgError(f"{name}:{place} {problem.format(info.flat[first])}")


def check_invertible(name: str, info: Array) -> None:
    check_info(
        name,
        info,
        "The diagonal element {} is zero, the inversion could not be completed because the input "
        "matrix is singular.",
    )
