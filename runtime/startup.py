"""Taking the process's one PrivateUse1 slot."""

import atexit
import os
import warnings

import torch

from . import compat
from .config import config
from .device.methods import swap_bytes_on_the_host
from .dtypes import COMPUTED
from .environment import read_switch
from .kernels.sources import Sources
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
    switches = read_switch("JUNK_MEMORY"), read_switch("EXACT_MEMORY")
    native.load(config.name, driver.library, config.devices, config.capacity, dtypes, *switches)

    from . import module

    _warn_of_other_accelerators()
    torch.utils.rename_privateuse1_backend(config.name)
    native.register_device()
    compat.register_device_module(config.name, module)
    if not driver.is_reference:
        swap_bytes_on_the_host(config.name)
    for index in range(module.device_count()):
        atexit.register(_finish_queued_work, os.getpid(), index)
    # This runs first, since those threads may still be queueing work.
    atexit.register(native.wait_for_autograd_threads)


def register_sources(sources: Sources) -> None:
    from .kernels import loading

    loading.register_sources(sources)


def verify_if_asked() -> None:
    if read_switch("VERIFY"):
        getattr(torch, config.name).verify()


def _warn_of_other_accelerators() -> None:
    # Asked in its usual way, CUDA would start, and then refuse to run in a forked child.
    variable = "PYTORCH_NVML_BASED_CUDA_CHECK"
    is_ours = variable not in os.environ
    os.environ.setdefault(variable, "1")
    try:
        present = [kind for kind in ("cuda", "mps", "xpu") if getattr(torch, kind).is_available()]
    finally:
        if is_ours:
            del os.environ[variable]
    if others := " or ".join(present):
        warnings.warn(
            f"'{config.name}' is now this process's accelerator, and PyTorch supports only one: a "
            f"backward pass on {others} will fail an internal assertion (pytorch/pytorch#161129). "
            f"Train on {others} in a process that does not import this backend.",
            stacklevel=3,
        )


def _finish_queued_work(process: int, device: int) -> None:
    # A driver's threads may crash if its libraries are torn down under them. A forked child has
    # none of those threads, and would wait for ever.
    if os.getpid() == process:
        torch.accelerator.synchronize(device)
