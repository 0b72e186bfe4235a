"""The last uses of each storage, and whether a new one races with them."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from ...bridge import native
from ..origin import Origin, here
from . import reports
from .accesses import HOST, Access, Operand, Region
from .order import Order

# For each stream, its last read and last write of each region. The latest comes last.
_History: TypeAlias = dict[int, dict[tuple[Region, bool], Access]]


class _Recycled(NamedTuple):
    """The last use, by each stream, of the memory that has been freed to the stream `owner`.

    A caching allocator gives a block to the next tensor of its stream without waiting. Which block
    that is depends on sizes and on the allocator, so every new tensor is taken to get them all.
    """

    owner: int
    uses: dict[int, Access]


class _Upload(NamedTuple):
    access: Access
    memory: int
    digest: int | None


class Finder:
    def __init__(self) -> None:
        self.order = Order()
        self.report: str | None = None
        """That of the first race which has not been raised."""
        self._device: dict[int, _History] = {}
        self._pinned: dict[int, _History] = {}
        self._freed: dict[int, _Recycled] = {}
        self._inherited: dict[int, _Recycled] = {}
        self._uploads: list[_Upload] = []

    @property
    def is_copying_pinned(self) -> bool:
        return bool(self._pinned)

    def allocate(self, memory: int, stream: int) -> None:
        self._device.pop(memory, None)
        if recycled := self._freed.get(stream):
            self._inherited[memory] = recycled

    def free(self, identity: int, streams: list[int]) -> None:
        """`streams` are the memory's own, and then those given to `record_stream`."""
        self.order.events.pop(identity, None)
        self._inherited.pop(identity, None)
        if self._pinned.pop(identity, None):
            self._uploads = [each for each in self._uploads if each.memory != identity]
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

    def use(self, operator: str, stream: int, operands: list[Operand]) -> None:
        origin, position = here(), self.order.next_position(stream)
        for argument, is_write, memory, region in operands:
            access = Access(operator, argument, is_write, region, stream, position, origin)
            if memory < 0:
                self._use_pinned(memory, access)
                continue
            if recycled := self._inherited.get(memory):
                self._check_recycled(recycled, access)
            history = self._device.setdefault(memory, {})
            self._check(history, access)
            self._add(history, access)

    def catch_up(self) -> None:
        """Call it when the host has learnt that some work is done."""
        done = [each for each in self._uploads if self.order.follows(HOST, each.access)]
        if done:
            self._check_unchanged(done, here())
            self._uploads = [u for u in self._uploads if not self.order.follows(HOST, u.access)]
        self._pinned = {
            memory: history
            for memory, history in self._pinned.items()
            if not all(self.order.follows(HOST, last) for last in _last_uses(history))
        }

    def finish(self) -> None:
        self._check_unchanged(self._uploads, here())

    def _use_pinned(self, memory: int, access: Access) -> None:
        history = self._pinned.get(memory, {})
        self._check(history, access)
        # NumPy writes unseen, so an upload's bytes are hashed, and again when it is known to be
        # done or they are next used. A write that has been seen leaves nothing more to find.
        same = [each for each in self._uploads if each.memory == memory]
        replaced = [each for each in same if each.access.region == access.region]
        self._check_unchanged(replaced, access.origin)
        stale = [each for each in same if each.access.conflicts_with(access)]
        if access.stream != HOST:
            stale += replaced
        if stale:
            self._uploads = [each for each in self._uploads if each not in stale]
        if access.stream == HOST:
            return
        if not access.is_write and not any(self._racing(history, access._replace(stream=HOST))):
            self._uploads.append(_Upload(access, memory, _digest(memory, access.region)))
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

    def _check_unchanged(self, uploads: list[_Upload], origin: Origin) -> None:
        for access, memory, digest in uploads:
            if _digest(memory, access.region) not in (digest, None):
                self._found(reports.changed_upload(access, origin), access, HOST)

    def _add(self, history: _History, access: Access) -> None:
        accesses = history.setdefault(access.stream, {})
        if accesses and self.order.follows(HOST, next(reversed(accesses.values()))):
            accesses.clear()
        key = access.region, access.is_write
        accesses.pop(key, None)
        accesses[key] = access

    def _found(self, report: str, earlier: Access, stream: int) -> None:
        self.report = self.report or report
        # As if the wait had been added, so that one mistake gives one error.
        self.order.wait_stream(stream, earlier.stream)


def _last_uses(history: _History) -> Iterator[Access]:
    return (next(reversed(accesses.values())) for accesses in history.values())


def _digest(memory: int, region: Region) -> int | None:
    """Of a dense region of pinned memory. None if that has been freed."""
    address, itemsize, sizes, _ = region
    return native.hash_pinned(memory, address, itemsize * math.prod(sizes))
