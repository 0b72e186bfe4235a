"""The last uses of each storage, and whether a new one races with them."""

import functools
import threading
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from ..origin import Origin, here
from . import reports
from .accesses import HOST, Access, Operand, Region
from .order import Order
from .uploads import Uploads

# For one storage: each stream's last read and last write of each region, from oldest to newest.
_History: TypeAlias = dict[int, dict[tuple[Region, bool], Access]]


class _Recycled(NamedTuple):
    """Each stream's last access to the memory that has been freed to the stream `owner`.

    A caching allocator gives a freed block to the next tensor of the same stream, without waiting.
    Which block a tensor gets depends on sizes and on the allocator, so every new tensor is assumed
    to reuse all of the freed blocks.
    """

    owner: int
    uses: dict[int, Access]


class Finder:
    def __init__(self) -> None:
        self.order = Order()
        self.reports: dict[int, str] = {}
        """By thread, the report of the first race that has not been raised yet."""
        self._device: dict[int, _History] = {}
        self._pinned: dict[int, _History] = {}
        self._freed: dict[int, _Recycled] = {}
        self._inherited: dict[int, _Recycled] = {}
        self._uploads = Uploads()

    @property
    def is_copying_pinned(self) -> bool:
        return bool(self._pinned)

    def allocate(self, memory: int, stream: int) -> None:
        self._device.pop(memory, None)
        if recycled := self._freed.get(stream):
            self._inherited[memory] = recycled

    def free(self, identity: int, streams: list[int]) -> None:
        """`streams` has the stream that allocated the memory, then those of `record_stream`."""
        self.order.events.pop(identity, None)
        self._inherited.pop(identity, None)
        if self._pinned.pop(identity, None):
            self._uploads.drop(identity)
        history = self._device.pop(identity, None)
        if not history or not streams:
            return
        owner, *recorded = streams
        uses = dict(self._freed[owner].uses) if owner in self._freed else {}
        for last in _last_uses(history):
            is_later = last.stream not in uses or uses[last.stream].position < last.position
            if is_later and not any(self.order.follows(each, last) for each in recorded):
                uses[last.stream] = last
        self._freed[owner] = _Recycled(owner, uses)

    def use(
        self,
        operator: str,
        stream: int,
        operands: list[Operand],
        origin: Origin,
        is_queued_copy: bool = False,
    ) -> None:
        """Check and record one operator's accesses.

        `stream` accesses the device memory. The host accesses the pinned memory, at once, unless
        the operator is a queued copy.
        """

        def accesses(user: int, *, pinned: bool) -> Iterator[tuple[int, Access]]:
            position = self.order.next_position(user)
            for name, is_write, memory, region in operands:
                if (memory < 0) == pinned:
                    yield memory, Access(operator, name, is_write, region, user, position, origin)

        for memory, access in accesses(stream if is_queued_copy else HOST, pinned=True):
            self._use_pinned(memory, access)
        for memory, access in accesses(stream, pinned=False):
            if recycled := self._inherited.get(memory):
                self._check_recycled(recycled, access)
            history = self._device.setdefault(memory, {})
            self._check(history, access)
            self._add(history, access)

    def catch_up(self) -> None:
        """Forget the pinned copies that the host knows to be done. Call it after each wait."""
        is_done = functools.partial(self.order.follows, HOST)
        self._found_changed(self._uploads.end(is_done))
        self._pinned = {
            memory: history
            for memory, history in self._pinned.items()
            if not all(map(is_done, _last_uses(history)))
        }

    def finish(self) -> None:
        self._found_changed(self._uploads.end(lambda _: True))

    def _use_pinned(self, memory: int, access: Access) -> None:
        history = self._pinned.get(memory, {})
        self._check(history, access)
        if access.is_write:
            self._uploads.drop(memory, access)
        if access.stream == HOST:
            return
        # Hash the bytes that an upload reads, unless a queued download will still change them.
        if not access.is_write and not any(self._racing(history, access._replace(stream=HOST))):
            self._found_changed(self._uploads.add(memory, access))
        self._add(self._pinned.setdefault(memory, history), access)

    def _racing(self, history: _History, access: Access) -> Iterator[Access]:
        for stream, accesses in history.items():
            if stream == access.stream:
                continue
            for earlier in reversed(accesses.values()):
                if self.order.follows(access.stream, earlier):
                    break
                if earlier.conflicts_with(access):
                    yield earlier

    def _check(self, history: _History, access: Access) -> None:
        for earlier in self._racing(history, access):
            self._found(reports.missing_wait(earlier, access), earlier, access.stream)

    def _check_recycled(self, recycled: _Recycled, access: Access) -> None:
        for earlier in recycled.uses.values():
            if earlier.stream != access.stream and not self.order.follows(access.stream, earlier):
                report = reports.early_reuse(earlier, access, recycled.owner)
                self._found(report, earlier, access.stream)

    def _found_changed(self, uploads: Iterator[Access]) -> None:
        for upload in uploads:
            self._found(reports.changed_upload(upload, here()), upload, HOST)

    def _add(self, history: _History, access: Access) -> None:
        accesses = history.setdefault(access.stream, {})
        if accesses and self.order.follows(HOST, next(reversed(accesses.values()))):
            accesses.clear()
        key = access.region, access.is_write
        accesses.pop(key, None)
        accesses[key] = access

    def _found(self, report: str, earlier: Access, stream: int) -> None:
        self.reports.setdefault(threading.get_ident(), report)
        # Continue as if the missing wait had been made, so that one mistake gives one error.
        self.order.wait_stream(stream, earlier.stream)


def _last_uses(history: _History) -> Iterator[Access]:
    return (next(reversed(accesses.values())) for accesses in history.values())
