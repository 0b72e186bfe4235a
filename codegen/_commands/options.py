"""Arguments that several commands take."""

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
