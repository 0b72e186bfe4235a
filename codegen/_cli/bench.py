"""The `backendgen bench` command."""

import sys
from typing import Annotated

import typer

from .._errors import BackendgenError
from .options import Package, words

_MEMORY_SCALES = (1, 10)


def bench(
    package: Package,
    op: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Only these rows, such as conv2d or '*.backward'."),
    ] = None,
    memory: Annotated[
        bool,
        typer.Option("--memory", help="Measure peak memory, at the usual size and ten times it."),
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="How long one row may take.")
    ] = 300,
) -> None:
    """Time a backend's operators against the CPU's, at the sizes that models use.

    --op can be repeated, and takes lists with commas.
    """
    # Imported here so that the other commands do not wait for them.
    from rich.console import Console
    from rich.progress import track

    from .._tools.bench.model import Job
    from .._tools.bench.report import print_report
    from .._tools.bench.sweep import Sweep

    if memory and sys.platform != "linux":
        raise BackendgenError("--memory reads /proc, which only Linux has.")
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    sweep = Sweep(package, timeout)
    rows = sweep.select(words(op))
    failed = False
    for scale in _MEMORY_SCALES if memory else (1,):
        # With no thread to redraw it, the bar takes no time from the rows.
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
