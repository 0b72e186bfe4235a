"""The command line."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from .._errors import BackendgenError
from .._installation import VERSION
from . import bench, check, conform, explain, fuzz, generate, importer, init, scan, templates, wheel

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(init.init)
app.command()(generate.generate)
app.command()(check.check)
app.command()(explain.explain)
app.add_typer(templates.app, name="templates")
app.command("import")(importer.import_stubs)
app.command()(conform.conform)
app.command()(fuzz.fuzz)
app.command()(bench.bench)
app.command()(scan.scan)
app.command()(wheel.wheel)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"backendgen {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Generate a PyTorch device backend from a YAML schema. To start: backendgen init NAME"""


def main() -> None:
    # A run allocates many small objects and frees few, so garbage collection only costs time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        app()
    except BackendgenError as error:
        typer.echo(str(error), err=True)
        sys.exit(1)
    except OSError as error:
        typer.echo(f"{error.filename}: {error.strerror}" if error.filename else error, err=True)
        sys.exit(1)
