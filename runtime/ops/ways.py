"""The ways in which a call can be served.

An operator has an ordered list of ways, and a call goes to the first that accepts it. The generator
builds that list from these same classes, so this module must not import torch. In the generator, a
`function` is its spelling in the schema. In a backend, a Python `function` is the callable itself.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from ..dtypes import IN_KERNELS, NAMES


class Tolerance(NamedTuple):
    """An error that has been declared acceptable."""

    rtol: float = 0.0
    atol: float = 0.0

    def widened(self, other: "Tolerance") -> "Tolerance":
        return Tolerance(max(self.rtol, other.rtol), max(self.atol, other.atol))


@dataclass(frozen=True, kw_only=True)
class Way:
    kind: ClassVar[str]
    # How far its results may lie from the right ones, if that is more than usual.
    accuracy: Tolerance | None = None
    # If False, the way raises under torch.use_deterministic_algorithms(True).
    deterministic: bool = True

    def accepts(self, dtype: str | None, tensors: Mapping[str, str]) -> bool:
        """Predict whether the bridge would choose this way, for tools that do not make the call.

        `dtype` is the promoted dtype, or else the first tensor's. `tensors` has the dtype of each
        tensor argument after promotion, and of any result that is known.
        """
        return True


@dataclass(frozen=True)
class DeviceKernel(Way):
    """The owner's function, in C or Python. It may still decline a call that it accepts."""

    kind = "device kernel"
    function: str
    """A C name, or ``module.name``."""
    arguments: Mapping[str, tuple[str, ...]]
    """The dtypes that each tensor argument may have, as PyTorch sees them."""
    results: Mapping[str, tuple[str, ...]]
    """The dtypes that each result may have. A result that is a number has none."""
    contiguous: bool = True
    inplace_safe: bool = False
    layouts: Mapping[str, str] = field(default_factory=dict)
    open_results: tuple[int, ...] = ()
    """The positions of the results whose shapes the kernel itself decides."""
    metadata: tuple[tuple[str, str], ...] = ()
    """For each of the kernel's last parameters, the argument and the metadata field to pass."""

    def accepts(self, dtype: str | None, tensors: Mapping[str, str]) -> bool:
        listed = {**self.arguments, **self.results}
        return all(tensors[name] in listed[name] for name in tensors.keys() & listed.keys())


@dataclass(frozen=True)
class Formula(Way):
    """The generated kernel of the entry's `formula`, which the bridge launches by itself."""

    kind = "generated kernel"
    function: str
    """The kernel, as ``source.name``."""
    dtypes: tuple[str, ...]
    tensors: tuple[str, ...] = ()
    """The arguments that the kernel takes element by element, in its order."""
    numbers: tuple[str, ...] = ()
    tests: tuple[tuple[str, str | bool | None], ...] = ()
    """An argument and a value for each option of the kernel, which is set if they are equal."""
    widens: bool = True
    """Whether the kernels for half dtypes compute in float32, just as the float32 kernel does."""

    def accepts(self, dtype: str | None, tensors: Mapping[str, str]) -> bool:
        return dtype is None or dtype in self.dtypes


@dataclass(frozen=True)
class Launcher(Way):
    """A function of tensors that launches generated kernels. It may still decline a call."""

    kind = "generated kernel"
    function: Any
    dtypes: tuple[str, ...] = IN_KERNELS
    contiguous: bool = False
    inplace_safe: bool = False
    when_empty: bool = False

    def accepts(self, dtype: str | None, tensors: Mapping[str, str]) -> bool:
        return dtype is None or dtype in self.dtypes


@dataclass(frozen=True)
class NumpyKernel(Way):
    """A function of arrays. It counts as "staged" if the host cannot address device memory."""

    kind = "kernel"
    function: Any
    dtypes: tuple[str, ...] | None = None
    widen: bool = True
    inplace_safe: bool = False
    in_blocks: bool = False
    """A large call may be split, since each result depends only on the operands at its place."""

    def accepts(self, dtype: str | None, tensors: Mapping[str, str]) -> bool:
        return dtype is None or dtype in (self.dtypes or NAMES)


@dataclass(frozen=True, kw_only=True)
class _WithOtherOperators(Way):
    dtypes: tuple[str, ...] | None = None
    """Set if a NumPy kernel follows: this way then takes only the dtypes of generated kernels."""

    def accepts(self, dtype: str | None, tensors: Mapping[str, str]) -> bool:
        return dtype is None or self.dtypes is None or dtype in self.dtypes


@dataclass(frozen=True)
class Expression(_WithOtherOperators):
    """The schema's function of tensors, which takes every argument by position."""

    kind = "expression"
    function: Any


@dataclass(frozen=True)
class Decomposition(_WithOtherOperators):
    kind = "decomposition"


@dataclass(frozen=True)
class Composite(_WithOtherOperators):
    """The contract's function of tensors, for an operator that the CPU does not have."""

    kind = "composite"
    function: Any


@dataclass(frozen=True)
class Fused(Way):
    """The route from one of PyTorch's composites to the chip's operator.

    It is registered above autograd, and so is in no operator's list of ways.
    """

    kind = "fused"
    name: str
    call: Any
    when: Any = None
    has_gradient: bool = True
    """If not, backward differentiates the composite."""


@dataclass(frozen=True)
class Cpu(Way):
    """PyTorch's own kernel. It raises if the fallback mode forbids it."""

    kind = "fallback"
    mode: Literal["allow", "warn", "error"] | None = None
    """The entry's own `fallback`, which overrides the backend's mode."""


def first_accepting(ways: Iterable[Way], dtype: str | None, tensors: Mapping[str, str]) -> Way:
    return next(way for way in ways if way.accepts(dtype, tensors))
