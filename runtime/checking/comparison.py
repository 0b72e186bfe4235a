"""Telling a fault from rounding.

Note [Two limits]
An element must be within two limits, since each misses faults that the other catches. The "fine"
limit is that of torch.testing.assert_close. Its absolute tolerance would hide any fault in small
values such as gradients. The "scaled" limit has a larger relative tolerance, but no absolute one:
it is relative to the element plus the median size of the result's elements.

The CPU's result has rounding errors too. So an element that differs from it is compared with the
result in double precision, and each limit then grows by the error that rounding can explain.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import compat
from ..dtypes import name_of
from ..ops.ways import Tolerance
from .freedoms import IfKept, Residual, plain
from .reference import ROUNDINGS, Change, Reference, Values, in_double, is_inexact, sizes

_SCALED_RTOL = {
    torch.bfloat16: 1.6e-2,
    torch.float16: 2e-3,
    torch.float32: 1e-4,
    torch.float64: 1e-9,
}
# The most that an operator is taken to amplify its operands' rounding. At a discontinuity,
# perturbing the operands moves the result much further, which must not excuse an error.
_MOST_AMPLIFICATION = 100
# A product, a quotient or a sum of like signs amplifies an error in its operands no more than this.
_WITHOUT_CANCELLATION = 4


def usual_tolerance(dtype: torch.dtype) -> Tolerance:
    return Tolerance(*compat.default_tolerances(dtype))


def difference_in_kind(actual: Any, expected: Any) -> str | None:
    if not (isinstance(actual, Tensor) and isinstance(expected, Tensor)):
        if type(actual) is type(expected):
            return None
        if actual is None:
            return "is missing"
        return f"is a {type(actual).__name__}, not a {type(expected).__name__}"
    if actual.dtype != expected.dtype:
        return f"has dtype {name_of(actual.dtype)}, not {name_of(expected.dtype)}"
    if actual.shape != expected.shape:
        return f"has shape {list(actual.shape)}, not {list(expected.shape)}"
    return None


class Comparison:
    """Whether values on the host are a right outcome of one call.

    `run` and `operands` are as for `Reference`. `defining` reduces an outcome to the values that
    all right outcomes share. `chain` means a forward and a backward pass together, for which only
    the fine limit applies. If `rtol` is given, only the scaled limit does. See Note [Two limits].
    """

    def __init__(
        self,
        run: Callable[[Change], Values],
        operands: Sequence[Tensor],
        defining: Callable[[Values], Values],
        *,
        elementwise: bool,
        chain: bool = False,
        rtol: float | None = None,
    ) -> None:
        self._reference = Reference(lambda change: self._tensors(defining(run(change))), operands)
        self._defining, self._elementwise, self._rtol = defining, elementwise, rtol
        self._chain = chain
        self._inexact = [each for each in operands if is_inexact(each.dtype)]
        self.needed_double_precision = False

    def fault(self, actual: Values, opinions: Sequence[Values], stated: Tolerance) -> str | None:
        """Say how `actual` is wrong, unless it agrees with one of `opinions`, the CPU's outcomes.

        `stated` is an error that the schema, the database or the user accepts for this call.
        """
        self.needed_double_precision = False
        difference = self._difference(actual, opinions[0], stated, settle=False)
        if difference is None:
            return None
        try:
            opinions = [self._defining(opinion) for opinion in opinions]
        except (RuntimeError, IndexError):
            return difference
        try:
            actual = self._defining(actual)
        except (RuntimeError, IndexError) as error:
            return f"the results are not valid: {str(error).splitlines()[0]}"
        if any(self._difference(actual, each, stated, settle=False) is None for each in opinions):
            return None
        self.needed_double_precision = True
        differences = [self._difference(actual, each, stated, settle=True) for each in opinions]
        return differences[0] if all(differences) else None

    def has_lost_its_digits(self, expected: Values) -> bool:
        """Whether the CPU's own outcome has overflowed, or lost more than half of its digits."""
        for name, value in self._tensors(self._defining(expected)).items():
            precise = self._reference.values.get(name)
            if not isinstance(precise, Tensor) or difference_in_kind(in_double(value), precise):
                continue
            if is_inexact(value.dtype) and value.numel():
                most = torch.finfo(value.dtype).eps ** 0.5 * sizes(precise).max()
                if (~((value - precise).abs() <= most) & precise.isfinite()).any():
                    return True
        return False

    def _difference(
        self, actual: Values, expected: Values, stated: Tolerance, *, settle: bool
    ) -> str | None:
        for name, value in expected.items():
            ours, theirs = plain(actual.get(name)), plain(value)
            if theirs is None:
                continue
            if text := difference_in_kind(ours, theirs):
                if isinstance(value, IfKept):
                    continue
                return f"{name} {text}"
            ours, theirs = self._tensor(ours), self._tensor(theirs)
            if not isinstance(theirs, Tensor):
                text = None if ours == theirs else f"is {ours!r}, not {theirs!r}"
            elif theirs.dtype is not torch.complex32 and _is_equal(ours, theirs):
                continue
            elif is_inexact(theirs.dtype):
                limits = _Limits(theirs.dtype, self._scaled_rtol(theirs.dtype), stated, value)
                text = self._inexact_difference(name, ours, theirs, limits, settle)
            else:
                text = _describe(ours != theirs, ours, theirs, torch.zeros(()), None)
            if text:
                return f"{name} {text}"
        return None

    def _inexact_difference(
        self, name: str, actual: Tensor, expected: Tensor, limits: "_Limits", settle: bool
    ) -> str | None:
        dtype = expected.dtype
        actual, expected = in_double(actual), in_double(expected)
        bound = self._lesser(*limits.around(expected))
        wrong = _misses(actual, expected, bound)
        precise = self._reference.values.get(name) if settle and wrong.any() else None
        if not isinstance(precise, Tensor) or precise.shape != expected.shape:
            return _describe(wrong, actual, expected, bound, None)

        rounded = in_double(precise.to(dtype))
        rounding = _Rounding(self._reference, name, expected, dtype, self._elementwise)
        fine, scaled = limits.around(rounded)
        fine, scaled = fine + rounding.of_the_cpu(), scaled + rounding.in_the_formula()
        wrong &= _misses(actual, rounded, self._lesser(fine, scaled))
        # The remaining allowances cost several more CPU calls, so they are computed last.
        if wrong.any():
            bound = self._lesser(fine + rounding.of_a_sum(), scaled + rounding.of_the_operands)
            wrong &= _misses(actual, rounded, bound)
        return _describe(wrong, actual, expected, bound, rounded)

    def _lesser(self, fine: Tensor, scaled: Tensor) -> Tensor:
        # A small gradient may be the difference of two large values that were rounded on the way.
        if self._chain:
            return fine
        return scaled.minimum(fine) if self._rtol is None else scaled

    def _scaled_rtol(self, dtype: torch.dtype) -> float:
        if self._rtol is not None:
            return self._rtol
        dtypes = (dtype, *(each.dtype for each in self._inexact if each.dim()))
        return max(_SCALED_RTOL.get(each.to_real(), 0) for each in dtypes)

    def _tensor(self, value: Any) -> Any:
        """Make a tensor of a Python float or complex, in the precision of the operands."""
        if not isinstance(value, float | complex):
            return value
        is_double = all(each.dtype.to_real() is torch.float64 for each in self._inexact)
        dtype = torch.float64 if is_double else torch.float32
        return torch.tensor(value, dtype=dtype.to_complex() if type(value) is complex else dtype)

    def _tensors(self, values: Values) -> Values:
        return {name: self._tensor(plain(value)) for name, value in values.items()}


@dataclass(frozen=True)
class _Limits:
    """See Note [Two limits]."""

    dtype: torch.dtype
    scaled_rtol: float
    stated: Tolerance
    value: Any

    def around(self, expected: Tensor) -> tuple[Tensor, Tensor]:
        size = sizes(expected)
        fine = usual_tolerance(self.dtype).widened(self.stated)
        # The median, because masks and other outliers would make the mean excuse everything.
        typical = 1 if isinstance(self.value, Residual) else _median(size)
        limits = torch.finfo(self.dtype)
        # Hardware may flush subnormal numbers to zero, but in float16 they are ordinary values.
        underflow = limits.tiny * (limits.eps if limits.tiny > 1e-30 else 1)
        scaled = self.scaled_rtol * (size + typical) + underflow
        return fine.atol + fine.rtol * size, scaled + self.stated.atol + self.stated.rtol * size


class _Rounding:
    """The errors in one result that rounding explains."""

    def __init__(
        self, reference: Reference, name: str, cpu: Tensor, dtype: torch.dtype, elementwise: bool
    ) -> None:
        self._reference, self._name, self._elementwise = reference, name, elementwise
        self._size = sizes(reference.values[name])
        self._cpu_error = sizes(cpu - reference.values[name])
        self._eps = torch.finfo(dtype).eps
        self._operands = [each for each in reference.operands if is_inexact(each.dtype)]
        # Half types are expected to accumulate in float32.
        dtypes = {dtype.to_real(), *(each.dtype.to_real() for each in self._operands)}
        self._step = (
            ROUNDINGS * torch.finfo(dtype if dtypes == {torch.float64} else torch.float).eps
        )
        self._unit = min(self._eps, torch.finfo(torch.float32).eps) / 2
        largest = (sizes(each).max() for each in (self._size, *self._operands) if each.numel())
        self._scale = float(max(largest))
        self._most = _MOST_AMPLIFICATION * self._step * self._scale

    def of_the_cpu(self) -> Tensor:
        error, size = self._cpu_error, self._size
        if not self._elementwise:
            error, size = error.max(), size.max()
        # If the CPU has lost more than half of the digits, its error excuses nothing.
        return error * (error <= self._eps**0.5 * size)

    def in_the_formula(self) -> Tensor:
        """Terms may cancel inside a formula, as in 1 + erf(x). The CPU's own error shows that."""
        lost = (self._cpu_error - self._eps * self._size).clamp(min=0).max()
        return (4 * lost).clamp(max=max(self._most, 4 * self._eps * self._scale))

    @functools.cached_property
    def of_the_operands(self) -> Tensor:
        return self._reference.spread(self._name, self._step).clamp(max=self._most)

    def of_a_sum(self) -> Tensor:
        """In any order, a sum of n terms is off by at most n roundings of the terms' total size.

        Where the terms have one sign, their total size is the size of the result. Where they
        cancel, it is estimated from how far the result moves when the operands are perturbed.
        """
        moved = self.of_the_operands / self._step
        if self._elementwise:
            # An elementwise sum has few terms: the operands and their products, as in addcmul.
            terms = 4 * (len(self._operands) - 1) if self._operands else 0
            return terms * self._unit * (moved - _WITHOUT_CANCELLATION * self._size).clamp(min=0)
        # A call that only moves or selects elements has nothing to round.
        elements = torch.cat([torch.zeros(1), *(sizes(each).flatten() for each in self._operands)])
        if torch.isin(self._size, elements).all():
            return torch.zeros(())
        operands = self._reference.operands
        longest = max((length for each in operands for length in each.shape), default=1)
        terms = max(longest, *(each.numel() // self._size.numel() for each in operands), 1)
        # A few random perturbations can underestimate one element, so the median is added.
        return terms * self._unit * (self._size + moved + _median(moved))


def _median(size: Tensor) -> Tensor:
    return size[size > 0].median().nan_to_num(0)


def _is_equal(first: Tensor, second: Tensor) -> bool:
    is_float8 = first.dtype.is_floating_point and first.dtype.itemsize == 1
    return not is_float8 and torch.equal(first, second)


def _misses(actual: Tensor, expected: Tensor, bound: Tensor) -> Tensor:
    same = (actual == expected) | (actual.isnan() & expected.isnan())
    if actual.is_complex():
        # Libraries differ on whether the other part of a complex infinity is NaN.
        is_close = (actual.nan_to_num() - expected.nan_to_num()).abs() <= bound
        same |= actual.isinf() & expected.isinf() & (actual.isnan() | expected.isnan() | is_close)
    return ~(same | ((actual - expected).abs() <= bound))


def _describe(
    wrong: Tensor, actual: Tensor, expected: Tensor, bound: Tensor, precise: Tensor | None
) -> str | None:
    if not wrong.any():
        return None
    wide = torch.complex128 if actual.is_complex() else torch.float64
    right = expected if precise is None else precise
    error = (actual.to(wide) - right.to(wide)).abs().nan_to_num(torch.inf, torch.inf)
    worst = torch.where(wrong, error, -1).argmax()
    index = tuple(int(position) for position in torch.unravel_index(worst, wrong.shape))

    def element(tensor: Tensor) -> str:
        value = tensor[index].item()
        return f"{value:.7g}" if isinstance(value, float | complex) else str(value)

    aside = "" if precise is None else f" ({element(precise)} in double precision)"
    return (
        f"differs in {int(wrong.sum())} of {wrong.numel()} elements. At {list(index)} it is "
        f"{element(actual)}, not {element(expected)}{aside}: an error of "
        f"{error[index].item():.2g}, where {bound.expand(wrong.shape)[index].item():.2g} is allowed"
    )
