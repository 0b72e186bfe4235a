"""Make one call on the CPU and on the device, and decide whether the device is right."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..model import Case, Tolerance
from . import database
from .comparison import Comparer, Mismatch, require_same_kind, require_same_strides
from .device import Device
from .distribution import DRAWS, distribution_difference
from .invariants import INVARIANTS
from .outcome import Outcome, run
from .trial import LeftOut, Trial, first_line, tensors_in

Values = dict[str, Any]

_AGREEMENT = "the agreement of the gradient with the forward pass"


class Judge:
    def __init__(self, device: Device, case: Case, allowance: Tolerance | None) -> None:
        self._device = device.name
        self._dtype = getattr(torch, case.dtype)
        self._invariant = INVARIANTS.get(case.operator)
        self._values_undefined = database.leaves_values_undefined(case.operator)
        override = database.tolerance_override(case, device.name)
        self._comparer = Comparer(override, database.is_elementwise(case.operator))
        self._loose_comparer = allowance and replace(
            self._comparer, override=override.widened(allowance)
        )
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
        actual = run(replace(trial, draw_many=False), self._device)

        misfits = self._misfits(actual, expected)
        if misfits and (self._invariant or is_random):
            raise next(iter(misfits.values()))
        written = _judge_memory(trial, actual, expected)
        # The other results are still compared, or a known misfit would hide a wrong value.
        actual, expected = actual.without(misfits), expected.without(misfits)
        if is_random:
            self._judge_random(trial, written)
        elif not self._values_undefined:
            self._judge_values(trial, actual, expected, written)
        if misfits:
            raise next(iter(misfits.values()))
        _judge_layouts(actual, expected)

    def _judge_error(self, trial: Trial, declared: type[BaseException]) -> None:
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
            run(trial, self._device)
        except Exception as error:
            # NotImplementedError is a RuntimeError, but a missing kernel has checked nothing.
            if isinstance(error, NotImplementedError) > isinstance(expected, NotImplementedError):
                raise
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
            try:
                require_same_kind(name, ours[name], value, self._device)
            except Mismatch as mismatch:
                misfits[name] = mismatch
        return misfits

    def _judge_values(
        self, trial: Trial, actual: Outcome, expected: Outcome, written: list[int]
    ) -> None:
        ours, theirs = _values(actual, written), _values(expected, written)
        if _difference(self._comparer, ours, theirs, {}) is None:
            return

        # Each further opinion costs another call, so only a doubtful result gets them.
        opinions = [theirs]
        if trial.plain is not None:
            with contextlib.suppress(LeftOut):
                opinions.append(theirs | _values(_run_on_cpu(trial.plain), []))
        ours, *opinions = (self._properties(trial, values) for values in (ours, *opinions))

        def agrees(comparer: Comparer, precise: Values) -> bool:
            return any(_difference(comparer, ours, other, precise) is None for other in opinions)

        if agrees(self._comparer, {}):
            return
        precise: Values = {}
        with contextlib.suppress(LeftOut), _default_dtype(torch.float64):
            precise = self._properties(trial, _values(_run_on_cpu(trial, precise=True), written))
        if agrees(self._comparer, precise):
            self.precise_calls += 1
        elif self._loose_comparer and agrees(self._loose_comparer, precise):
            self.loosened_calls += 1
        else:
            raise Mismatch(_difference(self._comparer, ours, opinions[0], precise))

    def _properties(self, trial: Trial, values: Values) -> Values:
        """What every right answer has in common: the values themselves, if they are unique."""
        if self._invariant is None or trial.differentiate is not None:
            return values
        results = [value for name, value in values.items() if name.startswith("result")]
        try:
            with torch.no_grad():
                return self._invariant(results, *trial.args, **trial.kwargs)
        except (RuntimeError, IndexError) as error:
            raise Mismatch(f"the results are not valid: {first_line(error)}") from error

    def _judge_random(self, trial: Trial, written: list[int]) -> None:
        first, second = (self._draw(trial, self._device, written, 1)[0] for _ in range(2))
        for name, value in first.items():
            if not torch.allclose(_wide(value), _wide(second[name]), 0, 0, equal_nan=True):
                raise Mismatch(f"{name} is not the same after the same torch.manual_seed")
        if not trial.draw_many:
            return
        ours = self._draw(trial, self._device, written, DRAWS)
        theirs = self._draw(trial, "cpu", written, DRAWS)
        for name, value in theirs[0].items():
            # The agreement is a sum in double precision of numbers that are not.
            tolerance = self._comparer.tolerance(value.dtype)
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
            values = self._properties(trial, _values(outcome, written))
            values[_AGREEMENT] = outcome.agreement
            draws.append({name: v for name, v in values.items() if isinstance(v, Tensor)})
        return draws


def _wide(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _run_on_cpu(trial: Trial, *, precise: bool = False) -> Outcome:
    try:
        return run(trial, "cpu", precise=precise)
    except LeftOut:
        raise
    except Exception as error:
        raise LeftOut(f"the CPU raises {first_line(error, 100)}") from error


@contextlib.contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    previous = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(previous)


def _judge_memory(trial: Trial, actual: Outcome, expected: Outcome) -> list[int]:
    """Allow no stray write. Return the positions of the written arguments that are not results."""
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
            require_same_strides(name, ours, theirs)
            is_view = _shares_memory(ours, actual)
            if theirs.numel() and is_view != _shares_memory(theirs, expected):
                what = "shares memory with an argument" if is_view else "is a copy"
                raise Mismatch(f"{name} {what}, unlike on the CPU")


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


def _difference(comparer: Comparer, ours: Values, theirs: Values, precise: Values) -> str | None:
    for name, value in theirs.items():
        if name in ours and (text := comparer.difference(ours[name], value, precise.get(name))):
            return f"{name} {text}"
    return None
