"""Queued copies from pinned memory. NumPy writes unseen, so their bytes are hashed."""

from collections.abc import Callable, Iterator

from ...bridge import native
from .accesses import Access, Region, end_of


class Uploads:
    def __init__(self) -> None:
        self._by_memory: dict[int, dict[Region, tuple[Access, int | None]]] = {}

    def add(self, memory: int, access: Access) -> Iterator[Access]:
        """Gives the last upload of the same bytes, if they have changed since."""
        uploads, digest = self._by_memory.setdefault(memory, {}), _digest(memory, access.region)
        earlier, before = uploads.get(access.region, (access, digest))
        uploads[access.region] = access, digest
        if before != digest:
            yield earlier

    def drop(self, memory: int, write: Access | None = None) -> None:
        """Of memory that has been freed, or those that a write which has been seen touches."""
        uploads = self._by_memory.pop(memory, {})
        if write and (kept := {k: v for k, v in uploads.items() if not v[0].conflicts_with(write)}):
            self._by_memory[memory] = kept

    def end(self, is_done: Callable[[Access], bool]) -> Iterator[Access]:
        """Gives those that are done, and whose bytes have changed."""
        for memory, uploads in self._by_memory.items():
            for region, (access, digest) in list(uploads.items()):
                if is_done(access):
                    del uploads[region]
                    if _digest(memory, region) not in (digest, None):
                        yield access
        self._by_memory = {memory: left for memory, left in self._by_memory.items() if left}


def _digest(memory: int, region: Region) -> int | None:
    """None if the memory has been freed."""
    return native.hash_pinned(memory, region[0], end_of(region) - region[0])
