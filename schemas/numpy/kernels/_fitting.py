"""Polynomial approximations of SciPy's scalar special functions, accurate enough for float32."""

import functools
from collections.abc import Callable

import numpy as np

from ._types import Array


def interpolated(
    low: float, high: float, degree: int
) -> Callable[[Callable[[Array], Array]], Callable[[Array], Array]]:
    """Decorator that replaces a function by its Chebyshev interpolant on [low, high]."""

    def decorate(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        # Fitted on first use, so that importing the backend does not import scipy.special.
        @functools.cache
        def coefficients() -> list[float]:
            series = np.polynomial.Chebyshev.interpolate(function, degree, (low, high))
            return [float(each) for each in np.polynomial.chebyshev.cheb2poly(series.coef)[::-1]]

        def evaluate(x: Array) -> Array:
            highest, *middle, constant = coefficients()
            centred = x * (2 / (high - low))
            centred -= (high + low) / (high - low)
            total = centred * highest
            for coefficient in middle:
                total += coefficient
                total *= centred
            total += constant
            return total

        return evaluate

    return decorate
