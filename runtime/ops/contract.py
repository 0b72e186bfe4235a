"""What PyTorch fixes about an operator, whoever computes it. The manual explains each key."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Contract:
    overloads: tuple[str, ...] = ()
    """The qualified names of all of the operator's overloads."""

    check: Callable[..., None] | None = None
    meta: Callable[..., Any] | None = None
    uses_pytorch_meta: bool = True
    output: Callable[..., Any] | None = None
    structured: bool = True

    same_dtype: tuple[str, ...] = ()
    mutates: tuple[str, ...] = ()
    on_host: tuple[str, ...] = ()
    scalars_on_host: tuple[str, ...] = ()
    wraps: tuple[str, ...] = ()
    may_overlap: tuple[str, ...] = ()
    apart: tuple[str, ...] = ()
    enables_writes: tuple[str, ...] = ()
    compares: bool = False
    writes_expanded: bool = False
    warns_if_expanded: str | None = None
    keeps_out_shape: bool = False

    prologue: Callable[..., Any] | None = None
    composite: Callable[..., Any] | None = None
    on_cpu: Callable[..., Any] | None = None
    unsafe_in_autocast: str | None = None

    @property
    def has_rules(self) -> bool:
        return bool(self.check or self.meta or self.output)
