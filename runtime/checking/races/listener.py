"""Receives the bridge's reports of operators, copies and waits, and passes them to the finder."""

import functools
import threading
import warnings
from typing import Any

import torch

from ... import compat
from ...bridge import native
from ...config import config
from ..origin import here
from .accesses import HOST, Operand, device_of
from .finder import Finder

# This makes pytest end a traceback at the line of the test.
__tracebackhide__ = True

SYNC_MODES = ("default", "warn", "error")

_COPY = "aten::copy_"
# Tensor.numpy and Tensor.tolist are not operators, but each calls this operator before it reads.
_LEAVES_PYTORCH = "aten::resolve_neg"


class RaceError(RuntimeError):
    """Two pieces of work use the same memory, and nothing makes one wait for the other."""


class Listener:
    """csrc calls these methods by name, from any thread. `accesses` decodes a stream's number."""

    def __init__(self) -> None:
        self.finder: Finder | None = None
        self.sync_mode = "default"
        self._lock = threading.RLock()
        self._warned: dict[str, dict[Any, Any]] = {}

    def call(self, operator: str, stream: int, operands: list[Operand], waits: bool) -> None:
        if waits:
            self._report_wait(operator)
        with self._lock:
            if finder := self._caught_up():
                finder.use(operator, stream, operands, here())
                if waits:
                    _host_waits(finder, stream)
                _raise_race(finder)

    def call_on_cpu(self, operator: str, operands: list[Operand]) -> None:
        if operator == _LEAVES_PYTORCH or _uses_values(operator):
            name = "numpy() or tolist()" if operator == _LEAVES_PYTORCH else operator
            with self._lock:
                if finder := self._caught_up():
                    finder.use(name, HOST, operands, here())

    def copy(
        self,
        written: list[Operand],
        to_stream: int | None,
        read: list[Operand],
        from_stream: int | None,
        non_blocking: bool,
        is_host_dense: bool,
    ) -> None:
        """A side with no stream is on the host, and has an operand only if it is pinned."""
        stream = to_stream if from_stream is None else from_stream
        assert stream is not None
        crosses = to_stream is None or from_stream is None
        on_device, pinned = (read, written) if to_stream is None else (written, read)
        is_queued = not crosses or (non_blocking and is_host_dense and bool(pinned))
        # A non-blocking upload of pageable or strided memory is read into a buffer, with no wait.
        waits = not is_queued and not (non_blocking and from_stream is None)
        if waits:
            self._report_wait(f"A copy {'to' if to_stream is None else 'from'} the host")
        with self._lock:
            if not (finder := self._caught_up()):
                return
            # Between devices, the source's stream copies, and each stream waits for the other.
            other = stream if to_stream is None else to_stream
            finder.order.wait_stream(stream, other)
            origin = here()
            finder.use(_COPY, stream, read + written if is_queued else on_device, origin, is_queued)
            finder.order.wait_stream(other, stream)
            if waits:
                _host_waits(finder, stream)
            if not is_queued and pinned:
                finder.use(_COPY, HOST, pinned, origin)
            native.watch_cpu_operators(finder.is_copying_pinned)
            _raise_race(finder)

    def record_event(self, event: int, stream: int) -> None:
        with self._lock:
            if finder := self._caught_up():
                finder.order.events[event] = dict(finder.order.streams[stream])

    def wait_event(self, event: int, stream: int) -> None:
        with self._lock:
            if finder := self._caught_up():
                finder.order.wait(stream, finder.order.events.get(event, {}))

    def finish_event(self, event: int, has_waited: bool) -> None:
        with self._lock:
            if finder := self._caught_up():
                finder.order.wait(HOST, finder.order.events.get(event, {}))
                _host_waits(finder)
                if has_waited:
                    _raise_race(finder)

    def finish_stream(self, stream: int, has_waited: bool) -> None:
        with self._lock:
            if finder := self._caught_up():
                _host_waits(finder, stream)
                if has_waited:
                    _raise_race(finder)
        if has_waited:
            self._report_wait("Stream.synchronize")

    def finish_device(self, device: int) -> None:
        with self._lock:
            if finder := self._caught_up():
                _host_waits(finder, *(s for s in finder.order.streams if device_of(s) == device))
                _raise_race(finder, of_any_thread=True)

    def switch(self, is_finding: bool, sync_mode: str) -> None:
        """Set both modes. Turning the finder off raises any race that is still unreported."""
        with self._lock:
            finder = self._caught_up()
            self.finder = (finder or Finder()) if is_finding else None
            self.sync_mode = sync_mode
            native.set_race_listener(self if is_finding or sync_mode != "default" else None)
            if finder and not is_finding:
                native.watch_cpu_operators(False)
                finder.finish()
                _raise_race(finder, of_any_thread=True)

    def start_afresh(self) -> None:
        """For a forked child, which has neither its parent's queued work nor its threads."""
        self._lock = threading.RLock()
        self.finder = self.finder and Finder()

    def _caught_up(self) -> Finder | None:
        """The finder, updated with recent allocations and frees. The caller holds the lock."""
        changes = native.take_changes()
        if finder := self.finder:
            for identity, is_new, streams in changes:
                if is_new:
                    finder.allocate(identity, streams[0])
                else:
                    finder.free(identity, streams)
        return finder

    def _report_wait(self, what: str) -> None:
        if self.sync_mode == "default":
            return
        message = f"called a synchronizing {config.name} operation: {what} makes the host wait"
        origin = here()
        if self.sync_mode == "error":
            raise RuntimeError(f"{message}, {origin}")
        file = origin.file or config.name
        seen = self._warned.setdefault(file, {})
        warnings.warn_explicit(message, UserWarning, file, origin.line, registry=seen)


def _host_waits(finder: Finder, *streams: int) -> None:
    for stream in streams:
        finder.order.wait_stream(HOST, stream)
    finder.catch_up()
    native.watch_cpu_operators(finder.is_copying_pinned)


def _raise_race(finder: Finder, of_any_thread: bool = False) -> None:
    for thread in finder.reports:
        if of_any_thread or thread == threading.get_ident():
            raise RaceError(finder.reports.pop(thread))


@functools.cache
def _uses_values(operator: str) -> bool:
    """Whether a CPU operator itself accesses values. A composite's steps are reported singly."""
    if operator == _COPY:
        return True
    op = compat.lookup_op(operator)
    is_view = op.is_view or torch.Tag.inplace_view in op.tags
    return not is_view and compat.has_kernel_for_key(operator, "CPU")
