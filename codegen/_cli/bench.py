"""The `backendgen bench` command."""

import sys
from typing import Annotated

import typer

from .._errors import BackendgenError
from .options import Package, table_console, words

_MEMORY_SCALES = (1, 10)


def bench(
    package: Package,
    op: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="Only these benchmarks, such as conv2d or '*.backward'. May be repeated.",
        ),
    ] = None,
    memory: Annotated[
        bool,
        typer.Option(
            "--memory",
            help="Measure peak memory instead of time, at 1x and 10x the usual size. Linux only.",
        ),
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="How long one benchmark may take.")
    ] = 300,
) -> None:
    """Time a backend's operators against the CPU's, at the sizes that models use.

    Results are not checked: use conform for that. Exits with 1 if a benchmark fails to run.
    """
    # Imported late, so that the other commands start faster.
    from rich.progress import track

    from .._tools.bench.model import Job
    from .._tools.bench.report import print_report
    from .._tools.bench.sweep import Sweep

    if memory and sys.platform != "linux":
        raise BackendgenError("--memory reads /proc, which only Linux has.")
    console = table_console()
    sweep = Sweep(package, timeout)
    rows = sweep.select(words(op))
    failed = False
    for scale in _MEMORY_SCALES if memory else (1,):
        # Without auto_refresh there is no drawing thread to disturb the timings.
        shown = track(
            rows,
            "Measuring",
            auto_refresh=False,
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        measurements = [sweep.measure(Job(row, scale, memory)) for row in shown]
        print_report(console, measurements)
        failed |= any(each.status.is_failure for each in measurements)
    raise typer.Exit(1 if failed else 0)
