"""Whether two random operators draw from the same distribution.

The elements of one draw may depend on each other (dropout2d drops whole channels), but draws are
independent. So each draw is reduced to a few numbers, and each of those gets a two-sample
Kolmogorov-Smirnov test across the draws.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ...._runtime.ops.ways import Tolerance

DRAWS = 100
_FALSE_ALARM = 1e-7
_LARGEST_DISTANCE = math.sqrt(-math.log(_FALSE_ALARM / 2) / DRAWS)


def distribution_difference(
    actual: Sequence[Tensor], expected: Sequence[Tensor], tolerance: Tolerance
) -> str | None:
    if not expected[0].numel():
        return None
    ours, theirs = _rows(actual), _rows(expected)
    # A discrete distribution whose values are rounded differently is still the same one.
    slack = tolerance.atol + max(tolerance.rtol, 1e-4) * float(theirs.abs().mean(dim=1).median())
    their_statistics = _statistics(theirs)
    for name, statistic in _statistics(ours).items():
        other = their_statistics[name]
        if max(_lead(statistic, other, slack), _lead(other, statistic, slack)) > _LARGEST_DISTANCE:
            return (
                f"has another distribution: over {DRAWS} draws its {name} is "
                f"{_spread(statistic)}, not {_spread(other)}"
            )
    return None


def _rows(draws: Sequence[Tensor]) -> Tensor:
    stacked = torch.stack(list(draws))
    if stacked.is_complex():
        stacked = torch.view_as_real(stacked.to(torch.complex128).resolve_conj())
    return stacked.double().reshape(len(draws), -1).nan_to_num(1e30, 1e30, -1e30)


def _statistics(rows: Tensor) -> dict[str, Tensor]:
    return {
        "first element": rows[:, 0],
        "last element": rows[:, -1],
        "mean": rows.mean(dim=1),
        "standard deviation": rows.std(dim=1, correction=0),
        "median": rows.median(dim=1).values,
        "minimum": rows.amin(dim=1),
        "maximum": rows.amax(dim=1),
        "mean step between neighbours": (rows - rows.roll(1, dims=1)).abs().mean(dim=1),
    }


def _lead(first: Tensor, second: Tensor, slack: float) -> float:
    """The most by which the first empirical distribution function exceeds the second."""
    first, second = first.sort().values, second.sort().values
    below = torch.searchsorted(second, first + slack, right=True)
    return float((torch.arange(1, len(first) + 1) - below).max()) / len(first)


def _spread(statistic: Tensor) -> str:
    return f"{float(statistic.mean()):.4g} ± {float(statistic.std()):.2g}"
