"""The `backendgen conform` command."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from .._runtime.toolchain.compiler import usable_cores
from .._tools.conform.model import Check, ConformError
from .._tools.conform.selection import DTYPES, TABLE_DTYPES, Selection, suggestion
from .options import Package, Timeout, table_console, words

_CHECKS = [check.value for check in Check]


def conform(
    package: Package,
    op: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Only these OpInfos or ModuleInfos, such as 'fft.*'."),
    ] = None,
    dtype: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"Dtypes to test. 'all' is {', '.join(TABLE_DTYPES)}, "
            "or those of the schema's backend.dtypes.",
            show_default="float32",
        ),
    ] = None,
    check: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"Checks to run: {', '.join(_CHECKS)}, or 'all'.",
            show_default="all for float32, fewer for other dtypes",
        ),
    ] = None,
    known: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A YAML list of the cases that are expected to fail.",
            show_default="known_failures.yaml beside the package",
        ),
    ] = None,
    require_native: Annotated[
        bool,
        typer.Option(
            "--require-native",
            help="Fail a case that uses the CPU fallback. A staged case still passes.",
        ),
    ] = False,
    require_device: Annotated[
        bool,
        typer.Option(
            "--require-device",
            help="Fail a case that uses the CPU fallback, or is staged: "
            "computed on a host copy of device memory.",
        ),
    ] = False,
    rerun: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Run only what failed, fell back or was staged in this JSON report.",
        ),
    ] = None,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the report as JSON.")
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the report as JUnit XML.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the report as an HTML page.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="How many worker processes to use.", show_default="one per core"),
    ] = None,
    timeout: Timeout = 120,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose",
            "-v",
            help="Show every case that is not right on the device, with tracebacks.",
        ),
    ] = False,
) -> None:
    """Test a backend against the CPU, on the samples of PyTorch's OpInfos and ModuleInfos.

    Exits with 1 if a case fails that the known-failures file does not list, or a listed one passes.

    --op, --dtype and --check can be repeated, and take comma-separated lists.
    """
    # Imported late, so that the other commands start faster.
    from .._tools.conform.formats import read_results, to_html, to_json, to_junit
    from .._tools.conform.known import default_path, load_known
    from .._tools.conform.sweep import Sweep
    from .._tools.conform.terminal import print_summary

    selection = Selection(
        operators=words(op),
        dtypes=_choices(dtype, "--dtype", DTYPES, everything=TABLE_DTYPES),
        checks=tuple(map(Check, _choices(check, "--check", _CHECKS, everything=_CHECKS))),
    )
    writers = [(json, to_json), (junit, to_junit), (html, to_html)]
    outputs = [(path, render) for path, render in writers if path is not None]
    console = table_console()
    for path, _ in outputs:
        _require_writable(path)
    known = known or default_path(package)
    earlier, counts_staging = read_results(rerun, package) if rerun else (None, True)
    report = Sweep(
        package,
        selection,
        known=load_known(known) if known else (),
        earlier=earlier,
        earlier_counts_staging=counts_staging,
        require_native=require_native or require_device,
        require_device=require_device,
        jobs=jobs or usable_cores(),
        timeout=timeout,
        verbose=verbose,
    ).run(console)
    print_summary(console, report)
    for path, render in outputs:
        _write(path, render(report))
    raise typer.Exit(0 if report.passed else 1)


def _choices(
    values: Sequence[str] | None, option: str, choices: Sequence[str], everything: Sequence[str]
) -> tuple[str, ...]:
    chosen: list[str] = []
    for word in words(values):
        if word != "all" and word not in choices:
            hint = suggestion(word, choices) or f" Choose from {', '.join(choices)}."
            raise typer.BadParameter(f"{word!r} is unknown.{hint}", param_hint=option)
        chosen += everything if word == "all" else [word]
    return tuple(choice for choice in choices if choice in chosen)


def _require_writable(path: Path) -> None:
    """Refuse a bad path now, not after minutes of work."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise ConformError(f"Cannot write {path}: it is a folder. Name a file.")
    if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
        raise ConformError(f"Cannot write {path}. Name a file in a folder that you can write to.")


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise ConformError(f"Cannot write {path}: {error.strerror}.") from None
