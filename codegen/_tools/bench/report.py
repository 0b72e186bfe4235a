"""What the command prints."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..conform.model import Status
from .model import Measurement


def print_report(console: Console, measurements: Sequence[Measurement]) -> None:
    """Print measurements of one kind and one scale: failures, and then the costliest first."""
    job = measurements[0].job
    ordered = sorted(measurements, key=lambda each: (not each.status.is_failure, -each.ratio))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    if job.memory:
        title = f"peak memory at {job.scale}x the usual size"
        headings = ["device, MB", "CPU, MB", "data, MB", "device / data"]
    else:
        title, headings = "time", ["device, ms", "CPU, ms", "device / CPU"]
    table.add_column(title, no_wrap=True)
    for heading in headings:
        table.add_column(heading, justify="right")
    table.add_column("status", no_wrap=True)
    for each in ordered:
        figures = [""] * len(headings) if each.status.is_failure else _figures(each)
        table.add_row(each.job.row, *figures, _word(each.status))
    console.print(table)
    console.print()
    for line in [*_remarks(ordered), *_summary(ordered), ""]:
        console.print(Text(line), soft_wrap=True)


def _word(status: Status) -> str:
    # Status.RIGHT means that the backend does not tell where a call ran. bench checks no results,
    # so the word "right" would mislead.
    return "unknown" if status is Status.RIGHT else status


def _figures(each: Measurement) -> list[str]:
    if each.job.memory:
        sizes = [f"{size / 1e6:.1f}" for size in (each.device, each.cpu, each.data)]
    else:
        sizes = [f"{seconds * 1e3:.3f}" for seconds in (each.device, each.cpu)]
    return [*sizes, f"{each.ratio:.2f}x"]


def _remarks(ordered: Sequence[Measurement]) -> Iterator[str]:
    openings = {Status.FALLBACK: "ran on the CPU: ", Status.STAGED: "staged through the host: "}
    for each in ordered:
        if each.remark:
            yield f"{each.job.row}: {openings.get(each.status, '')}{each.remark}"


def _summary(ordered: Sequence[Measurement]) -> Iterator[str]:
    statuses = Counter(each.status for each in ordered)
    ran = [each for each in ordered if not each.status.is_failure]
    on_device = [each for each in ran if each.status.is_on_device]
    tally = ", ".join(f"{statuses[each]} {_word(each)}" for each in Status if statuses[each])
    yield f"{len(on_device)} of {len(ordered)} rows ran on the device: {tally}."
    if on_device:
        yield f"On the device: {_mean_and_worst(on_device)}."
    if len(ran) > len(on_device):
        yield f"All that ran: {_mean_and_worst(ran)}."


def _mean_and_worst(ordered: Sequence[Measurement]) -> str:
    worst = f"worst {ordered[0].ratio:.2f}x ({ordered[0].job.row})"
    if ordered[0].job.memory:
        # A peak can be zero, which would decide a geometric mean.
        return worst
    return (
        f"geometric mean {statistics.geometric_mean(each.ratio for each in ordered):.2f}x, {worst}"
    )
