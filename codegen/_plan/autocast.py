"""The key `autocast`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._errors import Problems
from .operators import ResolvedOperator
from .targets import target_of


@dataclass(frozen=True)
class Autocast:
    policies: Mapping[str, str]
    """The autocast policy of each overload, by qualified name."""
    served_by_expression: tuple[str, ...]
    """The overloads that have a `dispatch` expression for AutocastPrivateUse1."""


def plan_autocast(operators: Sequence[ResolvedOperator], problems: Problems) -> Autocast:
    policies, expressions = {}, []
    for operator in operators:
        entry, target = operator.entry, target_of(operator)
        if "AutocastPrivateUse1" in entry.dispatch:
            expressions.append(target.name)
        if entry.autocast is None:
            continue
        policies[target.name] = entry.autocast
        if entry.autocast != "banned" and (target.written or target.is_view):
            does = "return a view of" if target.is_view else "write to"
            what = f"under autocast, {operator.name} would {does} a copy of its argument"
            problems.add(entry.where("autocast"), what, "Remove 'autocast', or write 'banned'.")
    return Autocast(policies, tuple(expressions))
