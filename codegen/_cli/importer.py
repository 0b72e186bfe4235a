"""The `backendgen import` command."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from .._errors import BackendgenError
from .._files import write_atomically
from .._plan.known_names import name_warnings
from .._tools.importer import read_stubs, schema_text, usable_name
from .options import check_backend_name, warn


def import_stubs(
    file: Annotated[Path, typer.Argument(help="A YAML file for torchgen's gen_backend_stubs.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="SCHEMA",
            help="The schema to write.",
            show_default="NAME.yaml",
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(help="The device's name.", show_default="the file's backend, in lower case"),
    ] = None,
) -> None:
    """Convert the YAML input of torchgen's gen_backend_stubs into a schema."""
    backend, conversion = read_stubs(file)
    if name is None:
        name = usable_name(backend, conversion)
    else:
        check_backend_name(name)
    output = output or Path(f"{name}.yaml")
    if os.path.lexists(output):
        raise BackendgenError(f"{output} already exists. Choose another file with -o.")
    write_atomically(output, schema_text(name, conversion).encode())

    listed = sum(map(len, conversion.groups.values()))
    own = f", and {len(conversion.signatures)} custom operators" * bool(conversion.signatures)
    typer.echo(f"Wrote {output}: {len(conversion.groups)} entries for {listed} overloads{own}.")
    for reason, items in conversion.left_out.items():
        typer.echo(f"\nNot carried over, because {reason}:")
        typer.echo("\n".join(f"  {item}" for item in items))
    typer.echo(
        f"\nFor the kernel stubs, run: backendgen generate {shlex.quote(str(output))} -o {name}"
    )
    warn(list(name_warnings(name)))
