"""Orthogonal polynomials. As in PyTorch, a degree is truncated, and a negative one gives zero."""

from collections.abc import Callable

import numpy as np

from ._types import Array


def chebyshev_t(x: Array, n: Array) -> Array:
    n = _degree(n)
    return _chebyshev(x, n, x, np.cos(n * np.arccos(x)), at_one=1, at_minus_one=1)


def chebyshev_u(x: Array, n: Array) -> Array:
    n, angle = _degree(n), np.arccos(x)
    inside = np.sin((n + 1) * angle) / np.sin(angle)
    return _chebyshev(x, n, 2 * x, inside, at_one=n + 1, at_minus_one=n + 1)


def chebyshev_v(x: Array, n: Array) -> Array:
    n, angle = _degree(n), np.arccos(x)
    inside = np.cos((n + 0.5) * angle) / np.cos(angle / 2)
    return _chebyshev(x, n, 2 * x - 1, inside, at_one=1, at_minus_one=2 * n + 1)


def chebyshev_w(x: Array, n: Array) -> Array:
    n, angle = _degree(n), np.arccos(x)
    inside = np.sin((n + 0.5) * angle) / np.sin(angle / 2)
    return _chebyshev(x, n, 2 * x + 1, inside, at_one=2 * n + 1, at_minus_one=1)


def shifted_chebyshev_t(x: Array, n: Array) -> Array:
    return chebyshev_t(2 * x - 1, n)


def shifted_chebyshev_u(x: Array, n: Array) -> Array:
    return chebyshev_u(2 * x - 1, n)


def shifted_chebyshev_v(x: Array, n: Array) -> Array:
    return chebyshev_v(2 * x - 1, n)


def shifted_chebyshev_w(x: Array, n: Array) -> Array:
    return chebyshev_w(2 * x - 1, n)


def hermite_h(x: Array, n: Array) -> Array:
    return _hermite(2 * x, _degree(n), 2)


def hermite_he(x: Array, n: Array) -> Array:
    return _hermite(x, _degree(n), 1)


def laguerre_l(x: Array, n: Array) -> Array:
    n = _degree(n)
    result = _recur(
        1 - x, np.where(x == 0, 0, n), lambda k, p, q: ((2 * k + (1 - x)) * q - k * p) / (k + 1)
    )
    return np.where(n < 0, 0, result)


def legendre_p(x: Array, n: Array) -> Array:
    n = _degree(n)
    # At 1 and -1, only the parity of the degree matters.
    n = np.where((np.abs(x) == 1) & (n > 0), n % 2, n)
    return _recur(x, n, lambda k, p, q: ((2 * k + 1) * x * q - k * p) / (k + 1))


def _degree(n: Array) -> Array:
    # The CPU casts to int64, which makes NaN and anything too large negative.
    return np.where(np.abs(n) < 2.0**63, np.trunc(n), -1)


def _chebyshev(
    x: Array, n: Array, first: Array, inside: Array, at_one: Array | int, at_minus_one: Array | int
) -> Array:
    """Choose between the recurrence and the closed forms, whose cost does not grow with `n`."""
    closed = (np.abs(x) == 1) | ((np.abs(x) < 1) & (n > 8))
    recurred = _recur(first, np.where(closed, 0, n), lambda k, p, q: 2 * x * q - p)
    at_ends = np.where(x == 1, at_one, (1 - 2 * (n % 2)) * at_minus_one)
    return np.where(n < 0, 0, np.where(np.abs(x) == 1, at_ends, np.where(closed, inside, recurred)))


def _hermite(first: Array, n: Array, weight: int) -> Array:
    overflows = n > (128 if first.dtype == np.float32 else 512)
    result = _recur(first, np.where(overflows, 0, n), lambda k, p, q: first * q - weight * k * p)
    return np.where(overflows, np.nan, result)


def _recur(first: Array, n: Array, step: Callable[[int, Array, Array], Array]) -> Array:
    """Return P[n], given P[0] = 1, P[1] = `first` and P[k + 1] = step(k, P[k - 1], P[k])."""
    previous, current = np.ones(first.shape), first.astype(np.float64)
    result = np.where(n > 0, first, n == 0)
    k = 1
    while (unfinished := (n > k) & ~np.isnan(result)).any():
        previous, current = current, step(k, previous, current)
        # The terms cancel, so they are kept in float64. They still overflow where the CPU's dtype
        # does.
        rounded = current.astype(first.dtype)
        current = np.where(np.isinf(rounded), rounded, current)
        result = np.where(unfinished, rounded, result)
        k += 1
    return result
