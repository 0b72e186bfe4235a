"""What a worker of `fuzz` answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from ...conform.worker.device import Device
from ...conform.worker.trial import first_line
from ..model import Judge, Program, Spell, Verdict, Write
from .compiled import judge_compiled
from .literals import literals_of
from .lockstep import judge
from .recipes import program_of


def answer(
    request: Write | Judge | Spell, device: Device, announce: Callable[[str], None]
) -> Iterator[Program | Verdict | dict[str, str]]:
    try:
        match request:
            case Write(seed):
                yield program_of(seed, device.dtypes)
            case Judge(program, skip, compiled):
                yield (judge_compiled if compiled else judge)(program, device, skip, announce)
            case Spell(program):
                yield literals_of(program)
    except Exception as error:
        # The device's exceptions are caught while judging, so this one is a bug in fuzz itself.
        yield Verdict(left_out=Counter([f"fuzz itself raises {first_line(error, 100)}"]))
