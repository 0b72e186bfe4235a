"""The key `autocast`, for `_autocast.py`."""

from collections.abc import Mapping, Sequence

from .._errors import Problems
from .._schema.model import Schema
from .operators import ResolvedOperator
from .targets import target_of


def autocast(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> Mapping[str, object]:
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
    return {"_autocast_policies": policies, "_autocast_expressions": expressions}
