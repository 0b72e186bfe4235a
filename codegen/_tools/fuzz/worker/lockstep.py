"""Run a program on the CPU and on the device, and compare after each line.

Note [Carrying the CPU's values]
Once a line is judged right, the device's memory gets the CPU's bytes. So each line starts from
equal operands: rounding does not pile up, flip a comparison or decide a tie, and whatever the line
does not write must be equal in every bit.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

import torch
from torch import Tensor

from ...._runtime.checking.comparison import difference_in_kind
from ...._runtime.checking.reference import in_double, is_inexact, sizes
from ...._runtime.ops.ways import Tolerance
from ...conform.worker.device import Device, is_refusal_of_a_dtype
from ...conform.worker.trial import LeftOut, first_line
from ..model import Fault, Kind, Program, Verdict
from .machine import Machine
from .memory import bytes_of, extent, footprint, layout, share_storage
from .step import Step, Unsettled
from .undefined import saves_by_choice


class _Found(Exception):
    def __init__(
        self, kind: Kind, message: str, shown_by: str = "", atol: float | None = None
    ) -> None:
        self.details = kind, message, shown_by, atol


def judge(
    program: Program, device: Device, skip: tuple[str, ...], announce: Callable[[str], None]
) -> Verdict:
    verdict = Lockstep(device, skip, announce).judge(program)
    if verdict.fault and verdict.fault.kind is Kind.DIFFERS:
        # Looking up each call's stated accuracy more than doubles the time, so only a program that
        # differs is run again with it.
        lockstep = Lockstep(device, skip, announce, heeds_accuracy=True)
        again = lockstep.judge(program)
        # If no call states an accuracy, keep the first verdict, since the fault may be flaky.
        if lockstep.has_stated_accuracy:
            return again
    return verdict


class Lockstep:
    def __init__(
        self,
        device: Device,
        skip: tuple[str, ...],
        announce: Callable[[str], None],
        heeds_accuracy: bool = False,
    ) -> None:
        self._device, self._skip, self._announce = device, skip, announce
        self._noting_accuracy = device.noting_accuracy if heeds_accuracy else contextlib.nullcontext
        self._theirs, self._ours = Machine("cpu"), Machine(device.name)
        self._verdict = Verdict()
        self._unjudged = 1
        """How many lines the next statement stands for."""
        self.has_stated_accuracy = False
        self.carried: list[tuple[str, ...]] = []
        """For each line that was right, the tensors that were not bit-identical to the CPU's."""

    def statement(self, step: Step, later: Program) -> str | None:
        """The code that the device runs for a line. None defers the line to a later statement."""
        return step.line

    def is_same_refusal(self, ours: Exception, theirs: Exception) -> bool:
        return type(ours) is type(theirs)

    def judge(self, program: Program) -> Verdict:
        statements: list[str] = []
        for length in range(1, len(program) + 1):
            try:
                self._announce("")
                step = Step(program[:length], self._theirs)
                if any(fnmatchcase(step.operator, pattern) for pattern in self._skip):
                    raise LeftOut("--skip names the operator")
                self._announce(f"{length - 1} {step.operator}")
                statements.append(statement := self.statement(step, program[length:]) or "")
                if step.refusal:
                    self._require_refusal(step, statement, step.refusal)
                    self._verdict.refused += 1
                    break
                self.carried.append(self._follow(step, statement) if statement else ())
                self._unjudged = 1 if statement else self._unjudged + 1
            except LeftOut as reason:
                self._verdict.left_out[f"{reason}, which ends the program"] += 1
                break
            except _Found as found:
                self._verdict.fault = Fault(
                    step.program, step.operator, *found.details, (*self.carried,), (*statements,)
                )
                break
        return self._verdict

    def _require_refusal(self, step: Step, statement: str, refusal: Exception) -> None:
        _excuse(step, refusal)
        theirs = f"The CPU raises {first_line(refusal)}"
        try:
            self._ours.run(statement)
            torch.accelerator.synchronize()
        except Exception as error:
            _excuse(step, error)
            if not self.is_same_refusal(error, refusal):
                message = f"It raises {first_line(error)}\n{theirs}"
                raise _Found(Kind.REFUSES_OTHERWISE, message) from None
        else:
            raise _Found(Kind.ACCEPTS, theirs)

    def _follow(self, step: Step, statement: str) -> tuple[str, ...]:
        """Run the step on the device. Return the tensors that had to be given the CPU's bits."""
        device, stated = self._device, [Tolerance()]
        device.require_room_for([t for name, t in self._theirs.tensors.items() if name[0] != "h"])
        fallbacks, stagings = device.fallbacks(), device.stagings()
        known = set(self._ours.variables)
        with _as_a_fault(step), self._noting_accuracy(stated):
            self._ours.run(statement)
        self.has_stated_accuracy |= len(stated) > 1
        status = device.status(device.fallbacks() - fallbacks, device.stagings() - stagings)
        for name in self._ours.variables:
            self._require_same_kind(name, is_new=name not in known)
        if self._judge_values(step, functools.reduce(Tolerance.widened, stated)):
            self._verdict.served[status] += self._unjudged
        return self._carry(step)

    def _require_same_kind(self, name: str, is_new: bool) -> None:
        ours, theirs = self._ours.variables[name], self._theirs.variables[name]
        if difference := difference_in_kind(ours, theirs):
            raise _Found(Kind.DIFFERS, f"{name} {difference}", name)
        if not (is_new and isinstance(theirs, Tensor)):
            return
        if ours.is_cpu != name.startswith("h") and self._device.name != "cpu":
            place = "'cpu'" if name.startswith("h") else "device"
            raise _Found(
                Kind.DIFFERS, f"{name} is on {ours.device}", f"{name}.device.type == {place}"
            )
        if ours.requires_grad != theirs.requires_grad:
            message = f"{name}.requires_grad is {ours.requires_grad}"
            raise _Found(Kind.DIFFERS, message, f"{name}.requires_grad")
        for other, tensor in self._compared.items() if theirs.numel() else ():
            is_view = share_storage(ours, self._ours.variables[other])
            if is_view != share_storage(theirs, tensor):
                message = f"{name} {'shares' if is_view else 'does not share'} memory with {other}"
                shown_by = f"{name}.untyped_storage() is {other}.untyped_storage()"
                raise _Found(Kind.DIFFERS, message, shown_by)

    @property
    def _compared(self) -> dict[str, Tensor]:
        """The CPU's tensors that the device has too."""
        return {k: v for k, v in self._theirs.tensors.items() if k in self._ours.variables}

    def _judge_values(self, step: Step, stated: Tolerance) -> bool:
        """Raise _Found if the step's outputs are wrong. Return False if they cannot be judged."""
        with _as_a_fault(step):
            ours = [_on_host(self._ours.variables[name]) for name in step.outputs]
        try:
            fault = step.fault(ours, stated)
        except Unsettled as reason:
            self._verdict.left_out[str(reason)] += 1
            return False
        if fault:
            theirs = [self._theirs.variables[name] for name in step.outputs]
            raise _Found(Kind.DIFFERS, fault, ", ".join(step.outputs), _bound(ours, theirs))
        return True

    def _carry(self, step: Step) -> tuple[str, ...]:
        """See Note [Carrying the CPU's values]."""
        sharing: dict[int, dict[str, Tensor]] = {}
        for name, theirs in self._compared.items():
            ours = self._ours.variables[name]
            if layout(ours) != layout(theirs):
                # With other strides, a later view could rightly see other values. Checking strides
                # is left to `conform`.
                raise LeftOut(f"{step.operator} lays its result out otherwise")
            if theirs.numel():
                sharing.setdefault(id(theirs.untyped_storage()), {})[name] = theirs
        carried = []
        for tensors in sharing.values():
            name, count = next(iter(tensors)), extent(tensors.values())
            right = bytes_of(tensors[name], count)
            with _as_a_fault(step):
                memory = bytes_of(self._ours.variables[name], count)
                if torch.equal(found := memory.cpu(), right):
                    continue
                changed = found != right
            self._require_no_stray_write(step, tensors, changed)
            with _as_a_fault(step):
                memory.copy_(right)
            carried.append(name)
        return tuple(carried)

    def _require_no_stray_write(
        self, step: Step, tensors: dict[str, Tensor], changed: Tensor
    ) -> None:
        for name in tensors.keys() & step.outputs:
            changed = changed & ~footprint(tensors[name])[: len(changed)]
        for name, tensor in tensors.items():
            if (changed & footprint(tensor)[: len(changed)]).any():
                ours = _on_host(self._ours.variables[name])
                raise _Found(Kind.STRAYS, f"{name} has changed", name, _bound([ours], [tensor]))


def _excuse(step: Step, error: Exception) -> None:
    if saves_by_choice(step.program, error):
        raise LeftOut("a tensor that attention may have saved was written to")
    if is_refusal_of_a_dtype(error):
        raise LeftOut("the line needs a dtype that the device does not have")


@contextlib.contextmanager
def _as_a_fault(step: Step) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _excuse(step, error)
        # torch.compile wraps the original error, as `inner_exception`.
        raise _Found(Kind.RAISES, first_line(getattr(error, "inner_exception", error))) from None


def _on_host(value: object) -> object:
    return value.detach().cpu() if isinstance(value, Tensor) else value


def _bound(ours: list[object], theirs: list[object]) -> float | None:
    """Half of the largest difference, if `assert_close` would let it pass."""
    try:
        torch.testing.assert_close(ours, theirs, equal_nan=True)
    except AssertionError:
        return None
    pairs = ((torch.as_tensor(a), torch.as_tensor(b)) for a, b in zip(ours, theirs, strict=True))
    errors = (sizes(in_double(a) - in_double(b)) for a, b in pairs if is_inexact(a.dtype))
    return max(float(each.detach().max()) for each in errors if each.numel()) / 2
