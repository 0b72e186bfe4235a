"""Judging a program under plain torch.compile.

Note [Stretches]
A stretch is a run of lines that are compiled as one function, so that they can fuse. It extends for
as long as each line is bit-identical to the CPU. So its last line starts from the CPU's operands,
and is judged with the usual tolerance. The results of its other lines must be identical.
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
from .machine import runs_backward
from .step import Step

# The backends with which a fault is retried on the CPU. aot_eager comes first because it is quick:
# it has the same tracing and autograd as Inductor, and compiles no kernels.
_ON_THE_CPU = {'backend="aot_eager"': "PyTorch's tracing", 'backend="inductor"': "Inductor"}


def judge_compiled(
    program: Program, device: Device, skip: tuple[str, ...], announce: Callable[[str], None]
) -> Verdict:
    # Looking up each call's stated accuracy is cheap compared with compiling, so always do it.
    eager = Lockstep(device, skip, announce, heeds_accuracy=True)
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
    # The announced activity must keep changing, or the worker counts as hung. It stays blank, so
    # that a crash here is blamed on the CPU and not on the device.
    blanks = itertools.cycle(" " * count for count in range(1, 16))
    # Try twice: with every stretch compiled, since an earlier one may cause the fault, and with
    # only the last, since an earlier one may fail on the CPU for another reason.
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
        super().__init__(device, skip, announce, heeds_accuracy=True)
        self._ends, self._options, self._first = ends, options, first
        self._waiting: list[str] = []
        torch.compiler.reset()

    def statement(self, step: Step, later: Program) -> str | None:
        is_eager = len(step.program) <= self._first or runs_backward(step.line)
        if not self._waiting and (is_eager or _is_literal(step.line)):
            return step.line
        # With dynamic shapes, tracing this fails for CUDA too. A run on the CPU cannot reveal that,
        # since there both operands are on one device.
        if re.search(r"\(h\d+, .*out=v", step.line):
            raise LeftOut("PyTorch cannot trace out= where the first operand is on the host")
        self._waiting.append(step.line)
        is_last = len(step.program) - 1 in self._ends or not later or runs_backward(later[0])
        # Autograd sees no path from one result of a compiled function to another.
        is_differentiated = any(
            name in operands(line) for line in filter(runs_backward, later) for name in step.outputs
        )
        if not (is_last or is_differentiated or step.refusal):
            return None
        lines, self._waiting = self._waiting, []
        # The compiler would remove a call whose result is unused, and with it the expected error.
        if step.refusal and isinstance(ast.parse(step.line).body[0], ast.Expr):
            lines[-1] = f"return {step.line}"
        computed = [*itertools.filterfalse(_is_literal, lines)]
        needed = [*step.outputs, *(name for line in later for name in operands(line))]
        return "\n".join(
            [*filter(_is_literal, lines), _as_a_function(computed, needed, self._options)]
        )

    def is_same_refusal(self, ours: Exception, theirs: Exception) -> bool:
        """Any exception counts, since tracing wraps the original in an exception of its own."""
        return True


def _is_literal(line: str) -> bool:
    return not operands(line) and "device=" not in line


def _as_a_function(lines: list[str], needed: list[str], options: str) -> str:
    """Source that compiles `lines` and runs them. Intermediates are not returned, so they fuse."""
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
