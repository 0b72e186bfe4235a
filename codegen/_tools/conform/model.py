"""What a run consists of and what it finds, as both the command and its workers see it."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from ..._errors import BackendgenError


class ConformError(BackendgenError):
    """The run cannot take place. The message says why, and what to do."""


class Check(enum.StrEnum):
    FORWARD = "forward"
    STRIDED = "strided"
    GRADIENT = "gradient"
    LAYOUT = "layout"
    INPLACE = "inplace"
    OUT = "out"
    ERRORS = "errors"
    MODULE = "module"
    STRESS = "stress"


class Status(enum.StrEnum):
    """How a case ended, from best to worst."""

    SKIPPED = "skipped"
    NATIVE = "native"
    DECOMPOSED = "decomposed"
    # Native, but computed on a host copy of memory that the host cannot address.
    STAGED = "staged"
    # Right, on a backend that does not tell what it sends to the CPU.
    RIGHT = "right"
    FALLBACK = "fallback"
    WRONG = "wrong"
    ERROR = "error"
    TIMEOUT = "timeout"
    CRASH = "crash"

    @property
    def is_on_device(self) -> bool:
        return self in (Status.NATIVE, Status.DECOMPOSED)

    @property
    def is_native(self) -> bool:
        return self.is_on_device or self is Status.STAGED

    @property
    def is_right(self) -> bool:
        return self.is_native or self in (Status.RIGHT, Status.FALLBACK)

    @property
    def is_failure(self) -> bool:
        return not self.is_right and self is not Status.SKIPPED

    @property
    def severity(self) -> int:
        return list(Status).index(self)


@dataclass(frozen=True)
class Case:
    """One check of one OpInfo or ModuleInfo in one dtype, over all of its samples."""

    operator: str
    dtype: str
    check: Check

    def __str__(self) -> str:
        return f"{self.operator} {self.dtype} {self.check}"


@dataclass(frozen=True)
class Failure:
    """One sample that failed. `sample` is None if the case ended before its first sample."""

    sample: int | None
    arguments: str
    message: str
    traceback: str = ""


@dataclass(frozen=True)
class Result:
    case: Case
    status: Status
    seconds: float = 0.0
    calls: int = 0
    failed_calls: int = 0
    failures: tuple[Failure, ...] = ()
    fallbacks: tuple[str, ...] = ()
    decompositions: tuple[str, ...] = ()
    staged: tuple[str, ...] = ()
    # The reason why calls could not be judged, and how many there were.
    left_out: dict[str, int] = field(default_factory=dict)
    # Calls that differed from the CPU's result, but matched a double-precision reference.
    precise_calls: int = 0
    # Calls that were right only within the tolerance of a known failure.
    loosened_calls: int = 0


@dataclass(frozen=True)
class Backend:
    package: str
    device: str
    torch_version: str
    counts_fallbacks: bool
    counts_staging: bool


@dataclass(frozen=True)
class CoreOperator:
    """An ATen operator tagged `core`, the overloads that serve it, and which lack a kernel."""

    name: str
    forms: tuple[str, ...]
    missing: tuple[str, ...]


@dataclass(frozen=True)
class Survey:
    """What a worker finds once it has imported the backend and the database."""

    backend: Backend
    operators: tuple[str, ...]
    cases: tuple[Case, ...]
    core: tuple[CoreOperator, ...]
