"""One row of a backend's table of operators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .ways import Way


@dataclass(frozen=True)
class Operator:
    name: str
    """The qualified key, such as ``aten::add.Tensor``."""
    arguments: tuple[str, ...]
    """The signature's non-out arguments, to notice a PyTorch release that changed them."""
    ways: tuple[Way, ...]

    # The overloads to register, by qualified name. A `mutating` overload is served as its
    # signature reads: the kernel itself writes to the mutated arguments.
    functional: str | None = None
    inplace: str | None = None
    out: str | None = None
    mutating: str | None = None

    # How the operands are prepared for a kernel.
    pointwise: bool = False
    promote: Literal["none", "common", "float"] = "none"
    operands: tuple[str, ...] = ()
    """The arguments that take part in promotion."""

    # What the entry adds to the contract. For a custom operator, these fields are the contract.
    output: Callable[..., Any] | None = None
    """Takes the arguments as tensors, and returns a tuple with an `Output` for each result."""
    same_dtype: tuple[str, ...] = ()
    mutates: tuple[str, ...] = ()
    out_dtype: Literal["exact", "cast", "any"] = "exact"

    @property
    def forms(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.functional, self.inplace, self.out, self.mutating)))
