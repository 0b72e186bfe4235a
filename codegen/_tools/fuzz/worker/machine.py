"""Running the lines of a program on one device. See Note [Programs are text]."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import CodeType
from typing import Any

import torch
from torch import Tensor

from ...conform.worker.trial import default_dtype, tensors_in

_BACKWARD_FUNCTIONS = (torch.autograd.grad, Tensor.backward)
_NARROW_DTYPE = re.compile(r"torch\.(b?float16|float32|complex64)\b")


@dataclass(frozen=True)
class Call:
    """A call of PyTorch's Python interface."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def operator(self) -> str:
        """The operator's name without underscores. For a backward pass, its root node's name."""
        function: Any = self.function
        if self.is_backward:
            return type(self.read[0].grad_fn).__name__
        is_property = function.__name__ == "__get__"
        return str((function.__self__ if is_property else function).__name__).strip("_")

    @property
    def written(self) -> list[Tensor]:
        name = self.function.__name__
        is_in_place = name.endswith("_") and not name.endswith("__")
        if is_in_place or name in ("__setitem__", "__iand__", "__ior__", "__ixor__"):
            return tensors_in(self.args[0])
        return tensors_in(self.kwargs.get("out"))

    @property
    def read(self) -> list[Tensor]:
        return tensors_in((self.args, self.kwargs | {"out": None}))

    @property
    def is_elementwise(self) -> bool:
        return _is_pointwise(self.operator)

    @property
    def is_backward(self) -> bool:
        return self.function in _BACKWARD_FUNCTIONS


def runs_backward(line: str) -> bool:
    """Whether a line that has not run yet will make a call for which `Call.is_backward` holds."""
    return any(f".{function.__name__}(" in line for function in _BACKWARD_FUNCTIONS)


@functools.cache
def _is_pointwise(operator: str) -> bool:
    if operator in ("copy", "to", "setitem", "fill", "floor_divide", "where"):
        return True
    if operator in ("min", "max"):
        return False
    packet: Any = getattr(torch.ops.aten, operator, None)
    overloads = [getattr(packet, name) for name in packet.overloads()] if packet else []
    return any(torch.Tag.pointwise in overload.tags for overload in overloads)


class Machine:
    def __init__(self, device: str, lines: Iterable[str] = ()) -> None:
        self.variables: dict[str, Any] = {}
        self._names = {
            "torch": torch,
            "F": torch.nn.functional,
            "nan": math.nan,
            "inf": math.inf,
            "device": device,
        }
        for line in lines:
            self.run(line)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: each for name, each in self.variables.items() if isinstance(each, Tensor)}

    def run(self, line: str) -> None:
        exec(_compiled(line), self._names, self.variables)

    def run_in_double(self, line: str) -> None:
        """Run the line with the default dtype, and each inexact dtype it names, made double."""

        def widened(match: re.Match[str]) -> str:
            return "torch.complex128" if "complex" in match[1] else "torch.float64"

        with default_dtype(torch.float64):
            self.run(_NARROW_DTYPE.sub(widened, line))


def is_in_a_graph(tensor: Tensor) -> bool:
    try:
        return tensor.grad_fn is not None or tensor.requires_grad
    except RuntimeError:
        # Reading grad_fn raises for a view from a multi-output operator, such as unbind, after its
        # base was written to.
        return False


@functools.lru_cache(maxsize=256)
def _compiled(line: str) -> CodeType:
    return compile(line, "<program>", "exec")
