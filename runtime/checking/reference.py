"""A call in double precision, and how far rounding can move its results."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

Values = dict[str, Any]
"""All that a call produced, by name. The names of its results start with "result"."""
Change = Callable[[Tensor], Tensor]

ROUNDINGS = 256
"""The operands are perturbed by this many rounding errors, to see how far the results move."""
_TRIALS = 4


def precise_dtype(dtype: torch.dtype) -> torch.dtype:
    if dtype.is_complex:
        return torch.complex128
    return torch.float64 if dtype.is_floating_point else dtype


def is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def in_double(tensor: Tensor) -> Tensor:
    return tensor.to(precise_dtype(tensor.dtype))


def sizes(tensor: Tensor) -> Tensor:
    """The absolute values in double precision, with zero for a part that is not finite."""
    return in_double(tensor).nan_to_num(0, 0, 0).abs().double().nan_to_num(0, 0, 0)


class Reference:
    """A call's results in double precision, and their sensitivity to its operands.

    `run` makes the call on the CPU, after it has applied a `Change` to the memory of each operand.
    Every such change widens to double precision, so `run` must also widen dtype arguments.
    """

    def __init__(self, run: Callable[[Change], Values], operands: Sequence[Tensor]) -> None:
        self._run = run
        self.operands = operands
        self._moved: dict[float, list[Values]] = {}

    @functools.cached_property
    def values(self) -> Values:
        """Empty if the CPU cannot make the call in double precision."""
        return self._attempt(in_double)

    def spread(self, name: str, step: float) -> Tensor:
        """How far each element moves when the operands move by up to `step` of themselves."""
        if step not in self._moved:
            change = functools.partial(_shaken, step, torch.Generator().manual_seed(0))
            self._moved[step] = [self._attempt(change) for _ in range(_TRIALS)]
        precise = self.values[name]
        spread = torch.zeros(precise.shape, dtype=torch.float64)
        for values in self._moved[step]:
            if isinstance(moved := values.get(name), Tensor) and moved.shape == precise.shape:
                spread = spread.maximum(sizes(moved - precise))
        return spread

    def _attempt(self, change: Change) -> Values:
        try:
            return self._run(change)
        except Exception:
            return {}


def _shaken(step: float, generator: torch.Generator, memory: Tensor) -> Tensor:
    if not is_inexact(memory.dtype):
        return memory
    memory = in_double(memory)
    return memory * (1 + torch.empty_like(memory).uniform_(-step, step, generator=generator))
