"""Finding the line of the user's program that led to a kernel."""

import functools
import linecache
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import torch

from .. import compat

_NOT_THE_PROGRAM = (Path(torch.__file__).parent, Path(__file__).parents[1])


class Origin(NamedTuple):
    lead: str
    file: str | None = None
    line: int = 0

    def __str__(self) -> str:
        if self.file is None:
            return f"{self.lead} a line that was not recorded"
        text = linecache.getline(self.file, self.line).strip()
        return f"{self.lead} {self.file}:{self.line}\n    {text}".rstrip()


def here() -> Origin:
    node = compat.current_autograd_node()
    if node is None:
        return _innermost("called from", _lines(sys._getframe()))
    # Anomaly mode leaves the stack of the forward call on each node.
    if torch.is_anomaly_enabled() and (forward := node.metadata.get("traceback_")):
        frames = re.findall(r'^  File "(.*)", line (\d+), in ', "".join(forward), re.MULTILINE)
        lines = [(file, int(line)) for file, line in reversed(frames)]
        return _innermost(f"in {node.name()}, the backward of", lines)
    lead = f"in {node.name()}, called from"
    # A user's hook or autograd.Function has a frame in this thread. For a built-in node, use the
    # stack of the thread that is waiting in backward(), if there is exactly one.
    own = _innermost(lead, _lines(sys._getframe()))
    waiting = [frame for frame in sys._current_frames().values() if _runs_backward(frame)]
    return own if own.file or len(waiting) != 1 else _innermost(lead, _lines(waiting[0]))


def _lines(frame: FrameType) -> Iterable[tuple[str, int]]:
    for each, line in traceback.walk_stack(frame):
        # Filter by module name: code that torch.compile generates lies outside PyTorch's folder,
        # and has a name under `torch.` or none at all.
        if not each.f_globals.get("__name__", "torch.").startswith("torch."):
            yield each.f_code.co_filename, line


def _runs_backward(frame: FrameType) -> bool:
    return frame.f_code.co_filename == torch.autograd.graph.__file__


def _innermost(lead: str, lines: Iterable[tuple[str, int]]) -> Origin:
    for file, line in lines:
        if _is_the_program(file):
            return Origin(lead, file, line)
    return Origin(lead)


@functools.cache
def _is_the_program(name: str) -> bool:
    file = Path(name)
    is_python = file.is_relative_to(sysconfig.get_path("stdlib")) and not any(
        part.endswith("-packages") for part in file.parts
    )
    return not is_python and not any(map(file.is_relative_to, _NOT_THE_PROGRAM))
