"""Turning the race finder and the sync debug mode on and off."""

import contextlib
import os
import sys
from collections.abc import Iterator

from ...bridge import native
from .listener import SYNC_MODES, Listener, RaceError

_listener = Listener()
os.register_at_fork(after_in_child=_listener.start_afresh)


class sanitize:
    """Raise `RaceError` from now on where work on a stream, or the host, lacks a wait.

    The setting holds for all threads, since backward runs in other threads. Used as a context
    manager, it restores the previous state. `sanitize(False)` turns the checks off.
    """

    def __init__(self, enabled: bool = True) -> None:
        self._enabled, self._previous = bool(enabled), _listener.finder is not None
        self.__enter__()

    def __enter__(self) -> None:
        _listener.switch(self._enabled, _listener.sync_mode)

    def __exit__(self, *exception: object) -> None:
        _listener.switch(self._previous, _listener.sync_mode)


def set_sync_debug_mode(debug_mode: int | str) -> None:
    """Set what a call that makes the host wait does: "default", "warn" or "error", or 0 to 2."""
    mode = dict(enumerate(SYNC_MODES)).get(debug_mode, debug_mode)  # type: ignore[arg-type]
    if mode not in SYNC_MODES:
        raise RuntimeError(
            f"Unknown sync debug mode {debug_mode!r}. Use one of: {', '.join(SYNC_MODES)}, or "
            "its position."
        )
    _listener.switch(_listener.finder is not None, str(mode))


def get_sync_debug_mode() -> int:
    return SYNC_MODES.index(_listener.sync_mode)


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Hide this thread's work from the finder. See Note [The watcher sees the program]."""
    before = native.set_unwatched(True)
    try:
        yield
    finally:
        native.set_unwatched(before)


def end_at_exit() -> None:
    """No thread may call the listener while the interpreter is torn down."""
    try:
        _listener.switch(False, "default")
    except RaceError as error:
        print(f"RaceError: {error}", file=sys.stderr)
