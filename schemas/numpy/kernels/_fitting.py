"""Polynomials that stand in for SciPy's scalar loops, where float32's precision is enough."""

import functools
from collections.abc import Callable

import numpy as np

from ._types import Array


def interpolated(
    low: float, high: float, degree: int
) -> Callable[[Callable[[Array], Array]], Callable[[Array], Array]]:
    """Replace a function by the polynomial that meets it at the Chebyshev points of an interval."""

    def decorate(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        # On first use, so that importing the backend does not import scipy.special.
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
