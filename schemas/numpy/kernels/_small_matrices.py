"""LAPACK's algorithms for many small matrices at once.

The batch is the last axis, so each step is one NumPy call over long runs of memory. The functions
overwrite their arguments.
"""

import numpy as np

from ._types import Array

# The pivoting threshold of Bunch and Kaufman, which minimises the growth of the elements.
_ALPHA = (1 + 17**0.5) / 8


def lu(a: Array) -> tuple[Array, Array, Array]:
    """The factors, the pivots counted from zero, and the status."""
    pivots = np.empty((min(a.shape[:2]), a.shape[2]), np.int64)
    info = np.zeros(a.shape[2], np.int32)
    for k in range(len(pivots)):
        column = a[k:, k]
        pivots[k] = k + _sizes(column).argmax(axis=0) if len(column) > 1 else k
        _swap_rows(a, k, pivots[k])
        is_zero = a[k, k] == 0
        info[is_zero & (info == 0)] = k + 1
        a[k + 1 :, k] /= a[k, k] + is_zero
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
    return a, pivots, info


def permute(b: Array, pivots: Array, backwards: bool = False) -> Array:
    for k in range(len(pivots))[:: -1 if backwards else 1]:
        _swap_rows(b, k, pivots[k])
    return b


def lu_solve(factors: Array, pivots: Array, b: Array, use_adjoint: bool) -> Array:
    if not use_adjoint:
        halfway = solve_triangular(factors, permute(b, pivots), upper=False, unit=True)
        return solve_triangular(factors, halfway, upper=True, unit=False)
    factors = factors.swapaxes(0, 1).conj()
    halfway = solve_triangular(factors, b, upper=False, unit=False)
    return permute(solve_triangular(factors, halfway, upper=True, unit=True), pivots, True)


def solve_triangular(a: Array, b: Array, upper: bool, unit: bool) -> Array:
    a, x = (a[::-1, ::-1], b[::-1]) if upper else (a, b)
    for k in range(len(a)):
        if not unit:
            x[k] /= a[k, k]
        x[k + 1 :] -= a[k + 1 :, k, None] * x[k]
    return b


def cholesky(a: Array) -> tuple[Array, Array]:
    """The lower factor and the status. A matrix is left as it is from the column where it fails."""
    info = np.zeros(a.shape[2], np.int32)
    for k in range(len(a)):
        a[:k, k] = 0
        if info.all():
            continue
        column = a[k:, k] - np.einsum("ijb,jb->ib", a[k:, :k], a[k, :k].conj())
        square = column[0].real.copy()
        fails = ~(square > 0) & (info == 0)
        info[fails], a[k, k, fails] = k + 1, square[fails]
        root = np.sqrt(square)
        column /= root
        column[0] = root
        np.copyto(a[k:, k], column, where=info == 0 if info.any() else True)
    return a, info


def ldl(a: Array, hermitian: bool) -> tuple[Array, Array, Array]:
    """Bunch and Kaufman's factorization of the lower triangles, with its pivots and status."""
    side, _, count = a.shape
    mirror = np.conj if hermitian else np.positive
    lower = np.tri(side, dtype=bool)[..., None]
    a = np.where(lower, a, mirror(a.swapaxes(0, 1))).copy()
    pivots, info = np.zeros((side, count), np.int64), np.zeros(count, np.int32)
    for k in range(side):
        if hermitian and a.dtype.kind == "c":
            a.imag[range(k, side), range(k, side)] = 0
        # Skip the matrices in which this column is the second of a 2x2 pivot block.
        chosen = np.flatnonzero(pivots[k] == 0)
        rest = a[k:, k:].take(chosen, axis=2)
        other, is_block = _ldl_pivot(rest)
        pivots[k, chosen] = np.where(is_block, -1, 1) * (k + other + 1)
        fails = ~is_block & ~(abs(rest[other, other, np.arange(len(chosen))]) > 0)
        info[chosen[fails & (info[chosen] == 0)]] = k + 1
        for width in range(1, min(2, side - k) + 1):
            those = np.flatnonzero(~fails & (is_block == (width == 2)))
            part = rest.take(those, axis=2)
            for _ in range(2):
                _swap_rows(part, width - 1, other[those])
                part = part.swapaxes(0, 1).copy()
            columns = part[width:, :width]
            multipliers = _divide_by_pivot(
                part[:width, :width].swapaxes(0, 1), columns.swapaxes(0, 1)
            )
            part[width:, width:] -= np.einsum("wib,jwb->ijb", multipliers, mirror(columns))
            columns[...] = multipliers.swapaxes(0, 1)
            a[k:, k:, chosen[those]] = part
            pivots[k + width - 1, chosen[those]] = pivots[k, chosen[those]]
    return np.where(lower, a, 0), pivots, info


def ldl_solve(factors: Array, pivots: Array, b: Array, hermitian: bool) -> Array:
    mirror = np.conj if hermitian else np.positive
    opens = (pivots < 0) & (np.cumsum(pivots < 0, axis=0) % 2 == 1)
    # `opens` marks the first row of each 2x2 block. Only a block's second row is exchanged, and the
    # element below its first diagonal element belongs to D, not to L.
    others = abs(pivots) - 1
    blocks = [np.flatnonzero(each) for each in opens]
    couplings = [factors[k + 1, k, those] if those.size else 0 for k, those in enumerate(blocks)]

    def exchange(k: int, backwards: bool) -> None:
        """Apply the row exchange for column k. `pivots` lists a 2x2 block's pivot twice."""
        _swap_rows(b, k, np.where(pivots[k] > 0, others[k], k))
        if blocks[k].size:
            _swap_rows(b, k + 1, np.where(opens[k], others[k + backwards], k + 1))

    diagonal = np.diagonal(factors.real if hermitian else factors).T
    for k, those in enumerate(blocks):
        factors[k + 1 : k + 2, k, those] = 0
        exchange(k, False)
        b[k + 1 :] -= factors[k + 1 :, k, None] * b[k]
        b[k] /= np.where(pivots[k] > 0, diagonal[k], 1)
        if k and (ended := blocks[k - 1]).size:
            first, second, below = diagonal[k - 1, ended], diagonal[k, ended], couplings[k - 1]
            block = np.array([[first, mirror(below)], [below, second]])
            b[k - 1 : k + 1, :, ended] = _divide_by_pivot(block, b[k - 1 : k + 1, :, ended])
    for k in reversed(range(len(b))):
        b[k] -= np.einsum("ib,ijb->jb", mirror(factors[k + 1 :, k]), b[k + 1 :])
        exchange(k, True)
    return b


def reflect(reflectors: Array, tau: Array, b: Array, use_adjoint: bool) -> Array:
    """Multiply `b` from the left by the product of the Householder reflectors, or its adjoint."""
    for k in range(len(tau))[:: 1 if use_adjoint else -1]:
        vector = reflectors[k:, k]
        vector[0] = 1
        overlap = np.einsum("ib,ijb->jb", vector.conj(), b[k:])
        b[k:] -= vector[:, None] * (overlap * (tau[k].conj() if use_adjoint else tau[k]))
    return b


def _sizes(x: Array) -> Array:
    """The magnitudes by which LAPACK picks a pivot."""
    return abs(x.real) + abs(x.imag) if x.dtype.kind == "c" else abs(x)


def _ldl_pivot(a: Array) -> tuple[Array, Array]:
    """The row to exchange into the pivot, and whether the pivot is a 2x2 block."""
    count = a.shape[2]
    if len(a) == 1:
        return np.zeros(count, np.int64), np.zeros(count, bool)
    each, first, column = np.arange(count), _sizes(a[0, 0]), _sizes(a[1:, 0])
    other, in_column = column.argmax(axis=0) + 1, column.max(axis=0)
    row = _sizes(a[other, :, each].T.copy())
    second = row[other, each]
    row[other, each] = 0
    in_row = row.max(axis=0)
    moves = (first < _ALPHA * in_column) & (first < _ALPHA * in_column * (in_column / in_row))
    return other * moves, moves & (second < _ALPHA * in_row)


def _divide_by_pivot(pivot: Array, b: Array) -> Array:
    """Solve with a 1x1 pivot, or with a 2x2 pivot whose largest elements are off the diagonal."""
    if len(pivot) == 1:
        return b / pivot[0, 0]
    first, second = pivot[0, 0] / pivot[0, 1], pivot[1, 1] / pivot[1, 0]
    upper, lower = b[0] / pivot[0, 1], b[1] / pivot[1, 0]
    return np.stack([second * upper - lower, first * lower - upper]) / (first * second - 1)


def _swap_rows(a: Array, row: int, others: Array) -> None:
    """In each matrix of the contiguous `a`, exchange `row` with that matrix's row in `others`."""
    if (others != row).any():
        places = np.arange(a[0].size).reshape(a[0].shape) + np.intp(a[0].size) * others
        found = a.take(places)
        a.reshape(-1)[places] = a[row].copy()
        a[row] = found
