"""Controlling and seeing the slow ways in which an operator can be served."""

from ..bridge import native
from ..config import config
from ..environment import read_choice

_MODES = ("allow", "warn", "error")
_mode = read_choice("FALLBACK", _MODES, config.fallback)
native.set_fallback_mode(_mode)


class fallback:
    """Set what happens to an operator with no kernel: "allow", "warn" or "error".

    The mode holds for all threads, since backward runs in others. Used as a context manager, it
    restores the previous mode. An operator's own `fallback` in the schema comes first.
    """

    def __init__(self, mode: str) -> None:
        if mode not in _MODES:
            raise ValueError(f"Unknown fallback mode {mode!r}. Use one of: {', '.join(_MODES)}.")
        self._mode = mode
        self._previous = _exchange_mode(mode)

    def __enter__(self) -> None:
        _exchange_mode(self._mode)

    def __exit__(self, *exception: object) -> None:
        _exchange_mode(self._previous)


def fallback_counts() -> dict[str, int]:
    """How often each operator has run on the CPU in this process."""
    return native.fallback_counts()


def decomposition_counts() -> dict[str, int]:
    """How often each operator has been served by other operators, as its entry asks."""
    return native.decomposition_counts()


def staging_counts() -> dict[str, int]:
    """How often each operator has run on a host copy of memory that the host cannot address.

    These are NumPy kernels, and strided or casting copies. The CPU fallback is counted apart.
    """
    return native.staging_counts()


def device_kernel_counts() -> dict[str, int]:
    """How often each operator has been served by its `device_kernel`."""
    return native.device_kernel_counts()


def _exchange_mode(mode: str) -> str:
    global _mode
    previous, _mode = _mode, mode
    native.set_fallback_mode(mode)
    return previous
