"""A finished run: its results, what they add up to, and which of them need attention."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .known import Known
from .model import Backend, Case, Check, CoreOperator, Failure, Result, Status
from .selection import DTYPES, EXACT_DTYPES, NARROW_DTYPES

_HEADLINES = (
    (EXACT_DTYPES, (Check.FORWARD, Check.STRIDED)),
    (("float32",), (Check.GRADIENT,)),
    (NARROW_DTYPES, (Check.FORWARD,)),
)
_TITLES = {
    Check.GRADIENT: "gradients",
    Check.LAYOUT: "permuted and lazy operands",
    Check.INPLACE: "in-place forms",
    Check.OUT: "out= forms",
    Check.ERRORS: "error inputs",
    Check.MODULE: "modules",
    Check.STRESS: "large sizes, large and special values",
}


@dataclass(frozen=True)
class Row:
    """One line of the table. It counts each OpInfo once per dtype, by the worst of its checks."""

    title: str
    headline: bool
    total: int
    right: int
    native: int | None
    on_device: int | None
    decomposed: int
    staged: int
    left_out: int


@dataclass(frozen=True)
class Verdict:
    result: Result
    known: Known | None
    # Why the result makes the run fail, if it does.
    finding: str | None


def worst(results: Iterable[Result]) -> Status:
    return max((result.status for result in results), key=lambda status: status.severity)


def percent(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{1000 * part // whole / 10:.1f}%" if whole else "-"


def judge(
    result: Result,
    known_failures: Sequence[Known],
    require_native: bool,
    require_device: bool = False,
) -> Verdict:
    status = result.status
    covering = [known for known in known_failures if known.covers(result.case)]
    expecting = [known for known in covering if known.statuses]
    if status is Status.SKIPPED:
        return Verdict(result, None, None)
    for known in expecting:
        if known.expects(result):
            return Verdict(result, known, None)
    if status.is_failure:
        return Verdict(result, None, status.value)
    if stale := [known for known in expecting if not known.sometimes]:
        return Verdict(result, None, f"{status} now, but listed at {stale[0].place}")
    if require_native and not status.is_native:
        return Verdict(result, None, "not native")
    if require_device and not status.is_on_device:
        return Verdict(result, None, "not on the device")
    return Verdict(result, covering[0] if result.loosened_calls and covering else None, None)


@dataclass(frozen=True)
class Report:
    backend: Backend
    verdicts: tuple[Verdict, ...]
    # Empty if the run covered only some operators.
    core: tuple[CoreOperator, ...]
    require_native: bool
    seconds: float
    # How many results come from an earlier report.
    carried_over: int = 0

    @property
    def results(self) -> list[Result]:
        return [verdict.result for verdict in self.verdicts]

    @property
    def findings(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.finding]

    @property
    def passed(self) -> bool:
        return not self.findings and not (self.require_native and self.core_without_kernel)

    @property
    def core_without_kernel(self) -> list[str]:
        return [operator.name for operator in self.core if operator.missing]

    @functools.cached_property
    def core_not_native(self) -> list[str]:
        """The core operators that have no kernel, or fell back on a valid input."""
        fell_back = {_qualified(name) for name in self.fallbacks}
        # A composite's fallbacks are counted under the names of the operators that it calls. So
        # also match a core operator by the name of each OpInfo that fell back.
        fallen_opinfos = {
            _qualified(result.case.operator.removeprefix("nn.functional.")).partition(".")[0]
            for result in self.results
            if result.fallbacks and result.case.check is Check.FORWARD
        }
        return [
            op.name
            for op in self.core
            if op.missing
            or fell_back.intersection(op.forms)
            or op.name.partition(".")[0] in fallen_opinfos
        ]

    @functools.cached_property
    def fallbacks(self) -> Counter[str]:
        """For each ATen operator that ran on the CPU, the number of cases that it did so in."""
        return Counter(name for result in self._on_valid_input for name in result.fallbacks)

    @functools.cached_property
    def staged(self) -> Counter[str]:
        """For each ATen operator that was staged, the number of cases in which it was."""
        return Counter(name for result in self._on_valid_input for name in result.staged)

    @property
    def _on_valid_input(self) -> list[Result]:
        return [result for result in self.results if result.case.check is not Check.ERRORS]

    @functools.cached_property
    def left_out(self) -> Counter[str]:
        """The calls that were not judged, by reason."""
        reasons: Counter[str] = Counter()
        for result in self.results:
            for reason, count in result.left_out.items():
                reasons["the CPU raises" if reason.startswith("the CPU raises") else reason] += (
                    count
                )
        return reasons

    @functools.cached_property
    def rows(self) -> list[Row]:
        remaining = self.results
        groups = [*_HEADLINES, *((DTYPES, (check,)) for check in Check)]
        rows = []
        for position, (dtypes, checks) in enumerate(groups):
            chosen = {
                r.case: r for r in remaining if r.case.dtype in dtypes and r.case.check in checks
            }
            remaining = [result for result in remaining if result.case not in chosen]
            if chosen:
                rows.append(self._row(list(chosen.values()), position < len(_HEADLINES)))
        return rows

    def _row(self, results: Sequence[Result], headline: bool) -> Row:
        cells = defaultdict(list)
        for result in results:
            cells[result.case.operator, result.case.dtype].append(result)
        statuses = Counter(worst(cell) for cell in cells.values())
        left_out = statuses.pop(Status.SKIPPED, 0)
        dtypes = sorted({result.case.dtype for result in results}, key=DTYPES.index)
        checks = [check for check in Check if any(r.case.check is check for r in results)]
        native = sum(count for status, count in statuses.items() if status.is_native)
        return Row(
            title=f"{', '.join(dtypes)}: {' and '.join(_TITLES.get(c, c) for c in checks)}",
            headline=headline,
            total=statuses.total(),
            right=sum(count for status, count in statuses.items() if status.is_right),
            native=native if self.backend.counts_fallbacks else None,
            on_device=native - statuses[Status.STAGED] if self.backend.counts_staging else None,
            decomposed=statuses[Status.DECOMPOSED],
            staged=statuses[Status.STAGED],
            left_out=left_out,
        )

    def script(self, case: Case, failure: Failure) -> str:
        """A program that makes the failing call again, in a process of its own."""
        names = (self.backend.package, case.operator, case.dtype, case.check.value)
        return (
            "from backendgen._tools.conform.worker.replay import replay\n\n"
            f"# {' '.join(failure.arguments.split()) or 'The case ended before its first call.'}\n"
            f"replay({', '.join(map(repr, names))}, "
            f"sample={failure.sample}, device={self.backend.device!r})\n"
        )


def _qualified(name: str) -> str:
    """Spell "aten.add.default", "add" and the like as the dispatcher does."""
    return "aten::" + name.removeprefix("aten::").removeprefix("aten.").removesuffix(".default")
