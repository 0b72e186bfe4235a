"""One use of memory by one stream."""

import operator
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..origin import Origin

HOST = -1
"""The stream number of the host's own accesses to pinned memory, which finish at once."""

Region: TypeAlias = tuple[int, int, tuple[int, ...], tuple[int, ...]]
"""A tensor's address, item size, sizes and strides."""

Operand: TypeAlias = tuple[str, bool, int, Region]
"""An argument's name (empty for a result), whether it is written, its memory, and its region.

The memory is a number that identifies the storage. It is negative for pinned memory.
"""

_MOST_WORK = 100_000


class Access(NamedTuple):
    operator: str
    argument: str
    is_write: bool
    region: Region
    stream: int
    position: int
    """The position of the access in its stream's queue."""
    origin: Origin

    def conflicts_with(self, other: "Access") -> bool:
        return (self.is_write or other.is_write) and _share_bytes(self.region, other.region)


def device_of(stream: int) -> int:
    return stream >> 8


def id_of(stream: int) -> int:
    return stream & 0xFF


def end_of(region: Region) -> int:
    address, itemsize, sizes, strides = region
    return address + itemsize * (1 + sum(map(operator.mul, sizes, strides)) - sum(strides))


def _share_bytes(first: Region, second: Region) -> bool:
    lower, upper = sorted((first, second))
    if end_of(lower) <= upper[0]:
        return False
    # Overlapping spans need not share bytes: streams may write different columns of one matrix.
    try:
        return np.shares_memory(_as_array(first), _as_array(second), max_work=_MOST_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def _as_array(region: Region) -> np.ndarray[Any, Any]:
    """An array over the region's addresses, for np.shares_memory. It must never be read."""
    address, itemsize, sizes, strides = region
    # NumPy allows at most 64 dimensions, so those of size 1 are dropped.
    kept = [(size, step * itemsize) for size, step in zip(sizes, strides, strict=True) if size > 1]
    interface = {
        "version": 3,
        "data": (address, True),
        "typestr": f"|V{itemsize}",
        "shape": tuple(size for size, _ in kept),
        "strides": tuple(step for _, step in kept),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))
