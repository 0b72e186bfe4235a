"""The entries that a scan found missing, as a schema to extend."""

import json
import tempfile
from pathlib import Path

from ..._errors import InputError
from ..._plan.backend import plan_backend
from ..._plan.operators import identifiers_for
from ..._schema import dtypes
from .remaining import Gap
from .report import Report, listed, short


def to_fragment(report: Report) -> str:
    lines = [
        "# From `backendgen scan`, costliest first. Name this file in `extends`, or copy from it.",
        "schema_version: 1",
        "ops:",
    ]
    own = {operator.name for operator in report.resolved.operators}
    for gap in (*report.to_write, *report.to_decompose):
        remark = f"{report.share(gap.seconds):.1%}, {listed(gap.dtypes)}"
        if gap.operator.startswith("aten::"):
            lines.append(f"  {_key(report, gap)}: {_entry(report, gap)} # {remark}")
        elif gap.operator in own:
            lines.append(f"  # {gap.operator} ({remark}): add the kernel to its own entry.")
        else:
            lines.append(f"  # {gap.operator} ({remark}): register a kernel with torch.library.")
    for index, why in _refused_lines(report, lines).items():
        lines[index] = f"  # {why}\n  # {lines[index].strip()}"
    return "\n".join(lines) + "\n"


def _refused_lines(report: Report, lines: list[str]) -> dict[int, str]:
    """The entries that need more than a scan can tell, such as an `output` rule."""
    schema = report.resolved.schema
    with tempfile.TemporaryDirectory() as folder:
        fragment, combined = Path(folder, "fragment.yaml"), Path(folder, "combined.yaml")
        fragment.write_text("\n".join(lines), encoding="utf-8")
        fields = {
            "schema_version": 1,
            "backend": {"name": schema.backend.name},
            "extends": [str(schema.where().source.path.absolute()), fragment.name],
            **({} if report.resolved.driver else {"driver": {"sources": ["driver.c"]}}),
        }
        combined.write_text(json.dumps(fields, ensure_ascii=False), encoding="utf-8")
        try:
            plan_backend(combined)
        except InputError as error:
            return {
                problem.location.line - 1: f"Unfinished: {problem.what}. {problem.fix}"
                for problem in error.problems
                if problem.location.source.path == fragment
            }
    return {}


def _key(report: Report, gap: Gap) -> str:
    own = {operator.key for operator in report.resolved.operators if operator.is_custom}
    return gap.operator if short(gap.operator) in own else short(gap.operator)


def _entry(report: Report, gap: Gap) -> str:
    if gap.decomposes_into is not None:
        return "{decompose: true}"
    existing = next((each for each in report.resolved.operators if each.name == gap.operator), None)
    function = identifiers_for([gap.operator])[gap.operator].lower()
    if report.device_kernels:
        given = existing and next(iter(existing.entry.device_kernel), None)
        name = given.function if given else f"{report.resolved.schema.backend.name}_{function}"
        accepted = listed({*gap.dtypes, *(dtypes.expand(given.dtypes) if given else ())})
        fields = f"function: {name}, dtypes: [{accepted}]{_dtypes_of(report, gap)}"
        return f"{{device_kernel: {{{fields}}}}}"
    if existing and existing.dtypes and (existing.expr or existing.kernel):
        return f"{{dtypes: [{listed({*existing.dtypes, *gap.dtypes})}]}}"
    return f"{{kernel: scanned.{function}}}"


def _dtypes_of(report: Report, gap: Gap) -> str:
    found: dict[str, set[str]] = {}
    for usage in report.usages:
        for name, dtype in sorted(usage.other_dtypes) if usage.operator == gap.operator else ():
            # A mask is bool whatever the call is, but a floating tensor may follow the call.
            follows = gap.dtypes if dtype in dtypes.GROUPS["floating"] else ()
            found.setdefault(name, set(follows)).add(dtype)
    items = ", ".join(f"{name}: [{listed(names)}]" for name, names in found.items())
    return f", dtypes_of: {{{items}}}" if items else ""
