"""Which kernels are left to write, once decompositions have been used where they help."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .model import Recording, TensorType, Usage, Way


@dataclass
class Gap:
    """An operator that lacks a kernel."""

    operator: str
    dtypes: set[str]
    seconds: float
    calls: int
    decomposes_into: set[str] | None = None
    """The operators of its decomposition, if that makes a kernel unnecessary."""
    tensors: set[TensorType] = field(default_factory=set)


def find_gaps(recording: Recording, lacking: Iterable[Way]) -> list[Gap]:
    """The operators that are served in one of the `lacking` ways, costliest first."""
    ways = set(lacking)
    gaps: dict[str, Gap] = {}
    for usage in recording.usages.values():
        if usage.way in ways:
            _add(gaps, usage)
    # A decomposition is slower than a kernel, so of two that could serve each other, the costlier
    # keeps its kernel.
    for gap in sorted(gaps.values(), key=lambda gap: gap.seconds):
        needs = recording.decompositions.get(gap.operator)
        if needs is None or (gap.operator, Way.KERNEL) in recording.usages:
            continue
        missing = [need for need in needs if need.way in ways]
        computing = {n.operator for n in needs if n.way is not Way.BRIDGE and not n.way.uses_others}
        if all(need.operator in gaps for need in missing) and not _leads_to(gap, computing, gaps):
            gap.decomposes_into = computing
            for need in missing:
                gaps[need.operator].dtypes.add(need.dtype)
                gaps[need.operator].tensors |= need.tensors
    return sorted(gaps.values(), key=lambda gap: (-gap.seconds, gap.operator))


def _add(gaps: dict[str, Gap], usage: Usage) -> None:
    gap = gaps.setdefault(usage.operator, Gap(usage.operator, set(), 0.0, 0))
    gap.dtypes |= usage.dtypes
    gap.tensors |= usage.tensors
    gap.seconds += usage.seconds
    gap.calls += usage.calls.total()


def _leads_to(goal: Gap, operators: set[str], gaps: dict[str, Gap]) -> bool:
    return goal.operator in operators or any(
        _leads_to(goal, gaps[each].decomposes_into or set(), gaps)
        for each in operators
        if each in gaps
    )
