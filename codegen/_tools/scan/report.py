"""A scan's findings: for the terminal and as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._installation import torch_version
from ..._plan.backend import Backend
from ..._runtime.dtypes import IN_KERNELS
from .model import PHASES, Outcome, Usage, Way
from .remaining import Gap, find_gaps

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Report:
    resolved: Backend
    outcome: Outcome
    device_kernels: bool

    @cached_property
    def usages(self) -> list[Usage]:
        found = self.outcome.recording.usages.values()
        return sorted(found, key=lambda usage: (-usage.seconds, usage.operator))

    @cached_property
    def gaps(self) -> list[Gap]:
        lacking = [Way.FALLBACK, Way.KERNEL] if self.device_kernels else [Way.FALLBACK]
        return find_gaps(self.outcome.recording, lacking)

    @property
    def to_write(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.decomposes_into is None]

    @property
    def to_decompose(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.decomposes_into is not None]

    @cached_property
    def copies(self) -> Counter[frozenset[str]]:
        """The copies that need a `copy_tensor` which the driver may lack.

        The driver's sources can be searched for one only if `copy_from` says where they are.
        """
        driver = self.resolved.driver
        folder, sources = (driver.copy_from, driver.sources) if driver else (None, ())
        is_written = folder and any(
            re.search(rb"\.copy_tensor\s*=", (folder / name).read_bytes()) for name in sources
        )
        if driver and driver.python and folder:
            module = folder / f"{driver.python.partition('.')[0]}.py"
            is_written = module.is_file() and b"def copy_tensor(" in module.read_bytes()
        if is_written or not self.device_kernels:
            return Counter()
        copies = self.outcome.recording.copies
        generated = set(IN_KERNELS if self.resolved.language else ())
        return Counter({dtypes: n for dtypes, n in copies.items() if not dtypes <= generated})

    @property
    def copied_dtypes(self) -> set[str]:
        return set[str]().union(*self.copies)

    def share(self, seconds: float) -> float:
        return seconds / (sum(usage.seconds for usage in self.usages) or 1)


def to_text(report: Report) -> str:
    def cost(seconds: float) -> str:
        return f"{report.share(seconds):.1%}"

    by_bridge = [usage for usage in report.usages if usage.way is Way.BRIDGE]
    computing = [u for u in report.usages if u.way is not Way.BRIDGE and not u.way.uses_others]
    rows = [
        (
            short(usage.operator),
            usage.way,
            listed(usage.dtypes),
            *(str(usage.calls[phase] or "") for phase in PHASES),
            cost(usage.seconds),
        )
        for usage in (*computing, *([_merged(by_bridge)] if by_bridge else []))
    ]
    lines = [f"Operators, their calls, and their share of the time on {report.outcome.device}:"]
    lines += _table([("operator", "served by", "dtypes", *PHASES, "time"), *rows], numbers_from=3)
    if indirect := [usage for usage in report.usages if usage.way.uses_others]:
        lines += ["", "Served by other operators, which are counted above:"]
        lines += _table([(short(u.operator), u.way, listed(u.uses)) for u in indirect])
    if report.to_decompose:
        lines += ["", f"No kernel is needed, given `decompose: true` ({len(report.to_decompose)}):"]
        lines += _table(
            [
                (short(gap.operator), cost(gap.seconds), listed(gap.decomposes_into or ()))
                for gap in report.to_decompose
            ]
        )
    what = "device kernels" if report.device_kernels else "kernels"
    if report.to_write:
        lines += [
            "",
            f"{what.capitalize()} left to write, costliest first ({len(report.to_write)}):",
        ]
        lines += _table(
            [
                (short(gap.operator), listed(gap.dtypes), cost(gap.seconds))
                for gap in report.to_write
            ],
            numbers_from=2,
        )
    else:
        lines += ["", f"No {what} are left to write."]
    if refused := sorted(report.outcome.recording.refused.items()):
        rows = [(short(name), dtype, str(calls)) for (name, dtype), calls in refused]
        lines += ["", "Calls with a dtype that the device lacks, to cast or to keep on the CPU:"]
        lines += _table(rows, numbers_from=2)
    if sparse := sorted(report.outcome.recording.sparse.items()):
        lines += ["", "Calls on sparse tensors, which run by the CPU fallback and take no kernel:"]
        lines += _table([(short(name), str(calls)) for name, calls in sparse], numbers_from=1)
    if report.copies:
        lines += ["", copy_note(report)]
    return "\n".join(lines)


def copy_note(report: Report) -> str:
    return (
        "Also write the driver's copy_tensor, unless it has one: "
        f"{report.copies.total()} calls cast, broadcast or change strides "
        f"({listed(report.copied_dtypes)})."
    )


def _merged(usages: list[Usage]) -> Usage:
    calls = sum((usage.calls for usage in usages), Counter[str]())
    seconds = sum(usage.seconds for usage in usages)
    return Usage("views, copies, allocation", Way.BRIDGE, calls, seconds=seconds)


def to_json(report: Report) -> str:
    def described(gap: Gap) -> dict[str, object]:
        return {
            "operator": gap.operator,
            "dtypes": sorted(gap.dtypes),
            "calls": gap.calls,
            "share": report.share(gap.seconds),
        }

    document = {
        "format_version": FORMAT_VERSION,
        "torch": torch_version(),
        "backend": report.resolved.schema.backend.name,
        "device": report.outcome.device,
        "operators": [
            {
                "operator": usage.operator,
                "served_by": usage.way,
                "dtypes": sorted(usage.dtypes),
                "calls": {phase: usage.calls[phase] for phase in PHASES},
                "seconds": usage.seconds,
                "share": report.share(usage.seconds),
                "uses": sorted(usage.uses),
            }
            for usage in report.usages
        ],
        "to_write": [described(gap) for gap in report.to_write],
        "to_decompose": [
            described(gap) | {"uses": sorted(gap.decomposes_into or ())}
            for gap in report.to_decompose
        ],
        "copy_tensor": {"calls": report.copies.total(), "dtypes": sorted(report.copied_dtypes)},
        "refused": [
            {"operator": operator, "dtype": dtype, "calls": calls}
            for (operator, dtype), calls in sorted(report.outcome.recording.refused.items())
        ],
        "sparse": dict(sorted(report.outcome.recording.sparse.items())),
        "untraced": report.outcome.recording.untraced,
    }
    return json.dumps(document, indent=2) + "\n"


def short(operator: str) -> str:
    return operator.removeprefix("aten::")


def listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(map(short, names)))


def _table(rows: Sequence[Sequence[str]], numbers_from: int | None = None) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    first_number = len(widths) if numbers_from is None else numbers_from
    return [
        "  "
        + "  ".join(
            cell.rjust(width) if column >= first_number else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
