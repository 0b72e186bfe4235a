"""What the schema says about one operator, in the form that the bridge reads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class DeviceKernel:
    """A C function in the driver's library, and the calls that it accepts."""

    function: str
    arguments: Mapping[str, tuple[str, ...]]
    """The dtypes that each tensor argument may have, once promoted."""
    results: Mapping[str, tuple[str, ...]]
    contiguous: bool
    inplace_safe: bool


@dataclass(frozen=True)
class Operator:
    """One schema entry, resolved against ATen."""

    name: str
    """The qualified key, such as ``aten::add.Tensor``."""
    arguments: tuple[str, ...]
    """The signature's non-out arguments, to notice a PyTorch release that changed them."""

    # The overloads to register, by qualified name. A `mutating` overload is served as its
    # signature reads: the kernel itself writes to the mutated arguments.
    functional: str | None = None
    inplace: str | None = None
    out: str | None = None
    mutating: str | None = None

    # The ways to serve a call, in the order in which they are tried.
    device_kernel: DeviceKernel | None = None
    kernel: Callable[..., Any] | None = None
    """A function of NumPy arrays."""
    function: Callable[..., Any] | None = None
    """A function of tensors, which takes every argument by position."""
    decompose: bool = False
    fallback: Literal["allow", "warn", "error"] | None = None

    output: Callable[..., Any] | None = None
    """Takes the arguments as tensors, and returns a tuple with an `Output` for each result."""
    pointwise: bool = False
    promote: Literal["none", "common", "float"] = "none"
    operands: tuple[str, ...] = ()
    """The arguments that take part in promotion."""
    same_dtype: tuple[str, ...] = ()
    dtypes: tuple[str, ...] | None = None
    """The dtypes that `kernel` accepts, as attributes of torch, such as ``float32``."""
    mutates: tuple[str, ...] = ()
    """Arguments that are written although the signature does not say so."""
    widen: bool = True
    inplace_safe: bool = False
    out_dtype: Literal["exact", "cast", "any"] = "exact"
