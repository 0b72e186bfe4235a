"""Wherever PyTorch is given CUDA as a device, it gets this device."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist

from ... import compat
from ...config import config
from ...device.checkpoints import restore_storage
from ...device.devices import DeviceLike, device_index
from .replacing import Arguments, path_of, replace, rewrite_builtin, rewrite_parameter

# Just ahead of the device's own pair, and so of PyTorch's pair for CUDA.
_LOADING_PRIORITY = 18

# Functions in Python that compare a device's name with others, and do not only pass it on.
_NAMING_PARAMETERS = {
    "torch.autocast.__init__": "device_type",
    "torch.amp.GradScaler.__init__": "device",
    "torch.autograd.graph.save_on_cpu.__init__": "device_type",
    "torch.autograd.profiler.profile.__init__": "use_device",
}


def rename_cuda() -> None:
    for path, function in _builtins_with_a_device_keyword():
        rewrite_builtin(path, function, _with_keyword_renamed)
    for name in ("device", "Generator", "Stream", "Event"):
        rewrite_builtin(f"torch.{name}", getattr(torch, name), _with_all_renamed)
    for name in ("to", "type"):
        rewrite_builtin(f"torch.Tensor.{name}", getattr(torch.Tensor, name), _with_all_renamed)
    rewrite_builtin("torch.nn.Module.to", compat.parse_to, _with_all_renamed)
    for path, parameter in _NAMING_PARAMETERS.items():
        rewrite_parameter(path, parameter, _renamed)
    replace("torch.Tensor.cuda", _move_tensor)
    replace("torch.nn.utils.rnn.PackedSequence.cuda", _move_sequence)
    _rename_in_autocast()
    _rename_in_checkpoints()
    if dist.is_available() and dist.is_gloo_available():
        _rename_in_distributed()


def _renamed(value: Any) -> Any:
    if isinstance(value, str):
        if value == "cuda" or value.startswith(("cuda:", "torch.cuda.")):
            return value.replace("cuda", config.name, 1)
    elif isinstance(value, torch.device) and value.type == "cuda":
        return torch.device(config.name, value.index)
    return value


def _with_all_renamed(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    return tuple(map(_renamed, args)), {name: _renamed(each) for name, each in kwargs.items()}


def _with_keyword_renamed(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    if "device" in kwargs:
        kwargs = {**kwargs, "device": _renamed(kwargs["device"])}
    return args, kwargs


def _builtins_with_a_device_keyword() -> Iterator[tuple[str, Any]]:
    operators = {
        schema.name.removeprefix("aten::")
        for schema in compat.all_schemas()
        if any(each.name == "device" and each.kwarg_only for each in schema.arguments)
    }
    # The names written out here have no operator.
    for name in sorted({*operators, "asarray", "new", "new_tensor"}):
        if name.startswith("fft_"):
            name = name.removeprefix("fft_")
            yield f"torch.fft.{name}", getattr(torch.fft, name)
        elif name.startswith("new") and hasattr(torch.Tensor, name):
            yield f"torch.Tensor.{name}", getattr(torch.Tensor, name)
        elif not name.startswith("_") and hasattr(compat.BuiltinFunctions, name):
            yield f"torch.{name}", getattr(compat.BuiltinFunctions, name)
    yield "torch.nested.nested_tensor", compat.make_nested_tensor


def _move_tensor(
    self: torch.Tensor,
    device: DeviceLike = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format = torch.preserve_format,
) -> torch.Tensor:
    target = torch.device(config.name, device_index(_renamed(device)))
    return self.to(target, non_blocking=non_blocking, memory_format=memory_format)


def _move_sequence(self: Any, device: DeviceLike = None, non_blocking: bool = False) -> Any:
    target = torch.device(config.name, device_index(_renamed(device)))
    return self.to(target, non_blocking=non_blocking)


def _rename_in_autocast() -> None:
    for name in ("get_autocast_dtype", "set_autocast_dtype"):
        rewrite_builtin(f"torch.{name}", getattr(torch, name), _with_all_renamed)
    for name in ("is_autocast_enabled", "set_autocast_enabled"):
        rewrite_builtin(f"torch.{name}", getattr(torch, name), _with_device_type)
    replace("torch.get_autocast_gpu_dtype", lambda: torch.get_autocast_dtype(config.name))
    replace("torch.set_autocast_gpu_dtype", lambda to: torch.set_autocast_dtype(config.name, to))
    rewrite_parameter(path_of(compat.cast_for_custom_fwd), "device_type", _renamed)


def _with_device_type(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    """With no device, these functions mean CUDA."""
    if "device_type" in kwargs or (args and isinstance(args[0], str)):
        return _with_all_renamed(args, kwargs)
    return (config.name, *args), kwargs


def _rename_in_checkpoints() -> None:
    def restore(storage: torch.UntypedStorage, location: str) -> torch.UntypedStorage | None:
        return restore_storage(storage, _renamed(location))

    torch.serialization.register_package(_LOADING_PRIORITY, lambda _: None, restore)  # type: ignore[arg-type]
    rewrite_parameter("torch.load", "map_location", _with_both_spellings)


def _with_both_spellings(locations: Any) -> Any:
    """A checkpoint may have been saved on CUDA or on the device."""
    if not isinstance(locations, dict):
        return locations
    return {_renamed(saved): wanted for saved, wanted in locations.items()} | locations


def _rename_in_distributed() -> None:
    from ...distributed.process_group import BACKEND_NAME

    def without_nccl(backend: str | None) -> str | None:
        # The device's backend also stands for "cpu:gloo,cuda:nccl", since it takes CPU tensors.
        return BACKEND_NAME if backend and "nccl" in backend.lower() else backend

    for name in ("init_process_group", "new_group"):
        rewrite_parameter(f"torch.distributed.{name}", "backend", without_nccl)
    for name in ("init_device_mesh", "DeviceMesh.__init__"):
        rewrite_parameter(f"torch.distributed.device_mesh.{name}", "device_type", _renamed)
