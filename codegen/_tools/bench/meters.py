"""How time and memory are measured, here and in the project's own benchmarks."""

import ctypes
import math
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Work = Callable[[], object]

_WARM_UP_ROUNDS = 2
_FEWEST_ROUNDS = 7


class Timing(NamedTuple):
    """The medians of the ratio ours / reference, and of each side's time in seconds."""

    ratio: float
    ours: float
    reference: float


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_in_turn(
    ours: Work, reference: Work, duration: float, patience: float = math.inf
) -> Timing:
    """Alternate the two for `duration` seconds, so that a change in load affects both alike.

    Once `patience` seconds have passed, stop after at least one warm-up pair and one timed pair.
    """
    limit = time.perf_counter() + patience
    for _ in range(_WARM_UP_ROUNDS):
        ours(), reference()
        if time.perf_counter() > limit:
            break
    rounds: list[tuple[float, float, float]] = []
    deadline = time.perf_counter() + duration
    while len(rounds) < _FEWEST_ROUNDS or time.perf_counter() < deadline:
        first, second = seconds(ours), seconds(reference)
        rounds.append((first / second, first, second))
        if time.perf_counter() > limit:
            break
    return Timing(*map(statistics.median, zip(*rounds, strict=True)))


def process_bytes(field: str) -> int:
    """A size that Linux keeps for this process, such as VmRSS."""
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def restart_peak() -> None:
    """Lower the high-water mark, VmHWM, to the memory that is in use now."""
    # Freed memory that malloc retains is still resident, so reusing it would not raise the peak.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
