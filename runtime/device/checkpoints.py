"""How torch.save names this device's storages, and how torch.load puts them back."""

import functools

import torch
from torch import UntypedStorage

from .. import compat
from ..bridge import native
from ..config import config
from .devices import current_device, device_count

# PyTorch tries its serialization hooks from the lowest priority up, and fails to sort two equal
# ones. This is just ahead of its own hooks for PrivateUse1, at 23.
_PRIORITY = 19
# Ahead of the CPU's hooks, at 10, so that pinned storages are seen too.
_WATCH_PRIORITY = 7


def register_storage_hooks() -> None:
    torch.serialization.register_package(_PRIORITY, _location_of, restore_storage)  # type: ignore[arg-type]
    # torch.save reads a storage without an operator, so this hook reports the read to `sanitize`.
    watch = functools.partial(native.watch_read, "torch.save")
    torch.serialization.register_package(_WATCH_PRIORITY, watch, lambda *_: None)


def _location_of(storage: UntypedStorage) -> str | None:
    return str(storage.device) if storage.device.type == config.name else None


def restore_storage(storage: UntypedStorage, location: str) -> UntypedStorage | None:
    """Move a storage that is being loaded to `location`, if that is on this backend."""
    if location.partition(":")[0] != config.name:
        return None
    # The legacy format, which pickle uses, fills the storage afterwards. Until then it holds
    # junk, which need not fit a narrowed int64.
    if config.narrows_int64 and hasattr(storage, compat.UNFILLED_MARK):
        storage.fill_(0)  # type: ignore[attr-defined]
    return storage.to(device=_existing_device(location))


def _existing_device(location: str) -> torch.device:
    _, _, digits = location.partition(":")
    # torch.device would wrap a large index round to one that may exist.
    index = int(digits) if digits.isdecimal() else torch.device(location).index
    if index is None:
        index = current_device()
    name, count = config.name, device_count()
    if index >= count:
        raise RuntimeError(
            f"Cannot load a tensor onto {location}: torch.{name}.device_count() is {count}, so "
            f"that device does not exist here. Pass map_location to torch.load, such as "
            f"map_location={{'{location}': '{name}:0'}} or map_location='cpu'."
        )
    return torch.device(name, index)
