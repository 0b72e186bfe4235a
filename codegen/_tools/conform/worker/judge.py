"""Make one call on the CPU and on the device, and decide whether the device is right."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import replace

import torch
from torch import Tensor

from ...._runtime.checking.comparison import (
    Comparison,
    difference_in_kind,
    usual_tolerance,
)
from ...._runtime.checking.freedoms import defining, has_many_answers, plain
from ...._runtime.checking.reference import Change, Values
from ...._runtime.ops.ways import Tolerance
from ..model import Case
from . import database
from .device import Device, is_refusal_of_a_dtype
from .distribution import DRAWS, distribution_difference
from .outcome import Outcome, run
from .trial import LeftOut, Trial, default_dtype, first_line, tensors_in

_AGREEMENT = "the agreement of the gradient with the forward pass"


class Mismatch(AssertionError):
    """The device answered, and its answer is wrong."""


class Judge:
    def __init__(self, device: Device, case: Case, allowance: Tolerance | None) -> None:
        self._device = device
        self._dtype = getattr(torch, case.dtype)
        self._operator = database.aten_name(case.operator)
        self._elementwise = database.is_elementwise(case.operator)
        self._values_undefined = database.leaves_values_undefined(case.operator)
        self._override = database.tolerance_override(case, device.name)
        self._allowance = allowance
        self.precise_calls = 0
        self.loosened_calls = 0

    def judge(self, trial: Trial) -> None:
        """Return if the device is right. Raise Mismatch, LeftOut, or what the device raised."""
        if trial.raises is not None:
            self._judge_error(trial, trial.raises)
            return
        state = torch.get_rng_state()
        expected = _run_on_cpu(replace(trial, draw_many=False))
        is_random = not torch.equal(state, torch.get_rng_state())
        self._require_room_for(expected)
        actual = run(replace(trial, draw_many=False), self._device.name)

        misfits = self._misfits(actual, expected)
        if misfits and (has_many_answers(self._operator) or is_random):
            raise next(iter(misfits.values()))
        written = _judge_memory(trial, actual, expected)
        # Compare the remaining results first. Otherwise a known failure for a wrong dtype or shape
        # would hide a wrong value in another result.
        actual, expected = actual.without(misfits), expected.without(misfits)
        if is_random:
            self._judge_random(trial, written)
        elif not self._values_undefined:
            self._judge_values(trial, actual, expected, written, is_whole=not misfits)
        if misfits:
            raise next(iter(misfits.values()))
        _judge_layouts(actual, expected)

    def _require_room_for(self, expected: Outcome) -> None:
        results = tensors_in((expected.results, expected.unjudged))
        if self._values_undefined:
            results = list(map(torch.zeros_like, results))
        memories = [memory.original for memory in expected.placement.memories]
        self._device.require_room_for((memories, results))

    def _stated(self, trial: Trial) -> Tolerance:
        """The database's tolerance, widened by the accuracy of each way that serves the call."""
        stated = [self._override]
        run(trial, self._device.name, watch=lambda: self._device.noting_accuracy(stated))
        return functools.reduce(Tolerance.widened, stated)

    def _judge_error(self, trial: Trial, declared: type[BaseException]) -> None:
        self._device.require_room_for((trial.args, trial.kwargs))
        try:
            run(trial, "cpu")
        except LeftOut:
            raise
        except Exception as error:
            expected = error
        else:
            raise LeftOut("the CPU accepts the bad input")
        kind = declared if isinstance(expected, declared) else type(expected)
        try:
            run(trial, self._device.name)
            # An asynchronous device may raise only at the next synchronisation. A copy to the CPU
            # is one that every backend has.
            torch.zeros(1, dtype=torch.bool).to(self._device.name).cpu()
        except Exception as error:
            # NotImplementedError is a RuntimeError, but a missing kernel has checked nothing.
            if isinstance(error, NotImplementedError) > isinstance(expected, NotImplementedError):
                raise
            if is_refusal_of_a_dtype(error):
                raise LeftOut("the device refuses a dtype before the bad input") from error
            if not isinstance(error, kind):
                raise Mismatch(
                    f"raised {first_line(error)}; the CPU raises {first_line(expected)}"
                ) from error
        else:
            raise Mismatch(f"raised nothing; the CPU raises {first_line(expected)}")

    def _misfits(self, actual: Outcome, expected: Outcome) -> dict[str, Mismatch]:
        """The results whose type, device, dtype or shape is wrong."""
        if len(actual.results) != len(expected.results):
            raise Mismatch(f"gave {len(actual.results)} results, not {len(expected.results)}")
        ours = actual.results | actual.derived
        misfits = {}
        for name, value in (expected.results | expected.derived).items():
            found = ours[name]
            if isinstance(found, Tensor) and found.device.type != self._device.name:
                misfits[name] = Mismatch(f"{name} is on {found.device}, not on {self._device.name}")
            elif difference := difference_in_kind(found, value):
                misfits[name] = Mismatch(f"{name} {difference}")
        return misfits

    def _judge_values(
        self, trial: Trial, actual: Outcome, expected: Outcome, written: list[int], is_whole: bool
    ) -> None:
        def in_double(change: Change) -> Values:
            with default_dtype(torch.float64):
                return _values(run(trial, "cpu", change), written)

        placement = expected.placement
        parameters = [each for module in placement.modules for each in module.parameters()]
        inputs = tensors_in((trial.args, trial.kwargs | {"out": None}, parameters))
        has_backward = trial.differentiate is not None
        comparison = Comparison(
            in_double,
            [tensor.detach() for tensor in inputs],
            functools.partial(self._defining, trial) if is_whole else dict,
            # The gradient of an operand that broadcasts is a sum.
            elementwise=self._elementwise and not (has_backward and _broadcasts(trial)),
            chain=has_backward,
        )
        ours, theirs = _values(actual, written), _values(expected, written)
        opinions, stated = [theirs], self._override
        fault = comparison.fault(ours, opinions, stated)
        # The stated accuracy and the CPU's result on plain operands each cost another call, so they
        # are fetched only after a first comparison fails.
        if fault:
            stated = self._stated(trial)
            if trial.plain is not None:
                with contextlib.suppress(LeftOut):
                    others = theirs | _values(_run_on_cpu(trial.plain), [])
                    opinions.append({name: others[name] for name in theirs})
            fault = comparison.fault(ours, opinions, stated)
        if fault is None:
            self.precise_calls += comparison.needed_double_precision
        elif self._allowance and not comparison.fault(
            ours, opinions, stated.widened(self._allowance)
        ):
            self.loosened_calls += 1
        elif trial.is_made_up and comparison.has_lost_its_digits(theirs):
            raise LeftOut("the CPU's own result overflows or loses half of its digits")
        else:
            raise Mismatch(f"{fault} [{trial.variant}]" if trial.is_made_up else fault)

    def _defining(self, trial: Trial, values: Values) -> Values:
        if trial.differentiate is not None:
            return values
        return defining(self._operator, trial.args, trial.kwargs, values)

    def _judge_random(self, trial: Trial, written: list[int]) -> None:
        first, second = (self._draw(trial, self._device.name, written, 1)[0] for _ in range(2))
        for name, value in first.items():
            if not torch.allclose(_wide(value), _wide(second[name]), 0, 0, equal_nan=True):
                raise Mismatch(f"{name} is not the same after the same torch.manual_seed")
        if not trial.draw_many:
            return
        ours = self._draw(trial, self._device.name, written, DRAWS)
        theirs = self._draw(trial, "cpu", written, DRAWS)
        stated = self._stated(trial)
        for name, value in theirs[0].items():
            # _AGREEMENT is summed in float64 from values of the case's dtype, so its tolerance
            # comes from that dtype and not from float64.
            tolerance = usual_tolerance(value.dtype).widened(stated)
            if name == _AGREEMENT:
                tolerance = Tolerance(atol=torch.finfo(self._dtype).eps ** 0.5 * 100)
            difference = distribution_difference(
                [draw[name] for draw in ours], [draw[name] for draw in theirs], tolerance
            )
            if difference:
                raise Mismatch(f"{name} {difference}")

    def _draw(self, trial: Trial, device: str, written: list[int], count: int) -> list[Values]:
        torch.manual_seed(trial.sample)
        draws = []
        for _ in range(count):
            outcome = run(trial, device)
            try:
                values = self._defining(trial, _values(outcome, written))
            except (RuntimeError, IndexError) as error:
                raise Mismatch(f"the results are not valid: {first_line(error)}") from error
            values = {name: plain(value) for name, value in values.items()}
            values[_AGREEMENT] = outcome.agreement
            draws.append({name: v for name, v in values.items() if isinstance(v, Tensor)})
        return draws


def _broadcasts(trial: Trial) -> bool:
    """Whether the operands differ in shape. Tensor lists are compared position by position."""
    operands = [tensors_in(each) for each in (*trial.args, *trial.kwargs.values())]
    groups = zip(*filter(None, operands), strict=False)
    return any(len({tensor.shape for tensor in group}) > 1 for group in groups)


def _wide(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _run_on_cpu(trial: Trial) -> Outcome:
    try:
        return run(trial, "cpu")
    except LeftOut:
        raise
    except Exception as error:
        raise LeftOut(f"the CPU raises {first_line(error, 100)}") from error


def _judge_memory(trial: Trial, actual: Outcome, expected: Outcome) -> list[int]:
    """Raise on a stray write. Return the indices of the written arguments that are not results."""
    meant = {id(tensor) for tensor in trial.written}
    positions = {id(tensor): index for index, tensor in enumerate(actual.placement.tensors)}
    written = []
    for ours, theirs in zip(actual.placement.memories, expected.placement.memories, strict=True):
        changes = ours.changes()
        indices = [positions[id(placed)] for _, placed in ours.views]
        if any(id(view) in meant for view, _ in ours.views) or theirs.changes() is not None:
            written += indices
            if changes is not None and (stray := changes & ours.gaps()).any():
                allowed = theirs.changes()
                if allowed is None or (stray & ~allowed).any():
                    raise Mismatch(f"wrote outside the elements of tensor {indices[0]}")
        elif changes is not None:
            raise Mismatch(f"changed its input, tensor {indices[0]}")
    returned = {positions.get(id(tensor)) for tensor in tensors_in(actual.results)}
    return [index for index in written if index not in returned]


def _judge_layouts(actual: Outcome, expected: Outcome) -> None:
    for name, theirs in expected.results.items():
        if isinstance(theirs, Tensor):
            ours = actual.results[name]
            _require_same_strides(name, ours, theirs)
            is_view = _shares_memory(ours, actual)
            if theirs.numel() and is_view != _shares_memory(theirs, expected):
                what = "shares memory with an argument" if is_view else "is a copy"
                raise Mismatch(f"{name} {what}, unlike on the CPU")


def _require_same_strides(name: str, actual: Tensor, expected: Tensor) -> None:
    """Strides that address nothing, as along a dimension of size 1, may differ."""
    ours, theirs = actual.stride(), expected.stride()
    if ours == theirs or not expected.numel():
        return
    if any(a != b and size > 1 for a, b, size in zip(ours, theirs, expected.shape, strict=True)):
        raise Mismatch(
            f"{name} of shape {list(expected.shape)} has strides {ours}, not {theirs} "
            "(its values are right)"
        )


def _shares_memory(result: Tensor, outcome: Outcome) -> bool:
    storage = result.untyped_storage()._cdata
    return any(storage == tensor.untyped_storage()._cdata for tensor in outcome.placement.tensors)


def _values(outcome: Outcome, written: list[int]) -> Values:
    """Everything that the call produced or changed, on the CPU."""
    values = outcome.results | outcome.derived
    for index in written:
        values[f"tensor {index} after the call"] = outcome.placement.tensors[index]
    return {
        name: value.detach().cpu() if isinstance(value, Tensor) else value
        for name, value in values.items()
    }
