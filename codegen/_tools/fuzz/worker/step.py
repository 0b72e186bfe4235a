"""One line as the CPU ran it, and whether a device's values for it are right."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks

from ...._runtime.checking.comparison import Comparison, usual_tolerance
from ...._runtime.checking.freedoms import INEXACT_ON_THE_CPU, defining
from ...._runtime.checking.reference import Change, Values, is_inexact
from ...._runtime.ops.ways import Tolerance
from ...conform.worker.placement import Placement
from ...conform.worker.trial import LeftOut, Trial
from ..model import Program, assigned, operands
from .machine import Machine, is_in_a_graph
from .memory import overlaps_itself, share_storage
from .undefined import BY_METHOD, Guard, gradient_is_open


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
        """The variables that the line assigns or writes to."""

    def fault(self, ours: Sequence[Any], stated: Tolerance) -> str | None:
        """Say how these values of `outputs` are wrong, if they are."""
        stated = stated.widened(self._lost_before_out())
        stated = stated.widened(INEXACT_ON_THE_CPU.get(self.operator, Tolerance()))
        comparison = self._of_the_graph() if self._call.is_backward else self._of_the_call()
        actual, expected = self._comparable(ours), self._comparable(self._outputs_in(self._cpu))
        fault = comparison.fault(actual, [expected], stated)
        if fault and (plain := self._on_plain_operands()):
            fault = comparison.fault(actual, [expected, self._comparable(plain)], stated)
        if fault and self._leaves_open:
            raise Unsettled(self._leaves_open)
        if (
            fault
            and self._call.is_backward
            and gradient_is_open(self.program, self._cpu.tensors.values())
        ):
            raise Unsettled(BY_METHOD)
        if fault and comparison.has_lost_its_digits(expected):
            raise Unsettled("the CPU's own result overflows or loses half of its digits")
        return fault

    def _of_the_call(self) -> Comparison:
        def changed(change: Change, name: str) -> Tensor:
            """Perturb each use of an element separately, or x - x would seem free of rounding."""
            operand = self._before[name]
            operand = operand.contiguous() if overlaps_itself(operand) else operand
            return _copied({name: operand}, change)[name]

        def run(change: Change) -> Values:
            machine = Machine("cpu")
            written = {name: self._before[name] for name in self._before.keys() & self.outputs}
            machine.variables.update(
                _copied(written, change), changed=functools.partial(changed, change)
            )
            line = self.line
            for name in self._before.keys() - written:
                line = re.sub(rf"\b{name}\b", f"changed('{name}')", line)
            machine.run_in_double(line)
            return _named(self._outputs_in(machine))

        call = self._call
        read = {id(each) for each in call.read}
        inputs = [
            each for name, each in self._before.items() if id(self._cpu.variables[name]) in read
        ]
        rule = functools.partial(defining, self.operator, call.args, call.kwargs)
        return Comparison(
            run, inputs or [*self._before.values()], rule, elementwise=call.is_elementwise
        )

    def _on_plain_operands(self) -> list[Any] | None:
        """The CPU's outputs for contiguous operands, as a second reference; None if there are none.

        The CPU mishandles some strides, as in the backward of `batch_norm`.
        """
        dense = functools.partial(Tensor.clone, memory_format=torch.contiguous_format)
        made = [each for name, each in self._cpu.tensors.items() if name in assigned(self.line)]
        try:
            if self._call.is_backward:
                with saved_tensors_hooks(dense, lambda saved: saved):
                    machine = Machine("cpu", self.program[:-1])
                for each in filter(is_in_a_graph, machine.tensors.values()):
                    each.register_hook(lambda grad: grad if grad is None else dense(grad))
            elif any(share_storage(a, b) for a in made for b in self._call.read):
                return None
            else:
                machine = Machine("cpu")
                machine.variables = {name: dense(each) for name, each in self._before.items()}
            machine.run(self.line)
        except RuntimeError:
            return None
        return self._outputs_in(machine)

    def _of_the_graph(self) -> Comparison:
        """Compare a gradient. It depends on the whole program, so all of that reruns in double."""

        def run(change: Change) -> Values:
            machine = Machine("cpu")
            for line in self.program:
                # A view as another dtype would give other values after widening, so keep the
                # original ones.
                if ".view(torch." in line:
                    machine.variables |= {name: self._cpu.tensors[name] for name in assigned(line)}
                elif operands(line):
                    machine.run_in_double(line)
                    continue
                else:
                    machine.run(line)
                for name in assigned(line):
                    made = machine.variables[name]
                    changed = change(made.detach()).clone()
                    machine.variables[name] = changed.requires_grad_(made.requires_grad)
            return _in_precision(self._coarsest, _named(self._outputs_in(machine)), rounds=False)

        inputs = [each.detach() for each in self._cpu.tensors.values() if is_inexact(each.dtype)]
        return Comparison(run, inputs, dict, elementwise=False, chain=True)

    def _lost_before_out(self) -> Tolerance:
        """The tolerance of the operands' dtype, if the result is cast to another for `out`."""
        read = [each for each in self._call.read if is_inexact(each.dtype)]
        dtypes = [each.dtype for each in [t for t in read if t.dim()] or read]
        if not (dtypes and "out" in self._call.kwargs):
            return Tolerance()
        computed = functools.reduce(torch.promote_types, dtypes)
        is_cast = all(each.dtype is not computed for each in self._call.written)
        return Tolerance(rtol=usual_tolerance(computed).rtol if is_cast else 0)

    def _comparable(self, values: Sequence[Any]) -> Values:
        named = _named(values)
        return _in_precision(self._coarsest, named) if self._call.is_backward else named

    @functools.cached_property
    def _coarsest(self) -> torch.dtype:
        """The program's least precise floating dtype, through which a gradient may have passed."""
        dtypes = (each.dtype for each in self._cpu.tensors.values() if is_inexact(each.dtype))
        return max((dtype.to_real() for dtype in dtypes), key=lambda each: torch.finfo(each).eps)

    def _outputs_in(self, machine: Machine) -> list[Any]:
        return [machine.variables[name] for name in self.outputs]


def _copied(tensors: dict[str, Tensor], change: Change | None = None) -> dict[str, Tensor]:
    trial = Trial(0, dict, (), {name: each.detach() for name, each in tensors.items()})
    copies: dict[str, Tensor] = Placement(trial, "cpu", change).kwargs
    return copies


def _named(values: Sequence[Any]) -> Values:
    def plain(value: Any) -> Any:
        return value.detach().resolve_conj().resolve_neg() if isinstance(value, Tensor) else value

    return {f"result {index}": plain(value) for index, value in enumerate(values)}


def _in_precision(precision: torch.dtype, gradients: Values, *, rounds: bool = True) -> Values:
    def converted(gradient: Tensor) -> Tensor:
        # There is no usable complex type of half precision.
        if gradient.is_complex() and precision.itemsize == 2:
            gradient = torch.view_as_real(gradient)
        if rounds:
            gradient = gradient.to(precision.to_complex() if gradient.is_complex() else precision)
        # Whether a formula ends in NaN or in an infinity depends on how it is arranged.
        return gradient.where(gradient.isfinite(), torch.nan)

    return {name: converted(each) for name, each in gradients.items()}
