"""Controlling and counting the ways in which calls are served."""

from collections import Counter
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from ..bridge import native
from ..config import config
from ..environment import read_choice
from .registration import FUSED, operator_of
from .ways import Composite, Cpu, Decomposition, DeviceKernel, Expression, Formula, Tolerance

_MODES = ("allow", "warn", "error")


class _Mode:
    """A mode of the bridge. The constructor sets it, and `__exit__` restores the previous mode."""

    _current: ClassVar[str]
    _tell_bridge: ClassVar[Callable[[str], None]]

    def __init__(self, mode: str) -> None:
        if mode not in _MODES:
            what = type(self).__name__
            raise ValueError(f"Unknown {what} mode {mode!r}. Use one of: {', '.join(_MODES)}.")
        self._mode, self._previous = mode, self._current
        self._set(mode)

    def __enter__(self) -> None:
        self._set(self._mode)

    def __exit__(self, *exception: object) -> None:
        self._set(self._previous)

    @classmethod
    def _set(cls, mode: str) -> None:
        cls._current = mode
        cls._tell_bridge(mode)


class fallback(_Mode):
    """Set what happens to an operator with no kernel: "allow", "warn" or "error".

    The mode holds for all threads, since backward runs in other threads. Used as a context manager,
    it restores the previous mode. An operator's own `fallback` in the schema takes precedence.
    """

    _tell_bridge = native.set_fallback_mode


class staging(_Mode):
    """Set what happens to work that would be copied to the host: "allow", "warn" or "error".

    That is the work which `staging_counts` counts. The mode holds for all threads. Used as a
    context manager, it restores the previous mode.
    """

    _tell_bridge = native.set_staging_mode


fallback._set(read_choice("FALLBACK", _MODES, config.fallback))
staging._set(read_choice("STAGING", _MODES, config.staging))


class Served(NamedTuple):
    operator: str
    kind: str
    """The `kind` of a `Way`, or "staged"."""
    accuracy: Tolerance | None


def served() -> Counter[Served]:
    """How often each way has served each operator in this process."""
    counts: Counter[Served] = Counter()
    for name, kind, position, calls in native.read_tallies():
        operator = operator_of(name) if position >= 0 else None
        way = operator.ways[position] if operator else FUSED.get(name)
        counts[Served(name, kind, way.accuracy if way else None)] += calls
    return counts


def fallback_counts() -> dict[str, int]:
    """How often each operator has run on the CPU in this process."""
    return _counts(Cpu.kind)


def decomposition_counts() -> dict[str, int]:
    """How often each operator has been served by other operators, as its entry asks."""
    return _counts(Expression.kind, Decomposition.kind, Composite.kind)


def staging_counts() -> dict[str, int]:
    """How often each operator has worked on a host copy of the device's memory.

    These are collectives and, where the host cannot address that memory, NumPy kernels and the
    copies that the driver does not make. The CPU fallback is counted apart.
    """
    return _counts("staged")


def device_kernel_counts() -> dict[str, int]:
    """How often each operator has been served by a `device_kernel` or a generated kernel."""
    return _counts(DeviceKernel.kind, Formula.kind)


def _counts(*kinds: str) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for name, kind, _, calls in native.read_tallies():
        if kind in kinds:
            counts[name] += calls
    return dict(counts)
