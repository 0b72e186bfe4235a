"""Taking the process's one PrivateUse1 slot."""

import atexit
import os

import torch

from . import compat
from .config import config
from .dtypes import COMPUTED
from .environment import read_switch
from .toolchain.driver import Driver


def register_device(driver: Driver) -> None:
    """Give PyTorch the device and its module, with no operators of the schema's yet."""
    current = compat.backend_name()
    if current not in ("privateuseone", config.name) or hasattr(torch, current):
        raise ImportError(
            f"Cannot load the backend '{config.name}': this process already has the backend "
            f"'{current}', and PyTorch allows one PrivateUse1 backend. Use a process for each."
        )
    # Imported after the check, so that a refused backend compiles and loads nothing.
    from .bridge import native

    dtypes = [getattr(torch, name) for name in COMPUTED]
    junk_memory = read_switch("JUNK_MEMORY")
    native.load(config.name, driver.library, config.devices, config.capacity, dtypes, junk_memory)

    from . import module

    torch.utils.rename_privateuse1_backend(config.name)
    native.register_device()
    compat.register_device_module(config.name, module)
    atexit.register(_finish_queued_work, os.getpid())
    # This runs first, since those threads may still be queueing work.
    atexit.register(native.wait_for_autograd_threads)


def verify_if_asked() -> None:
    if read_switch("VERIFY"):
        getattr(torch, config.name).verify()


def _finish_queued_work(process: int) -> None:
    # A driver's threads may crash if its libraries are torn down under them. A forked child has
    # none of those threads, and would wait for ever.
    if os.getpid() == process:
        for index in range(torch.get_device_module(config.name).device_count()):
            torch.accelerator.synchronize(index)
