"""The `backendgen wheel` command."""

import platform
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .._errors import BackendgenError
from .._installation import torch_version
from .._tools.wheel.build import build_wheel

_OUTPUT = typer.Option("--output", "-o", metavar="DIR", help="The folder for the wheel.")
_CPU = typer.Option(
    help="The instruction set to build generated C kernels for. Repeat it to include several.",
    show_default="avx2 on x86-64, else baseline",
)

_NO_SOURCES = typer.Option(
    "--no-sources", help="Leave out the C and C++ sources, and ship Python as bytecode."
)


class Level(StrEnum):
    BASELINE = "baseline"
    AVX2 = "avx2"
    AVX512 = "avx512"


def wheel(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="A generated project.")],
    output: Annotated[Path, _OUTPUT] = Path("dist"),
    cpu: Annotated[list[Level] | None, _CPU] = None,
    no_sources: Annotated[bool, _NO_SOURCES] = False,
) -> None:
    """Build a binary wheel for the installed PyTorch, whose users need no compiler."""
    is_x86 = platform.machine() == "x86_64"
    levels = sorted(set(cpu or [Level.AVX2 if is_x86 else Level.BASELINE]))
    if not is_x86 and levels != [Level.BASELINE]:
        raise BackendgenError(f"--cpu {levels[0]} is for x86-64. Leave it out on this machine.")
    typer.echo(build_wheel(project, output, levels, no_sources))
    typer.echo(
        f"From an index, name PyTorch too: pip install NAME torch=={torch_version()}. "
        "Otherwise pip takes the wheel for the newest release there, and replaces PyTorch.",
        err=True,
    )
