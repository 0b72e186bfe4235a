"""Queued copies from pinned memory. Their bytes are hashed, to detect writes such as NumPy's."""

from collections.abc import Callable, Iterator

from ...bridge import native
from .accesses import Access, Region, end_of


class Uploads:
    def __init__(self) -> None:
        self._by_memory: dict[int, dict[Region, tuple[Access, int | None]]] = {}

    def add(self, memory: int, access: Access) -> Iterator[Access]:
        """Record an upload. Yields the previous upload of the region if its bytes have changed."""
        uploads, digest = self._by_memory.setdefault(memory, {}), _digest(memory, access.region)
        earlier, before = uploads.get(access.region, (access, digest))
        uploads[access.region] = access, digest
        if before != digest:
            yield earlier

    def drop(self, memory: int, write: Access | None = None) -> None:
        """Forget the uploads from `memory`: all of them, or only those that `write` overlaps."""
        uploads = self._by_memory.pop(memory, {})
        if write and (kept := {k: v for k, v in uploads.items() if not v[0].conflicts_with(write)}):
            self._by_memory[memory] = kept

    def end(self, is_done: Callable[[Access], bool]) -> Iterator[Access]:
        """Forget the uploads that are done, and yield any of them whose bytes have changed."""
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
