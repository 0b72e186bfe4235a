"""Whether a result from the device is the CPU's."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.testing._comparison import default_tolerances

from ..model import Tolerance
from .placement import precise_dtype
from .trial import dtype_name


class Mismatch(AssertionError):
    """The device answered, and its answer is wrong."""


@functools.cache
def default_tolerance(dtype: torch.dtype) -> Tolerance:
    return Tolerance(*default_tolerances(dtype))


def require_same_kind(name: str, actual: Any, expected: Any, device: str) -> None:
    if isinstance(actual, Tensor) != isinstance(expected, Tensor) or (
        not isinstance(expected, Tensor) and type(actual) is not type(expected)
    ):
        raise Mismatch(f"{name} is a {type(actual).__name__}, not a {type(expected).__name__}")
    if not isinstance(expected, Tensor):
        return
    if actual.device.type != device:
        raise Mismatch(f"{name} is on {actual.device}, not on {device}")
    if actual.dtype != expected.dtype:
        raise Mismatch(
            f"{name} has dtype {dtype_name(actual.dtype)}, not {dtype_name(expected.dtype)}"
        )
    if actual.shape != expected.shape:
        raise Mismatch(f"{name} has shape {list(actual.shape)}, not {list(expected.shape)}")


def require_same_strides(name: str, actual: Tensor, expected: Tensor) -> None:
    """Strides that address nothing, as along a dimension of size 1, may differ."""
    ours, theirs = actual.stride(), expected.stride()
    if ours == theirs or not expected.numel():
        return
    if any(a != b and size > 1 for a, b, size in zip(ours, theirs, expected.shape, strict=True)):
        raise Mismatch(
            f"{name} of shape {list(expected.shape)} has strides {ours}, not {theirs} "
            "(its values are right)"
        )


@dataclass(frozen=True)
class Comparer:
    override: Tolerance
    elementwise: bool

    def tolerance(self, dtype: torch.dtype) -> Tolerance:
        return default_tolerance(dtype).widened(self.override)

    def difference(self, actual: Any, expected: Any, precise: Any = None) -> str | None:
        """Say how two values on the CPU differ, or None if they do not.

        Given the `precise` value, computed in double precision, a result is also right if it
        misses that by no more than the tolerance plus what the CPU itself misses it by.
        """
        if isinstance(expected, float | complex):
            dtype = torch.complex128 if isinstance(expected, complex) else torch.float64
            actual, expected = (
                torch.tensor(actual, dtype=dtype),
                torch.tensor(expected, dtype=dtype),
            )
        if not isinstance(expected, Tensor):
            return None if actual == expected else f"is {actual!r}, not {expected!r}"
        if actual.shape != expected.shape:
            return f"has shape {list(actual.shape)}, not {list(expected.shape)}"
        dtype = expected.dtype
        if dtype is not torch.complex32 and torch.equal(actual, expected):
            return None
        if not (dtype.is_floating_point or dtype.is_complex):
            return _describe(actual != expected, actual, expected, None)

        tolerance, wide = self.tolerance(dtype), precise_dtype(dtype)
        actual, expected = actual.to(wide), expected.to(wide)
        close = torch.isclose(actual, expected, tolerance.rtol, tolerance.atol, equal_nan=True)
        if isinstance(precise, Tensor) and precise.shape == expected.shape:
            precise = precise.to(dtype).to(wide)
            bound = tolerance.atol + tolerance.rtol * precise.abs()
            bound = bound + self._cpu_error(expected, precise, dtype)
            close |= ((actual - precise).abs() <= bound) & precise.isfinite()
            close |= (actual == precise) | (actual.isnan() & precise.isnan())
        else:
            precise = None
        if close.all():
            return None
        text = _describe(~close, actual, expected, precise)
        return f"{text}; rtol={tolerance.rtol:g}, atol={tolerance.atol:g}"

    def _cpu_error(self, expected: Tensor, precise: Tensor, dtype: torch.dtype) -> Tensor:
        error = (expected - precise).abs().nan_to_num(0, 0, 0)
        size = precise.abs().nan_to_num(0, 0, 0)
        if not self.elementwise:
            error, size = error.max(), size.max()
        # An error in more than half of the digits is no rounding error, and excuses nothing.
        return error * (error <= torch.finfo(dtype).eps ** 0.5 * size)


def _describe(wrong: Tensor, actual: Tensor, expected: Tensor, precise: Tensor | None) -> str:
    wide = torch.complex128 if actual.is_complex() else torch.float64
    distance = (actual.to(wide) - expected.to(wide)).abs().nan_to_num(torch.inf)
    worst = torch.where(wrong, distance, -1).argmax()
    index = tuple(int(position) for position in torch.unravel_index(worst, wrong.shape))

    def element(tensor: Tensor) -> str:
        value = tensor[index].item()
        return f"{value:.9g}" if isinstance(value, float | complex) else str(value)

    text = (
        f"differs in {int(wrong.sum())} of {wrong.numel()} elements; "
        f"at {list(index)} it is {element(actual)}, not {element(expected)}"
    )
    return text if precise is None else f"{text} ({element(precise)} in double precision)"
