"""One line as the CPU ran it, and whether a device's values for it are right."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.comparison import Comparison
from ...._runtime.checking.freedoms import defining
from ...._runtime.checking.reference import Change, Values, is_inexact
from ...._runtime.ops.ways import Tolerance
from ...conform.worker.placement import Placement
from ...conform.worker.trial import LeftOut, Trial
from ..model import Program, assigned, operands
from .machine import Machine
from .undefined import Guard


class Unsettled(Exception):
    """The values differ, but the CPU's are not the only right ones, or are too poor to tell."""


class Step:
    """Runs the last line of `program` on a CPU that has run the others."""

    def __init__(self, program: Program, cpu: Machine) -> None:
        self.program, self.line, self._cpu = program, program[-1], cpu
        self.refusal: Exception | None = None
        self._before = _copied({name: cpu.variables[name] for name in operands(self.line)})
        guard = Guard()
        try:
            with guard:
                cpu.run(self.line)
        except LeftOut:
            raise
        except Exception as error:
            if not guard.calls:
                raise LeftOut("Python refuses the line") from None
            self.refusal = error
        self._call, self._leaves_open = guard.call, guard.leaves_open
        self.operator = self._call.operator
        written = {id(each) for each in self._call.written}
        self.outputs = assigned(self.line) or [
            name for name in operands(self.line) if id(cpu.variables[name]) in written
        ]
        """The variables that it makes or writes to."""

    def fault(self, ours: Sequence[Any], stated: Tolerance) -> str | None:
        """Say how these values of `outputs` are wrong, if they are."""
        comparison, dtype = self._of_the_graph() if self._call.is_backward else self._of_the_call()
        actual, expected = _named(ours, dtype), _named(self._outputs_in(self._cpu), dtype)
        fault = comparison.fault(actual, [expected], stated)
        if fault and self._leaves_open:
            raise Unsettled(self._leaves_open)
        if fault and self._call.is_backward and self._has_complex_infinity():
            raise Unsettled("a gradient passes through complex NaN or infinity")
        if fault and comparison.has_lost_its_digits(expected):
            raise Unsettled("the CPU's own result overflows or loses half of its digits")
        return fault

    def _of_the_call(self) -> tuple[Comparison, None]:
        def run(change: Change) -> Values:
            machine = Machine("cpu")
            machine.variables = _copied(self._before, change)
            machine.run_in_double(self.line)
            return _named(self._outputs_in(machine))

        call = self._call
        read = {id(each) for each in call.read}
        inputs = [
            each for name, each in self._before.items() if id(self._cpu.variables[name]) in read
        ]
        rule = functools.partial(defining, self.operator, call.args, call.kwargs)
        elementwise = call.is_elementwise
        return Comparison(
            run, inputs or list(self._before.values()), rule, elementwise=elementwise
        ), None

    def _of_the_graph(self) -> tuple[Comparison, torch.dtype | None]:
        """A gradient depends on the whole program, and is as exact as its coarsest dtype."""

        def run(change: Change) -> Values:
            machine = Machine("cpu")
            for line in self.program:
                if operands(line):
                    machine.run_in_double(line)
                    continue
                machine.run(line)
                for name in assigned(line):
                    made = machine.variables[name]
                    machine.variables[name] = change(made.detach()).requires_grad_(
                        made.requires_grad
                    )
            return _named(self._outputs_in(machine))

        inputs = [each.detach() for each in self._cpu.tensors.values() if is_inexact(each.dtype)]
        dtypes = (each.dtype.to_real() for each in inputs)
        coarsest = max(dtypes, key=lambda dtype: torch.finfo(dtype).eps)
        return Comparison(run, inputs, dict, elementwise=False, chain=True), coarsest

    def _has_complex_infinity(self) -> bool:
        """Whether it spreads to the other part, and so to a real gradient, is up to the method."""
        tensors = self._cpu.tensors.values()
        return any(each.is_complex() and not each.isfinite().all() for each in tensors)

    def _outputs_in(self, machine: Machine) -> list[Any]:
        return [machine.variables[name] for name in self.outputs]


def _copied(tensors: dict[str, Tensor], change: Change | None = None) -> dict[str, Tensor]:
    trial = Trial(0, dict, (), {name: each.detach() for name, each in tensors.items()})
    copies: dict[str, Tensor] = Placement(trial, "cpu", change).kwargs
    return copies


def _named(values: Sequence[Any], precision: torch.dtype | None = None) -> Values:
    def plain(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        value = value.detach().resolve_conj().resolve_neg()
        if precision is None:
            return value
        return (torch.view_as_real(value) if value.is_complex() else value).to(precision)

    return {f"result {index}": plain(value) for index, value in enumerate(values)}
