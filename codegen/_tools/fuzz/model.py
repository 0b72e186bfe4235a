"""Programs and what becomes of them, as both the command and its worker see it.

Note [Programs are text]
A program is lines of Python, each with one call to be judged, so what is printed is what ran. The
lines can name `torch`, `F`, `nan`, `inf` and `device`. They assign each variable once: v0 is a
tensor on the device, h1 is one on the host, and n2 is a number.
"""

from __future__ import annotations

import enum
import re
from collections import Counter
from dataclasses import dataclass, field

from ..conform.model import Status

Program = tuple[str, ...]

_NAME = re.compile(r"\b[vhn]\d+\b")
_ASSIGNMENT = re.compile(r"(?:^|; )((?:[vhn]\d+,? )+)= ")


def assigned(line: str) -> list[str]:
    match = _ASSIGNMENT.search(line)
    return _NAME.findall(match[1]) if match else []


def operands(line: str) -> list[str]:
    made = assigned(line)
    return [name for name in dict.fromkeys(_NAME.findall(line)) if name not in made]


@dataclass(frozen=True)
class Write:
    """A request for the program of a seed."""

    seed: int


@dataclass(frozen=True)
class Judge:
    """A request for a `Verdict`. The program ends before an operator that a `skip` glob names."""

    program: Program
    skip: tuple[str, ...]
    compiled: bool = False


@dataclass(frozen=True)
class Spell:
    """A request for a literal of each small tensor that a program leaves, by its name."""

    program: Program


class Kind(enum.Enum):
    DIFFERS = "differs from the CPU"
    STRAYS = "changes what it should leave alone"
    RAISES = "raises where the CPU does not"
    ACCEPTS = "accepts what the CPU refuses"
    REFUSES_OTHERWISE = "raises another exception than the CPU"
    CRASHES = "crashes"
    HANGS = "hangs"


@dataclass(frozen=True)
class Fault:
    """What is wrong with the last line of `program`."""

    program: Program
    operator: str
    kind: Kind
    message: str
    shown_by: str = ""
    """An expression whose value differs between the devices after the last line."""
    atol: float | None = None
    """A bound that the difference exceeds, if `assert_close` would let it pass."""
    carried: tuple[tuple[str, ...], ...] = ()
    """For each earlier line, the tensors that were right but not bit-identical to the CPU's."""
    statements: tuple[str, ...] = ()
    """What the device ran for each line, if that is known."""


@dataclass
class Verdict:
    fault: Fault | None = None
    served: Counter[Status] = field(default_factory=Counter)
    """How many calls were right, by how they were served."""
    refused: int = 0
    """How many calls both devices refused."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Why calls could not be judged."""
