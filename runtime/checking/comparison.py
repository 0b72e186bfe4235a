"""Telling a fault from rounding.

Every bound is relative, since a fixed one would hide any fault in small values such as gradients.
"""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..ops.signature import Arguments, tensors_in
from .call import Call
from .freedoms import comparable
from .reference import in_double, perturbed, run_on_cpu

_RTOL = {torch.bfloat16: 1.6e-2, torch.float16: 2e-3, torch.float32: 1e-4, torch.float64: 1e-9}

# A result is also right if inputs that are off by this many roundings could have given it. That
# covers any order of summation, even where the terms cancel.
_ROUNDINGS = 256
_TRIALS = 4
# Where a function jumps, moving its inputs changes much more than this, and that is no rounding.
_MOST_AMPLIFICATION = 100


class NoReference(Exception):
    """The CPU cannot tell what this call should give."""


class Comparison:
    def __init__(self, call: Call, actual: dict[str, Any], rtol: float | None, atol: float) -> None:
        self._call, self._actual, self._rtol, self._atol = call, actual, rtol, atol

    def fault(self) -> str | None:
        """Say how the device's outcome is wrong, if it is."""
        if self._call.signature.op.namespace == "aten":
            return self._first_fault()
        # Nothing need say that a custom operator draws random numbers. If it does on the CPU,
        # there is nothing to compare, and the program's own numbers must not change.
        state = torch.get_rng_state()
        fault = self._first_fault()
        if torch.equal(state, torch.get_rng_state()):
            return fault
        torch.set_rng_state(state)
        raise NoReference

    def _first_fault(self) -> str | None:
        call = self._call
        try:
            expected, is_same_precision = self._on_cpu(call.before), True
        except Exception as error:
            if isinstance(error, IndexError) or "out of bounds" in str(error):
                return f"it accepted arguments that the CPU refuses: {error}"
            if self._precise is None:
                raise NoReference from error
            expected, is_same_precision = self._precise, False
        actual = dict(_flattened(comparable(call.operator, call.before, self._actual)))
        for name, theirs in expected.items():
            ours = actual.get(name)
            difference = _difference_in_kind(ours, theirs, is_same_precision)
            if difference is None and isinstance(theirs, Tensor | float | complex):
                difference = self._difference_in_values(name, _tensor(ours), _tensor(theirs))
            if difference:
                return f"{name} {difference}"
        return None

    def _on_cpu(self, arguments: Arguments) -> dict[str, Any]:
        outcome = run_on_cpu(self._call, arguments, self._actual)
        return dict(_flattened(comparable(self._call.operator, arguments, outcome)))

    def _attempt(self, arguments: Arguments) -> dict[str, Any] | None:
        try:
            return self._on_cpu(arguments)
        except Exception:
            return None

    @functools.cached_property
    def _precise(self) -> dict[str, Any] | None:
        return self._attempt(in_double(self._call.before))

    def _difference_in_values(self, name: str, actual: Tensor, expected: Tensor) -> str | None:
        dtype = actual.dtype
        is_exact = not (dtype.is_floating_point or dtype.is_complex)
        if is_exact:
            wrong = actual != expected
        else:
            rounded = _wide(expected.to(dtype))
            actual, expected = _wide(actual), _wide(expected)
            wrong = ~_same(actual, rounded)
        if not wrong.any():
            return None
        bound = torch.zeros(())
        if not is_exact:
            bound = self._plain_bound(expected, dtype)
            wrong &= ~((actual - expected).abs() <= bound)
        precise = self._precise and self._precise.get(name) if wrong.any() else None
        if precise is not None and _tensor(precise).shape == expected.shape:
            precise = _tensor(precise)
            wrong &= ~_same(actual, precise.to(dtype).to(actual.dtype))
            if not is_exact:
                precise = _wide(precise)
                bound = self._plain_bound(precise, dtype)
                bound = bound + self._noise(name, expected, precise, dtype)
                wrong &= ~((actual - precise).abs() <= bound)
        return _describe(wrong, actual, expected, bound) if wrong.any() else None

    def _plain_bound(self, expected: Tensor, dtype: torch.dtype) -> Tensor:
        inputs = [t.dtype for t in tensors_in(self._call.before.values()) if t.dim()]
        usual = max(_RTOL.get(each.to_real(), 0) for each in (dtype, *inputs))
        size = _sizes(expected)
        # The median, because masks and other outliers would make the mean excuse everything.
        typical = size[size > 0].median().nan_to_num(0)
        limits = torch.finfo(dtype)
        # Hardware may flush subnormal numbers to zero, but in float16 they are ordinary values.
        underflow = limits.tiny * (limits.eps if limits.tiny > 1e-30 else 1)
        return (usual if self._rtol is None else self._rtol) * (size + typical) + (
            self._atol + underflow
        )

    def _noise(self, name: str, expected: Tensor, precise: Tensor, dtype: torch.dtype) -> Tensor:
        """How far rounding alone can move each element of this result."""
        eps = torch.finfo(dtype).eps
        inputs = [t for t in tensors_in(self._call.before.values()) if t.dtype.to_real() in _RTOL]
        # Half types are expected to accumulate in float32.
        is_double = eps < 1e-10 and all(t.dtype.to_real() is torch.float64 for t in inputs)
        step = _ROUNDINGS * torch.finfo(torch.float64 if is_double else torch.float32).eps
        generator = torch.Generator().manual_seed(0)
        spread = torch.zeros(precise.shape, dtype=torch.float64)
        for _ in range(_TRIALS):
            moved = self._attempt(perturbed(in_double(self._call.before), step, generator))
            if moved and name in moved and _tensor(moved[name]).shape == precise.shape:
                spread = spread.maximum(_sizes(_tensor(moved[name]) - precise))
        # Terms may also cancel inside a formula, as in 1 + erf(x). The CPU's own error shows that.
        cancellation = (_sizes(expected - precise) - eps * _sizes(precise)).clamp(min=0).max()
        scale = max(_sizes(t).max().item() for t in (precise, *inputs) if t.numel())
        most = _MOST_AMPLIFICATION * step * scale
        return spread.clamp(max=most) + (4 * cancellation).clamp(max=max(most, 4 * eps * scale))


def _flattened(outcome: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in outcome.items():
        if isinstance(value, list | tuple):
            yield f"the length of {name}", len(value)
            yield from _flattened({f"{name}[{index}]": item for index, item in enumerate(value)})
        elif value is not None:
            yield name, value


def _difference_in_kind(actual: Any, expected: Any, compare_dtypes: bool) -> str | None:
    if actual is None:
        return "is missing"
    if not isinstance(expected, Tensor):
        is_fine = isinstance(expected, float | complex) or actual == expected
        return None if is_fine else f"is {actual!r}, not {expected!r}"
    if actual.shape != expected.shape:
        return f"has shape {list(actual.shape)}, not {list(expected.shape)}"
    if compare_dtypes and actual.dtype != expected.dtype:
        return f"has dtype {actual.dtype}, not {expected.dtype}"
    return None


def _tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    # A number does not say in which precision it was computed.
    return torch.tensor(value, dtype=torch.complex64 if isinstance(value, complex) else torch.float)


def _wide(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _sizes(tensor: Tensor) -> Tensor:
    return _wide(tensor).abs().nan_to_num(0, 0, 0)


def _same(first: Tensor, second: Tensor) -> Tensor:
    same = (first == second) | (first.isnan() & second.isnan())
    # Libraries differ on which part of a complex infinity is NaN.
    return same | ~(first.isfinite() | second.isfinite()) if first.is_complex() else same


def _describe(wrong: Tensor, actual: Tensor, expected: Tensor, bound: Tensor) -> str:
    error = (_wide(actual) - _wide(expected)).abs().nan_to_num(torch.inf, torch.inf)
    worst = torch.where(wrong, error, -1).argmax()
    index = tuple(int(position) for position in torch.unravel_index(worst, wrong.shape))
    ours, theirs = (
        f"{value:.7g}" if isinstance(value, float | complex) else str(value)
        for value in (actual[index].item(), expected[index].item())
    )
    return (
        f"differs in {int(wrong.sum())} of {wrong.numel()} elements. At {list(index)} it is "
        f"{ours}, not {theirs}: an error of {error[index].item():.2g}, where "
        f"{bound.expand(wrong.shape)[index].item():.2g} is allowed"
    )
