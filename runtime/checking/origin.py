"""Finding the line of the user's program that led to a kernel."""

import linecache
import re
import sysconfig
import traceback
from pathlib import Path

import torch

from .. import compat

_NOT_THE_PROGRAM = (Path(torch.__file__).parent, Path(__file__).parents[1])


def origin() -> str:
    node = compat.current_autograd_node()
    if node is None:
        return _line(
            "called from", [(f.filename, f.lineno or 0) for f in traceback.extract_stack()]
        )
    # Anomaly mode leaves the stack of the forward call on each node.
    forward = "".join(node.metadata.get("traceback_", ()))
    frames = re.findall(r'^  File "(.*)", line (\d+), in ', forward, re.MULTILINE)
    return _line(f"in {node.name()}, the backward of", [(file, int(n)) for file, n in frames])


def _line(lead: str, frames: list[tuple[str, int]]) -> str:
    for file, number in reversed(frames):
        if _is_the_program(Path(file)):
            return f"{lead} {file}:{number}\n    {linecache.getline(file, number).strip()}".rstrip()
    return f"{lead} a line that was not recorded"


def _is_the_program(file: Path) -> bool:
    is_python = file.is_relative_to(sysconfig.get_path("stdlib")) and not any(
        part.endswith("-packages") for part in file.parts
    )
    return not is_python and not any(map(file.is_relative_to, _NOT_THE_PROGRAM))
