"""What a worker of `fuzz` answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...conform.worker.device import Device
from ..model import Judge, Program, Spell, Verdict, Write
from .literals import literals_of
from .lockstep import Lockstep
from .recipes import program_of


def answer(
    request: Write | Judge | Spell, device: Device, announce: Callable[[str], None]
) -> Iterator[Program | Verdict | dict[str, str]]:
    match request:
        case Write(seed):
            yield program_of(seed)
        case Judge(program, skip):
            yield Lockstep(device, skip, announce).judge(program)
        case Spell(program):
            yield literals_of(program)
