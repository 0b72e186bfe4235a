"""The device's module, `torch.<name>`. It follows `torch.cuda` wherever the notion applies."""

import sys as _sys

import torch as _torch
from torch import OutOfMemoryError

from .checking.races.listener import RaceError
from .checking.races.session import get_sync_debug_mode, sanitize, set_sync_debug_mode
from .checking.session import VerificationError, verify
from .config import config as _config
from .device import amp
from .device.devices import (
    current_device,
    device,
    device_count,
    device_of,
    get_device_capability,
    get_device_name,
    get_device_properties,
    is_available,
    set_device,
    synchronize,
)
from .device.memory import (
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_stats,
    memory_summary,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
)
from .device.metadata import get_metadata, set_metadata
from .device.random import (
    default_generators,
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from .device.stored import describe, keep_packed
from .device.streams import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    default_stream,
    set_stream,
    stream,
)
from .dtypes import IN_AUTOCAST as _IN_AUTOCAST
from .ops.serving import (
    decomposition_counts,
    device_kernel_counts,
    fallback,
    fallback_counts,
    staging,
    staging_counts,
)
from .ops.serving import served as _served  # noqa: F401

__all__ = [
    "Event",
    "OutOfMemoryError",
    "RaceError",
    "Stream",
    "StreamContext",
    "VerificationError",
    "amp",
    "current_device",
    "current_stream",
    "decomposition_counts",
    "default_generators",
    "default_stream",
    "describe",
    "device",
    "device_count",
    "device_kernel_counts",
    "device_of",
    "empty_cache",
    "fallback",
    "fallback_counts",
    "get_amp_supported_dtype",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_metadata",
    "get_rng_state",
    "get_rng_state_all",
    "get_sync_debug_mode",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "keep_packed",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "sanitize",
    "seed",
    "seed_all",
    "set_device",
    "set_metadata",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "set_sync_debug_mode",
    "staging",
    "staging_counts",
    "stream",
    "synchronize",
    "verify",
]

# torch.utils.checkpoint replays the RNG only for device modules that set this.
_initialized = True

# For `from torch.<name>.amp import autocast`.
_sys.modules[f"torch.{_config.name}.amp"] = amp


def init() -> None:
    """Do nothing: the import has initialised the device."""


def is_initialized() -> bool:
    return _initialized


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return _torch.bfloat16 in get_amp_supported_dtype()


def get_amp_supported_dtype() -> list[_torch.dtype]:
    return [getattr(_torch, name) for name in _IN_AUTOCAST if _config.has_dtype(name)]


def is_current_stream_capturing() -> bool:
    """Always False: the driver interface has no graph capture."""
    return False


def _is_in_bad_fork() -> bool:
    # torch.manual_seed seeds only the device modules that have this function.
    return False
