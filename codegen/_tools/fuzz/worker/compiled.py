"""Judging a program under plain torch.compile.

Note [Stretches]
Lines are compiled together, so that they fuse, for as long as each gives the CPU's very bits. The
last line of such a stretch then starts from equal operands, and is judged as any line is. What the
others leave must be equal in every bit.
"""

from __future__ import annotations

import ast
import dataclasses
import itertools
import re
import textwrap
import zlib
from collections import Counter
from collections.abc import Callable, Collection

import torch

from ...conform.worker.device import Device
from ...conform.worker.trial import LeftOut
from ..model import Fault, Program, Verdict, assigned, operands
from .lockstep import Lockstep
from .step import Step

# The quick one first: it shares the tracing and the autograd, and makes no kernels.
_ON_THE_CPU = {'backend="aot_eager"': "PyTorch's tracing", 'backend="inductor"': "Inductor"}


def judge_compiled(
    program: Program, device: Device, skip: tuple[str, ...], announce: Callable[[str], None]
) -> Verdict:
    eager = Lockstep(device, skip, announce)
    if (verdict := eager.judge(program)).fault:
        return verdict
    ends = {len(eager.carried) - 1, *(index for index, names in enumerate(eager.carried) if names)}

    def is_exact(index: int) -> bool:
        prefix = _Stretches(device, skip, announce, ends)
        prefix.judge(program[: index + 1])
        return prefix.carried[index:] == [()]

    while fault := (verdict := _Stretches(device, skip, announce, ends).judge(program)).fault:
        # A line that is exact in eager mode may round otherwise when it is compiled.
        start = max(each for each in (-1, *ends) if each < len(fault.program) - 1) + 1
        lines = (n for n in range(start, len(fault.program) - 1) if not _is_literal(program[n]))
        if (inexact := next(itertools.filterfalse(is_exact, lines), None)) is None:
            return _unless_pytorch_is_at_fault(verdict, fault, program, device, announce, ends)
        ends.add(inexact)
    return verdict


def _unless_pytorch_is_at_fault(
    verdict: Verdict,
    fault: Fault,
    program: Program,
    device: Device,
    announce: Callable[[str], None],
    ends: set[int],
) -> Verdict:
    cpu = Device(dataclasses.replace(device.backend, device="cpu"))
    # Each shows that the worker is alive, and lays no crash at the device's door.
    blanks = itertools.cycle(" " * count for count in range(1, 16))
    # An earlier stretch may be this fault's cause, or have a fault that only the CPU shows.
    last = max((n + 1 for n, each in enumerate(fault.statements[:-1]) if each), default=0)
    for (options, name), first in itertools.product(_ON_THE_CPU.items(), sorted({0, last})):
        twin = _Stretches(cpu, (), lambda _: announce(next(blanks)), ends, options, first)
        found = twin.judge(program).fault
        if found and (found.program, found.kind) == (fault.program, fault.kind):
            reason = f"{name} does the same on the CPU, which ends the program"
            return dataclasses.replace(
                verdict, fault=None, left_out=verdict.left_out + Counter([reason])
            )
    return verdict


class _Stretches(Lockstep):
    """A stretch ends at each of the lines `ends`, and before a backward pass or a refusal.

    The lines before `first` run eagerly.
    """

    def __init__(
        self,
        device: Device,
        skip: tuple[str, ...],
        announce: Callable[[str], None],
        ends: Collection[int],
        options: str = 'disable=device == "cpu"',
        first: int = 0,
    ) -> None:
        super().__init__(device, skip, announce)
        self._ends, self._options, self._first = ends, options, first
        self._waiting: list[str] = []
        torch.compiler.reset()

    def statement(self, step: Step, later: Program) -> str | None:
        is_eager = len(step.program) <= self._first or _is_backward(step.line)
        if not self._waiting and (is_eager or _is_literal(step.line)):
            return step.line
        # With dynamic shapes it fails for CUDA too, and the CPU alone cannot show that.
        if re.search(r"\(h\d+, .*out=v", step.line):
            raise LeftOut("PyTorch cannot trace out= where the first operand is on the host")
        self._waiting.append(step.line)
        is_last = len(step.program) - 1 in self._ends or not later or _is_backward(later[0])
        # Autograd sees no path from one result of a compiled function to another.
        is_differentiated = any(
            name in operands(line) for line in filter(_is_backward, later) for name in step.outputs
        )
        if not (is_last or is_differentiated or step.refusal):
            return None
        lines, self._waiting = self._waiting, []
        # A call whose result is not used would be left out, and with it its mistake.
        if step.refusal and isinstance(ast.parse(step.line).body[0], ast.Expr):
            lines[-1] = f"return {step.line}"
        computed = [*itertools.filterfalse(_is_literal, lines)]
        needed = [*step.outputs, *(name for line in later for name in operands(line))]
        return "\n".join(
            [*filter(_is_literal, lines), _as_a_function(computed, needed, self._options)]
        )

    def is_same_refusal(self, ours: Exception, theirs: Exception) -> bool:
        """Tracing wraps what it meets in an exception of its own."""
        return True


def _is_literal(line: str) -> bool:
    return not operands(line) and "device=" not in line


def _is_backward(line: str) -> bool:
    return ".backward(" in line or "autograd.grad(" in line


def _as_a_function(lines: list[str], needed: list[str], options: str) -> str:
    """A value that only these lines use is not returned, so that it need never be stored."""
    made = [name for line in lines for name in assigned(line)]
    used = [name for line in lines for name in operands(line)]
    taken = ", ".join(dict.fromkeys(name for name in used if name not in made))
    kept = [] if lines[-1].startswith("return ") else made
    given = "".join(f"{name}, " for name in kept if name in needed or name not in used).rstrip()
    body = "\n".join([*lines, *[f"return {given}"] * bool(given)])
    is_dynamic = zlib.crc32(lines[0].encode()) % 3 == 0
    return (
        f"@torch.compile(dynamic={is_dynamic}, {options})\n"
        f"def stretch({taken}):\n{textwrap.indent(body, '    ')}\n"
        f"{given and f'{given} = '}stretch({taken})\n"
        "del stretch"
    )
