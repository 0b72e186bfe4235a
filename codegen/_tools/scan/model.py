"""What the command and its worker tell each other."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ..._runtime.ops import ways

PHASES = ("forward", "backward", "optimizer")


class Way(StrEnum):
    """The kind of way that serves a call."""

    DEVICE_KERNEL = ways.DeviceKernel.kind
    GENERATED_KERNEL = ways.Formula.kind
    KERNEL = ways.NumpyKernel.kind
    EXPRESSION = ways.Expression.kind
    DECOMPOSITION = ways.Decomposition.kind
    COMPOSITE = ways.Composite.kind
    """A contract's `composite`, or PyTorch's own."""
    FUSED = ways.Fused.kind
    BRIDGE = "bridge"
    FALLBACK = ways.Cpu.kind

    @property
    def uses_others(self) -> bool:
        return self in (Way.EXPRESSION, Way.DECOMPOSITION, Way.COMPOSITE, Way.FUSED)


class TensorType(NamedTuple):
    """An argument or a result, as a device kernel would get it."""

    name: str
    """Its name in the kernel's prototype."""
    dtype: str
    call: str
    """The dtype in which its call is made."""


class Need(NamedTuple):
    operator: str
    """The qualified key of its group, such as ``aten::add.Tensor``."""
    dtype: str
    way: Way
    tensors: frozenset[TensorType] = frozenset()


@dataclass
class Usage:
    """The calls of one operator that are served in one way."""

    operator: str
    way: Way
    calls: Counter[str] = field(default_factory=Counter)
    """By phase."""
    dtypes: set[str] = field(default_factory=set)
    tensors: set[TensorType] = field(default_factory=set)
    seconds: float = 0.0
    """The operator's own time, without that of operators it calls. 0 if `way.uses_others`."""
    uses: set[str] = field(default_factory=set)


@dataclass
class Recording:
    usages: dict[tuple[str, Way], Usage] = field(default_factory=dict)
    decompositions: dict[str, set[Need] | None] = field(default_factory=dict)
    """What PyTorch's decomposition of an operator with no kernel would need. None if it failed."""
    untraced: dict[str, str] = field(default_factory=dict)
    """Operators whose inner calls could not all be followed, with the reason."""
    refused: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The calls that have a tensor of a dtype that the device lacks, by operator and dtype."""
    sparse: Counter[str] = field(default_factory=Counter)
    """The calls on sparse tensors that run on the CPU whatever the schema has, by operator."""
    copies: Counter[frozenset[str]] = field(default_factory=Counter)
    """The calls that need the driver's `copy_tensor`, by the dtypes that they copy."""


@dataclass(frozen=True)
class Program:
    target: str
    """A script, or MODULE:FUNCTION."""
    arguments: tuple[str, ...]
    inputs: tuple[tuple[tuple[int, ...], str], ...]
    """The shape and dtype of each input of a model."""
    steps: int | None
    is_model: bool


@dataclass(frozen=True)
class Outcome:
    recording: Recording
    device: str
    """Where the recorded calls ran."""
    finished: bool
