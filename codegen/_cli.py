"""The command line."""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ._conform.command import conform
from ._errors import BackendgenError
from ._pipeline import resolve
from ._render.project import render_project
from ._write.files import write_atomically

app = typer.Typer(
    help="Generate a working PyTorch device backend from an operator schema.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.command()
def generate(schema: Path, output: Annotated[Path, typer.Option("--output", "-o")]) -> None:
    """Write or update a backend project."""
    resolved = resolve(schema)
    files = render_project(resolved.context, resolved.kernels.libraries)
    manifest = output / "backendgen-manifest.json"
    for name in json.loads(manifest.read_text())["files"] if manifest.exists() else ():
        if name not in files:
            (output / name).unlink(missing_ok=True)
    for name, data in files.items():
        if not (output / name).exists() or (output / name).read_bytes() != data:
            write_atomically(output / name, data)
    import hashlib

    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())}
    manifest.write_text(json.dumps({"manifest_version": 1, "files": hashes}, indent=2) + "\n")


@app.command()
def check(schema: Path) -> None:
    """Validate a schema."""
    resolve(schema)


app.command()(conform)


def main() -> None:
    gc.freeze()
    try:
        app()
    except BackendgenError as error:
        typer.echo(str(error), err=True)
        sys.exit(1)
