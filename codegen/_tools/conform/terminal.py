"""What the command prints."""

from __future__ import annotations

from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .model import Status
from .report import Report, Verdict, percent

_LONGEST_LIST = 12


def print_verdict(console: Console, verdict: Verdict, *, verbose: bool) -> None:
    """Print a finding. With `verbose`, print any case that is not on the device, and in full."""
    result = verdict.result
    if not verdict.finding and (result.status.is_on_device or not verbose):
        return
    line = Text.assemble(
        (f"{result.status:<8} ", "bold red" if verdict.finding else "yellow"),
        (str(result.case), "bold"),
    )
    if result.status in (Status.WRONG, Status.ERROR):
        line.append(f" ({result.failed_calls} of {result.calls} calls)")
    if verdict.finding and not result.status.is_failure:
        line.append(f": {verdict.finding}")
    details = [f"known: {verdict.known.reason}"] if verdict.known else []
    for failure in result.failures:
        if failure.sample is not None:
            details.append(f"sample {failure.sample}: {failure.arguments}")
        details.append(f"  {failure.message}")
        if verbose:
            details += [f"    {text}" for text in failure.traceback.splitlines()]
    if result.fallbacks:
        details.append(f"ran on the CPU: {', '.join(result.fallbacks)}")
    if result.staged:
        details.append(f"staged through the host: {', '.join(result.staged)}")
    if verbose:
        details += [f"{count} left out: {reason}" for reason, count in result.left_out.items()]
    line.append("".join(f"\n    {detail}" for detail in details))
    console.print(line, soft_wrap=True)


def print_summary(console: Console, report: Report) -> None:
    backend = report.backend
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column(Text(f"{backend.package} on PyTorch {backend.torch_version}"))
    for heading in ("OpInfos", "right", "native", "on device", "left out"):
        table.add_column(heading, justify="right", no_wrap=True)
    for row, following in zip(report.rows, [*report.rows[1:], None], strict=False):
        table.add_row(
            row.title,
            str(row.total),
            *(_share(part, row.total) for part in (row.right, row.native, row.on_device)),
            str(row.left_out),
            style="bold" if row.headline else None,
            end_section=following is not None and row.headline != following.headline,
        )
    console.print()
    console.print(table)
    console.print()
    for note in _notes(report):
        console.print(Text(note), soft_wrap=True)
    count = len(report.findings)
    ending = "No findings." if report.passed else f"{count} finding{'s' * (count != 1)}."
    if not report.passed and not count:
        ending = "Core operators have no kernel."
    console.print(Text(ending, "green" if report.passed else "bold red"))


def _share(part: int | None, whole: int) -> str:
    return "unknown" if part is None else f"{part} {percent(part, whole):>6}"


def _notes(report: Report) -> list[str]:
    statuses = Counter(result.status for result in report.results)
    tally = ", ".join(f"{statuses[status]} {status}" for status in Status if statuses[status])
    notes = [f"{statuses.total()} cases in {report.seconds:.0f} s: {tally}."]
    if report.carried_over:
        notes.append(f"From the earlier report: {report.carried_over}.")
    if precise := sum(1 for r in report.results if r.precise_calls and r.status.is_right):
        notes.append(f"Right only by the CPU's result in double precision: {precise}.")
    if known := sum(1 for verdict in report.verdicts if verdict.known):
        loosened = sum(1 for r in report.results if r.loosened_calls and r.status.is_right)
        notes.append(
            f"In the known-failures file: {known}"
            + (f", {loosened} of them right only within its tolerance." if loosened else ".")
        )
    if report.left_out:
        notes.append(f"Calls left out: {_most_common(report.left_out)}.")
    if not report.backend.counts_fallbacks:
        notes.append(
            f"torch.{report.backend.device} has no fallback_counts(), so a right result may have "
            "been computed on the CPU."
        )
    elif report.fallbacks:
        notes.append(f"Ran on the CPU, with the number of cases: {_most_common(report.fallbacks)}.")
    if report.staged:
        staged = _most_common(report.staged)
        notes.append(f"Staged through the host, with the number of cases: {staged}.")
    if report.core:
        lacking = report.core_not_native
        state = "are native" if report.backend.counts_fallbacks else "have a kernel or a composite"
        note = f"{len(report.core) - len(lacking)} of {len(report.core)} core operators {state}"
        notes.append(f"{note}; not {_shortened(lacking)}." if lacking else f"{note}.")
    return notes


def _most_common(counts: Counter[str]) -> str:
    return _shortened([f"{name} ({count})" for name, count in counts.most_common()])


def _shortened(items: list[str]) -> str:
    more = len(items) - _LONGEST_LIST
    return ", ".join(items[:_LONGEST_LIST]) + (f" and {more} more" if more > 0 else "")
