"""What several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._aten.names import why_refused
from .._errors import BackendgenError, quoted

if TYPE_CHECKING:
    from rich.console import Console

SchemaPath = Annotated[Path, typer.Argument(metavar="SCHEMA", help="The schema, a YAML file.")]
Overlays = Annotated[
    list[Path] | None,
    typer.Option(
        "--templates",
        metavar="DIR",
        help="A folder of templates that override the built-in ones and those that "
        "the schema names. May be repeated.",
    ),
]
OUTPUT = typer.Option("--output", "-o", metavar="DIR", help="The folder of the project.")
Timeout = Annotated[
    float, typer.Option(min=0.1, metavar="SECONDS", help="How long one call may take.")
]


def _import_name(package: str) -> str:
    if not all(part.isidentifier() for part in package.split(".")):
        raise typer.BadParameter(
            f"{package!r} is not an import name such as torch_acme. For a backend that is not "
            "installed, put its folder on PYTHONPATH.",
            param_hint="PACKAGE",
        )
    return package


Package = Annotated[
    str,
    typer.Argument(callback=_import_name, help="The backend's import name, such as torch_acme."),
]


def words(values: Sequence[str] | None) -> tuple[str, ...]:
    """The items of an option that can be repeated and takes lists with commas."""
    return tuple(word.strip() for value in values or () for word in value.split(","))


def check_backend_name(name: str) -> None:
    if reason := why_refused(name):
        raise BackendgenError(f"{quoted(name)} cannot name a backend: {reason}. Choose another.")


def table_console() -> "Console":
    """A console that is wide enough for a report's table, also when the output is piped."""
    # Rich is slow to import, and most commands do not need it.
    from rich.console import Console

    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    return console


def warn(notices: list[str]) -> None:
    for notice in notices:
        typer.echo(f"warning: {notice}", err=True)
