"""`wheel`."""

from pathlib import Path
from typing import Annotated

import typer

from .._installation import torch_version
from .._tools.wheel.build import build_wheel

_OUTPUT = typer.Option("--output", "-o", metavar="DIR", help="The folder for the wheel.")


def wheel(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="A generated project.")],
    output: Annotated[Path, _OUTPUT] = Path("dist"),
) -> None:
    """Build a binary wheel for the installed PyTorch, whose users need no compiler."""
    typer.echo(build_wheel(project, output))
    typer.echo(
        f"From an index, name PyTorch too: pip install NAME torch=={torch_version()}. "
        "Otherwise pip takes the wheel for the newest release there, and replaces PyTorch.",
        err=True,
    )
