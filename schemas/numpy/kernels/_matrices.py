"""What the linear algebra kernels share: batches, LAPACK and its errors."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy

from ._types import Array


def lapack(name: str, x: Array) -> Callable[..., Any]:
    """The LAPACK routine `name` for real or complex `x`, in double precision as in `np.linalg`."""
    return scipy.linalg.get_lapack_funcs(name, dtype=np.promote_types(x.dtype, np.float64))


def each_matrix(x: Array) -> Iterable[tuple[int, ...]]:
    """The place of every matrix in the batch `x`; none if they are empty, which LAPACK refuses."""
    return np.ndindex(x.shape[:-2]) if x.size else ()


def column_major(x: Array) -> Array:
    """A copy of `x` whose matrices are laid out as LAPACK's, and so PyTorch's, results are."""
    return x.mT.copy().mT


def adjoint(x: Array) -> Array:
    return x.mT.conj()


def broadcast_batches(a: Array, b: Array) -> tuple[Array, Array]:
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, batch + b.shape[-2:])


def holds_vectors(b: Array, a: Array) -> bool:
    """Whether the right-hand side `b` of a system with matrix `a` is a batch of vectors."""
    return b.ndim == 1 or b.shape == a.shape[:-1]


def check_info(name: str, info: Array, problem: str) -> None:
    """Raise for the first matrix that LAPACK failed on. `problem` has a field for its status."""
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
