"""A program under construction. Each line runs on the CPU as it is added, so shapes are known."""

from __future__ import annotations

import contextlib
import math
import random
from collections.abc import Container, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.reference import is_inexact
from ...._runtime.dtypes import name_of
from ...conform.worker.trial import LeftOut, tensors_in
from ..model import assigned
from . import literals
from .machine import Call, Machine
from .undefined import Guard

MOST_ELEMENTS = 1_000_000
DTYPES = {
    **{torch.float32: 8, torch.float64: 2, torch.float16: 2, torch.bfloat16: 2},
    **{torch.int64: 4, torch.int32: 2, torch.int16: 1, torch.int8: 1, torch.uint8: 1},
    **{torch.bool: 2, torch.complex64: 2, torch.complex128: 1},
}
# Each is a little past a size at which kernels are apt to begin another tile or block.
_LARGE_SIZES = (17, 35, 67, 131, 259, 1031, 4099, 70_001, 300_007)
# More than 32, which is some libraries' limit, and fewer than PyTorch's 64.
_MANY_DIMENSIONS = 34
_GAPS = (
    "on CPU does not support",
    "Unsupported memory format",
    "setStorage",
    "INTERNAL ASSERT",
    "MKL FFT error",
)


class Dropped(Exception):
    """The line is of no use, and has not been added."""

    def __init__(self, may_have_written: bool = False) -> None:
        self.may_have_written = may_have_written


class Refused(Exception):
    """The CPU refuses the line, which has been added. Nothing can follow it."""


class Draft:
    def __init__(self, seed: int, held: Container[str] | None = None) -> None:
        self.weights = {k: v for k, v in DTYPES.items() if held is None or name_of(k) in held}
        rng = self.rng = random.Random(seed)
        self.lines: list[str] = []
        self.cpu = Machine("cpu")
        self.may_end = False
        self.last_call: Call
        # A program keeps to a few dtypes and sizes, so that its tensors fit together.
        self.has_gradients = rng.random() < 0.3
        self.dtypes = rng.choices([*self.weights], [*self.weights.values()], k=rng.randint(1, 4))
        if self.has_gradients and not is_inexact(self.dtypes[0]):
            self.dtypes[0] = torch.float32
        self.sizes = rng.choices(range(8), (1, 4, 8, 8, 5, 3, 1, 1), k=4)
        self._large = rng.choice(_LARGE_SIZES) if rng.random() < 0.08 else None
        self._has_many_dimensions = rng.random() < 0.02
        self._mean = 1000 if rng.random() < 0.05 else 0
        self.special = rng.choice((0, 0, 0.05, 0.3))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    @contextlib.contextmanager
    def step(self) -> Iterator[None]:
        """If the step is dropped, so are the lines that made its operands."""
        count = len(self.lines)
        try:
            yield
        except Dropped as dropped:
            for line in self.lines[count:]:
                for name in assigned(line):
                    del self.cpu.variables[name]
            del self.lines[count:]
            if dropped.may_have_written:
                self.cpu = Machine("cpu", self.lines)

    def shape(self, rank: int | None = None, may_be_large: bool = True) -> list[int]:
        pads = rank is None and self._has_many_dimensions
        rank = self.rng.choices(range(6), (2, 6, 8, 5, 2, 1))[0] if rank is None else rank
        shape = self.rng.choices(self.sizes, k=rank)
        if shape and self._large and may_be_large and self.chance(0.7):
            shape[self.rng.randrange(rank)] = self._large
        while pads and len(shape) < _MANY_DIMENSIONS:
            shape.insert(self.rng.randint(0, len(shape)), 1)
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
        literal = literals.drawn(self.rng, base, dtype, self.special)
        if self._mean and is_inexact(dtype):
            literal += f".add({self._mean})"
        name = self.made(literal, dtype, on_host)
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
        if not 0 < len(values) <= 6 or not all(map(is_usable, tensors_in(values))):
            raise Dropped(may_have_written=bool(after))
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
        """Run `code` on the CPU, and return what it assigns to `_`.

        If the CPU raises, either `line` becomes the program's last line (Refused), or it is
        Dropped.
        """
        guard = Guard()
        try:
            with guard:
                self.cpu.run(code)
        except (RuntimeError, IndexError, ValueError) as error:
            if self.may_end and guard.calls and not _is_a_gap(guard.call, error):
                self.lines.append(line)
                raise Refused from None
        except (LeftOut, TypeError, AttributeError, AssertionError, ArithmeticError):
            pass
        else:
            self.last_call = guard.call
            return self.cpu.variables.pop("_", None)
        raise Dropped(any(call.written or call.is_backward for call in guard.calls))

    def _name(self, letter: str) -> str:
        return f"{letter}{len(self.cpu.variables)}"


def is_usable(tensor: Tensor) -> bool:
    """False for a huge tensor, and for a ZeroTensor, which autograd returns without storage."""
    return tensor.numel() <= MOST_ELEMENTS and not tensor._is_zerotensor()


def _is_a_gap(call: Call, error: Exception) -> bool:
    """Whether the CPU's error is a missing kernel or a bug, which a device need not reproduce."""
    if (
        call.operator == "setitem"
        and isinstance(call.args[-1], Tensor)
        and "overflow" in str(error)
    ):
        # Only the CPU turns `x[mask] = scalar_tensor` into `masked_fill_`, which checks the range.
        return True
    return isinstance(error, NotImplementedError) or any(each in str(error) for each in _GAPS)
