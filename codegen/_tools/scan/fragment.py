"""The entries that a scan found missing, as a schema to extend."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import yaml

from ..._plan.operators import identifiers_for
from ..._schema.kinds import Record
from ..drafts import refused_lines, unfinished
from .remaining import Gap
from .report import Report, copy_note, listed, short


def to_fragment(report: Report) -> str:
    lines = [
        "# From `backendgen scan`, costliest first. Name this file in `extends`, or copy from it.",
        *([f"# {copy_note(report)}"] if report.copies else []),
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
    # Some entries need more than a scan can tell, such as an `output` rule.
    schema = report.resolved.schema
    driver = {} if report.resolved.driver else {"driver": {"sources": ["driver.c"]}}
    refused = refused_lines(lines, schema.backend.name, report.resolved.schema_path, **driver)
    for index, problem in refused.items():
        lines[index] = unfinished(lines[index], problem)
    return "\n".join(lines) + "\n"


def _key(report: Report, gap: Gap) -> str:
    own = {operator.key for operator in report.resolved.operators if operator.is_custom}
    return gap.operator if short(gap.operator) in own else short(gap.operator)


def _entry(report: Report, gap: Gap) -> str:
    if gap.decomposes_into is not None:
        return "{decompose: true}"
    existing = next((each for each in report.resolved.operators if each.name == gap.operator), None)
    function = identifiers_for([gap.operator])[gap.operator].lower()
    if report.device_kernels:
        kernels = [_as_written(each) for each in existing.entry.device_kernel] if existing else []
        kernels.append(_device_kernel(report, gap, function))
        entry = {"device_kernel": kernels if len(kernels) > 1 else kernels[0]}
        return yaml.safe_dump(
            entry, default_flow_style=True, sort_keys=False, width=math.inf
        ).strip()
    if existing and existing.dtypes and (existing.expr or existing.kernel):
        return f"{{dtypes: [{listed({*existing.dtypes, *gap.dtypes})}]}}"
    return f"{{kernel: scanned.{function}}}"


def _device_kernel(report: Report, gap: Gap, function: str) -> dict[str, Any]:
    """A kernel with a new name, since an existing function was not written for these dtypes."""
    driver, stored = report.resolved.driver, report.resolved.dtypes.stored
    accepted = sorted(set(map(stored, {each.call for each in gap.tensors} or gap.dtypes)))
    key = "python" if driver and driver.python else "function"
    taken = {each.function for each in driver.kernels} if driver else set()
    prefix = "kernels." if key == "python" else f"{report.resolved.schema.backend.name}_"
    name = prefix + function
    while name in taken:
        name = "_".join([name, *accepted])
    own = {
        tensor: sorted({stored(each.dtype) for each in gap.tensors if each.name == tensor})
        for tensor in sorted({each.name for each in gap.tensors if each.dtype != each.call})
    }
    return {key: name, "dtypes": accepted} | ({"dtypes_of": own} if own else {})


def _as_written(value: Any) -> Any:
    if isinstance(value, Record):
        keys = [field.name for field in dataclasses.fields(value) if value.gives(field.name)]
        value = {key: getattr(value, key) for key in keys}
    if isinstance(value, Mapping):
        return {key: _as_written(item) for key, item in value.items()}
    return list(value) if isinstance(value, tuple) else value
