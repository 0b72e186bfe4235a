"""What a fused kernel takes, and what the generated Python passes for each."""

import sympy
import torch

from ... import compat
from ...compat import V
from ...dtypes import name_of
from .formulas import stored


class Parameters:
    """Parameters are named in order of first use, so that equal layers print equal kernels."""

    def __init__(self) -> None:
        self.buffers: dict[str, str] = {}
        """The parameter for each buffer, by Inductor's name of the buffer."""
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.faults: dict[str, None] = {}
        self._numbers: dict[tuple[str, str], str] = {}

    def pointer(self, buffer: str) -> str:
        return self.buffers.setdefault(buffer, f"t{len(self.buffers)}")

    def number(self, code: str, type_: str) -> str:
        """The parameter for a number that the host computes with the Python `code`.

        `type_` must not be `Real`, since a launch infers `Real` from the kernel's tensors.
        """
        return self._numbers.setdefault((code, type_), f"n{len(self._numbers)}")

    def fault(self, name: str) -> str:
        self.faults[name] = None
        return name

    def signature(self) -> str:
        tensors = (
            f"{'const ' * (buffer not in self.written)}{name_of(stored(dtype_of(buffer)))}* {name}"
            for buffer, name in self.buffers.items()
        )
        numbers = (f"{type_} {name}" for (_, type_), name in self._numbers.items())
        return ", ".join([*tensors, *numbers, *(f"Fault {name}" for name in self.faults)])

    def arguments(self) -> list[str]:
        return [*self.buffers, *(code for code, _ in self._numbers)]


def variable_of(buffer: str) -> str:
    """The Python variable of a buffer. One that stands for a mutation uses the mutated buffer's."""
    return V.graph.scheduler.mutation_real_name.get(buffer, buffer)


def dtype_of(buffer: str) -> torch.dtype:
    return V.graph.get_dtype(buffer)


def python(size: object) -> str:
    return compat.pexpr(sympy.sympify(size))
