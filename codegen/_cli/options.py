"""What several commands share."""

from pathlib import Path
from typing import Annotated

import typer

SchemaPath = Annotated[Path, typer.Argument(metavar="SCHEMA", help="The schema, a YAML file.")]
Overlays = Annotated[
    list[Path] | None,
    typer.Option(
        "--templates",
        metavar="DIR",
        help="A folder of templates, laid over the schema's own. May be repeated.",
    ),
]
OUTPUT = typer.Option("--output", "-o", metavar="DIR", help="The folder of the project.")


def warn(notices: list[str]) -> None:
    for notice in notices:
        typer.echo(f"warning: {notice}", err=True)
