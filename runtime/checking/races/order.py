"""The ordering that the program's waits guarantee, as vector clocks."""

from collections import defaultdict
from typing import TypeAlias

from .accesses import HOST, Access

Clock: TypeAlias = dict[int, int]
"""For each stream, the last position in its queue that is certain to have finished."""


class Order:
    def __init__(self) -> None:
        self.streams: defaultdict[int, Clock] = defaultdict(dict)
        """By stream, the work that precedes its next work. HOST's clock applies to all streams."""
        self.events: dict[int, Clock] = {}

    def next_position(self, stream: int) -> int:
        clock = self.streams[stream]
        clock[stream] = clock.get(stream, 0) + 1
        return clock[stream]

    def wait(self, stream: int, awaited: Clock) -> None:
        clock = self.streams[stream]
        for other, position in awaited.items():
            if position > clock.get(other, 0):
                clock[other] = position

    def wait_stream(self, stream: int, awaited: int) -> None:
        self.wait(stream, self.streams[awaited])

    def follows(self, stream: int, access: Access) -> bool:
        """Whether the next work on `stream` is certain to come after `access`."""
        return access.position <= max(
            self.streams[stream].get(access.stream, 0), self.streams[HOST].get(access.stream, 0)
        )
