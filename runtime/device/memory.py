"""The caching allocator's statistics, in bytes."""

from typing import Any

import torch

from ..config import config
from .devices import DeviceLike, device_index

# The rows of a summary, each with its key in `memory_stats` and whether an abbreviated one has it.
_ROWS = (
    ("Allocated memory", "allocated_bytes", True),
    ("Active memory", "active_bytes", False),
    ("Requested memory", "requested_bytes", False),
    ("Reserved memory", "reserved_bytes", True),
    ("Allocations", "allocation", False),
    ("Reserved blocks", "segment", False),
)
_COLUMNS = ("current", "peak", "allocated", "freed")


def empty_cache() -> None:
    """Give cached memory that no tensor uses back to the driver."""
    torch.accelerator.empty_cache()


def memory_stats(device: DeviceLike = None) -> dict[str, Any]:
    return torch.accelerator.memory_stats(device_index(device))


def memory_summary(device: DeviceLike = None, abbreviated: bool = False) -> str:
    """`memory_stats` as a table to print."""
    index = device_index(device)
    stats = memory_stats(index)
    table = [[f"{config.name}:{index}", *_COLUMNS]]
    for label, key, is_main in _ROWS:
        if is_main or not abbreviated:
            unit = " B" if key.endswith("_bytes") else ""
            table.append([label, *(f"{stats[f'{key}.all.{each}']:,}{unit}" for each in _COLUMNS)])
    lines = [f"{label:<16}" + "".join(f" {cell:>18}" for cell in cells) for label, *cells in table]
    failures = f"Out of memory: {stats['num_ooms']}. Retries: {stats['num_alloc_retries']}."
    return "\n".join([*lines, failures])


def memory_allocated(device: DeviceLike = None) -> int:
    return torch.accelerator.memory_allocated(device_index(device))


def max_memory_allocated(device: DeviceLike = None) -> int:
    return torch.accelerator.max_memory_allocated(device_index(device))


def memory_reserved(device: DeviceLike = None) -> int:
    return torch.accelerator.memory_reserved(device_index(device))


def max_memory_reserved(device: DeviceLike = None) -> int:
    return torch.accelerator.max_memory_reserved(device_index(device))


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    torch.accelerator.reset_peak_memory_stats(device_index(device))


def reset_accumulated_memory_stats(device: DeviceLike = None) -> None:
    torch.accelerator.reset_accumulated_memory_stats(device_index(device))


def mem_get_info(device: DeviceLike = None) -> tuple[int, int]:
    """The device's free and total memory."""
    return torch.accelerator.get_memory_info(device_index(device))
