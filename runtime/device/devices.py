"""Counting, choosing and describing devices."""

from dataclasses import dataclass
from typing import TypeAlias

import torch

from ..bridge import native
from ..config import config

DeviceLike: TypeAlias = torch.device | str | int | None


def device_index(device: DeviceLike) -> int:
    """The index that `device` means. None, and a device with no index, mean the current one."""
    if isinstance(device, str):
        device = torch.device(device)
    if isinstance(device, torch.device):
        if device.type != config.name:
            raise ValueError(f"Expected a {config.name} device, but got: {device}")
        device = device.index
    if device is None:
        device = current_device()
    if not 0 <= device < device_count():
        raise RuntimeError(
            f"There is no device {config.name}:{device}: "
            f"torch.{config.name}.device_count() is {device_count()}."
        )
    return device


def is_available() -> bool:
    return device_count() > 0


def device_count() -> int:
    return native.device_count()


def current_device() -> int:
    """The index of this thread's current device."""
    return torch.accelerator.current_device_index()


def set_device(device: DeviceLike) -> None:
    """Make `device` this thread's current device. A negative index does nothing."""
    if not _is_negative(device):
        torch.accelerator.set_device_index(device_index(device))


def synchronize(device: DeviceLike = None) -> None:
    """Wait for the work on all streams of a device."""
    # torch.profiler calls this even where there is no device.
    if device is not None or is_available():
        torch.accelerator.synchronize(device_index(device))


class device(torch.accelerator.device_index):
    """A context with another current device. None or a negative index changes nothing."""

    def __init__(self, device: DeviceLike) -> None:
        super().__init__(None if device is None or _is_negative(device) else device_index(device))


class device_of(device):
    """A context whose current device is that of a tensor or storage, if it is on this backend."""

    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == config.name else None)


@dataclass(frozen=True)
class _DeviceProperties:
    name: str
    total_memory: int
    major: int
    minor: int


def get_device_name(device: DeviceLike = None) -> str:
    return native.device_name(device_index(device))


def get_device_capability(device: DeviceLike = None) -> tuple[int, int]:
    """A CUDA compute capability. Scripts test for 8.0 before they use bfloat16."""
    device_index(device)
    return (8, 0) if config.has_dtype("bfloat16") else (7, 0)


def get_device_properties(device: DeviceLike = None) -> _DeviceProperties:
    _, total = torch.accelerator.get_memory_info(device_index(device))
    return _DeviceProperties(get_device_name(device), total, *get_device_capability(device))


def _is_negative(device: DeviceLike) -> bool:
    return isinstance(device, int) and device < 0
