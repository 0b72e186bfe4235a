"""Taking the process's one PrivateUse1 slot."""

import atexit
import importlib
import os
import sys
import warnings
from types import ModuleType

import torch

from . import compat, owner
from .config import config
from .descriptions import DeviceTensor
from .device.methods import swap_bytes_on_the_host
from .device.python_driver import start_python_driver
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

    if hook := config.hooks.get("before_driver"):
        owner.find(hook)()
    dtypes = [getattr(torch, name) for name in config.dtypes or COMPUTED]
    switches = read_switch("JUNK_MEMORY"), read_switch("EXACT_MEMORY")
    native.initialize_python_sdk(DeviceTensor)
    offered = start_python_driver(driver.python) if driver.python else driver.library
    native.load(config, offered, dtypes, *switches)
    for layout in driver.layouts:
        names = layout.nbytes, layout.pack, layout.unpack
        nbytes, pack, unpack = (driver.function(name, "layout's function") for name in names)
        native.register_layout(layout.name, nbytes, pack, unpack, layout.contiguous)

    from . import module
    from .checking.races.session import end_at_exit

    _warn_of_other_accelerators()
    torch.utils.rename_privateuse1_backend(config.name)
    native.register_device()
    compat.register_device_module(config.name, module)
    if config.autocast_dtype:
        torch.set_autocast_dtype(config.name, getattr(torch, config.autocast_dtype))
    if not driver.is_reference or config.narrows_int64:
        swap_bytes_on_the_host()
    for index in range(module.device_count()):
        atexit.register(_finish_queued_work, os.getpid(), index)
    atexit.register(end_at_exit)
    # atexit runs this first, as it must: autograd's threads may still be queueing work.
    atexit.register(native.wait_for_autograd_threads)


def register_sources(sources: Sources) -> None:
    from .kernels import loading

    loading.register_sources(sources)


def extend_device_module() -> None:
    """Add the public names of the module that the hook `device_module` names to torch.<name>."""
    if "device_module" not in config.hooks:
        return
    own, module = owner.import_module(config.hooks["device_module"]), getattr(torch, config.name)
    listed = getattr(own, "__all__", None)
    usual = [k for k, v in vars(own).items() if k[0] != "_" and not isinstance(v, ModuleType)]
    for name in usual if listed is None else listed:
        value = getattr(own, name)
        if name in module.__all__ and listed is None and getattr(module, name) is not value:
            raise ImportError(
                f"{own.__file__} defines '{name}', which torch.{config.name} has already. Rename "
                "it, or to replace the built-in one, list it in that file's __all__."
            )
        setattr(module, name, value)
        module.__all__ = sorted({*module.__all__, name})


def verify_if_asked() -> None:
    """Turn on `verify` and `sanitize` if their environment variables are set.

    The name is released: an overlay's copy of the package's `__init__.py` may call it.
    """
    module = getattr(torch, config.name)
    if read_switch("VERIFY"):
        module.verify()
    if read_switch("SANITIZE"):
        module.sanitize()


def stand_in_for_cuda_if_inherited() -> None:
    """Switch the CUDA adapter on if the parent process had it. See adapters/cuda/for_children."""
    if "_torch_as_cuda" in sys.modules:
        importlib.import_module(f"{config.package}.adapters.cuda")


def _warn_of_other_accelerators() -> None:
    # By default, torch.cuda.is_available() initialises CUDA, which then fails in a forked child.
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
