"""A program while it is written. It runs on the CPU meanwhile, so that its tensors are known."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.reference import is_inexact
from ...conform.worker.trial import LeftOut, tensors_in
from . import literals
from .machine import Machine
from .undefined import Guard

MOST_ELEMENTS = 1_000_000
DTYPES = {
    **{torch.float32: 8, torch.float64: 2, torch.float16: 2, torch.bfloat16: 2},
    **{torch.int64: 4, torch.int32: 2, torch.int16: 1, torch.int8: 1, torch.uint8: 1},
    **{torch.bool: 2, torch.complex64: 2, torch.complex128: 1},
}
# Each is a little past a size at which kernels are apt to begin another tile or block.
_LARGE_SIZES = (17, 35, 67, 131, 259, 1031, 4099, 70_001, 300_007)


class Dropped(Exception):
    """The line is of no use, and has not been added."""


class Refused(Exception):
    """The CPU refuses the line, which has been added. Nothing can follow it."""


class Draft:
    def __init__(self, seed: int) -> None:
        rng = self.rng = random.Random(seed)
        self.lines: list[str] = []
        self.cpu = Machine("cpu")
        self.may_end = False
        # A program keeps to a few dtypes and sizes, so that its tensors fit together.
        self.has_gradients = rng.random() < 0.3
        self.dtypes = rng.choices(list(DTYPES), list(DTYPES.values()), k=rng.randint(1, 4))
        if self.has_gradients and not is_inexact(self.dtypes[0]):
            self.dtypes[0] = torch.float32
        self.sizes = rng.choices(range(8), (1, 4, 8, 8, 5, 3, 1, 1), k=4)
        self._large = rng.choice(_LARGE_SIZES) if rng.random() < 0.08 else None
        self.special = rng.choice((0, 0, 0.05, 0.3))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def shape(self, rank: int | None = None, may_be_large: bool = True) -> list[int]:
        rank = self.rng.choices(range(6), (2, 6, 8, 5, 2, 1))[0] if rank is None else rank
        shape = self.rng.choices(self.sizes, k=rank)
        if shape and self._large and may_be_large and self.chance(0.7):
            shape[self.rng.randrange(rank)] = self._large
        while math.prod(shape) > MOST_ELEMENTS:
            shape[shape.index(min(size for size in shape if size > 1))] = 1
        return shape

    def tensor(self, shape: Sequence[int], dtype: torch.dtype, on_host: bool = False) -> str:
        """A new tensor of random values, which may be a view of a larger or a permuted one."""
        if math.prod(shape) > MOST_ELEMENTS:
            raise Dropped
        base, view = list(shape), None
        dim = self.rng.randrange(len(shape)) if shape else 0
        match self.rng.randrange(16):
            case 0 | 1 if shape:
                base[dim] = 2 * shape[dim] + 1
                view = f"[{':, ' * dim}1::2]"
            case 2 if shape:
                base[dim] += 2
                view = f".narrow({dim}, 1, {shape[dim]})"
            case 3 | 4 if len(shape) > 1:
                order = self.rng.sample(range(len(shape)), len(shape))
                base = [shape[order.index(index)] for index in range(len(shape))]
                view = f".permute({order})"
            case 5 if shape:
                base[dim], view = 1, f".expand({list(shape)})"
            case 6:
                base, view = [*shape, 2], "[..., 1]"
            case 7 | 8 if dtype.is_complex:
                view = ".conj()"
        name = self.made(literals.drawn(self.rng, base, dtype, self.special), dtype, on_host)
        return self.add(name + view, on_host)[0] if view else name

    def made(self, literal: str, dtype: torch.dtype, on_host: bool = False) -> str:
        name = self._name("h" if on_host else "v")
        requires_grad = (
            self.has_gradients and is_inexact(dtype) and not on_host and self.chance(0.6)
        )
        self.lines.append(f"{name} = {literals.placed(literal, name, requires_grad)}")
        self.cpu.run(self.lines[-1])
        return name

    def add(self, expression: str, on_host: bool = False, after: str = "") -> list[str]:
        """Add a line that names the values of an expression, which may follow a statement."""
        result = self.attempt(f"{after}_ = {expression}", after + expression)
        values = list(result) if isinstance(result, tuple | list) else [result]
        if not 0 < len(values) <= 6 or any(t.numel() > MOST_ELEMENTS for t in tensors_in(values)):
            self.start_over()
        names = []
        for value in values:
            names.append(self._name("n" if not isinstance(value, Tensor) else "vh"[on_host]))
            self.cpu.variables[names[-1]] = value
        comma = "," * (len(values) == 1 and values[0] is not result)
        self.lines.append(f"{after}{', '.join(names)}{comma} = {expression}")
        return names

    def write(self, statement: str) -> None:
        self.attempt(statement, statement)
        self.lines.append(statement)

    def attempt(self, code: str, line: str) -> Any:
        """Run `code` and give what it assigns to `_`. If the CPU refuses, `line` may end it all."""
        guard = Guard()
        try:
            with guard:
                self.cpu.run(code)
        except (RuntimeError, IndexError, ValueError) as error:
            if self.may_end and guard.calls and not _is_a_gap(error):
                self.lines.append(line)
                raise Refused from None
        except (LeftOut, TypeError, AttributeError, AssertionError, ArithmeticError):
            pass
        else:
            return self.cpu.variables.pop("_", None)
        if any(call.written or call.is_backward for call in guard.calls):
            self.start_over()
        raise Dropped

    def start_over(self) -> None:
        """Undo what a dropped line may have written."""
        self.cpu = Machine("cpu", self.lines)
        raise Dropped

    def _name(self, letter: str) -> str:
        return f"{letter}{len(self.cpu.variables)}"


def _is_a_gap(error: Exception) -> bool:
    """Where the CPU only lacks a kernel for a dtype, a device is free to have one."""
    return isinstance(error, NotImplementedError) or "on CPU does not support" in str(error)
