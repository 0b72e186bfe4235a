"""Wherever PyTorch is given CUDA as a device, it gets this device."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist

from ... import compat
from ...config import config
from ...device.checkpoints import restore_storage
from ...device.devices import DeviceLike, device_index
from ..wrapping import Call, Wrap
from .replacing import Arguments, replace, rewrite_builtin, wrap

# torch.load tries lower numbers first. This precedes the device's own hooks, and CUDA's.
_LOADING_PRIORITY = 18


def rename_cuda() -> None:
    # `wrap` checks every function before it changes any, so a failure leaves PyTorch untouched.
    wrap([*_functions_that_read_a_name(), *_distributed_functions()])
    _rename_in_builtins()
    replace(
        {
            "torch.Tensor.cuda": _move,
            "torch.nn.utils.rnn.PackedSequence.cuda": _move,
            "torch.get_autocast_gpu_dtype": lambda: torch.get_autocast_dtype(config.name),
            "torch.set_autocast_gpu_dtype": functools.partial(
                torch.set_autocast_dtype, config.name
            ),
        }
    )
    torch.serialization.register_package(_LOADING_PRIORITY, lambda _: None, _restore)  # type: ignore[arg-type]


def _renamed(value: Any) -> Any:
    if isinstance(value, str):
        if value == "cuda" or value.startswith(("cuda:", "torch.cuda.")):
            return value.replace("cuda", config.name, 1)
    elif isinstance(value, torch.device) and value.type == "cuda":
        return torch.device(config.name, value.index)
    return value


def _rename_in_builtins() -> None:
    for path, function in _builtins_with_a_device_keyword():
        rewrite_builtin(path, function, _with_keyword_renamed)
    for name in (
        "device",
        "Generator",
        "Stream",
        "Event",
        "get_autocast_dtype",
        "set_autocast_dtype",
    ):
        rewrite_builtin(f"torch.{name}", getattr(torch, name), _with_all_renamed)
    for name in ("is_autocast_enabled", "set_autocast_enabled"):
        rewrite_builtin(f"torch.{name}", getattr(torch, name), _with_device_type)
    for name in ("to", "type", "pin_memory", "is_pinned"):
        rewrite_builtin(f"torch.Tensor.{name}", getattr(torch.Tensor, name), _with_all_renamed)
    rewrite_builtin("torch.nn.Module.to", compat.parse_to, _with_all_renamed)


def _builtins_with_a_device_keyword() -> Iterator[tuple[str, Any]]:
    operators = {
        schema.name.removeprefix("aten::")
        for schema in compat.all_schemas()
        if any(each.name == "device" and each.kwarg_only for each in schema.arguments)
    }
    # asarray, new and new_tensor take `device` too, but have no ATen operator.
    for name in sorted({*operators, "asarray", "new", "new_tensor"}):
        if name.startswith("fft_"):
            name = name.removeprefix("fft_")
            yield f"torch.fft.{name}", getattr(torch.fft, name)
        elif name.startswith("new") and hasattr(torch.Tensor, name):
            yield f"torch.Tensor.{name}", getattr(torch.Tensor, name)
        elif not name.startswith("_") and hasattr(compat.BuiltinFunctions, name):
            yield f"torch.{name}", getattr(compat.BuiltinFunctions, name)
    yield "torch.nested.nested_tensor", compat.make_nested_tensor


def _with_keyword_renamed(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    if "device" in kwargs:
        kwargs = {**kwargs, "device": _renamed(kwargs["device"])}
    return args, kwargs


def _with_all_renamed(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    return tuple(map(_renamed, args)), {name: _renamed(each) for name, each in kwargs.items()}


def _with_device_type(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    """Without a device type, autocast's getters and setters would mean CUDA."""
    if "device_type" in kwargs or (args and isinstance(args[0], str)):
        return _with_all_renamed(args, kwargs)
    return (config.name, *args), kwargs


def _functions_that_read_a_name() -> Iterator[Wrap]:
    """The Python functions that inspect a device's name. Others just pass it on to a builtin."""
    yield _rewriting("torch", "autocast.__init__", "device_type")
    yield _rewriting("torch.amp", "GradScaler.__init__", "device", default="cuda")
    cast = compat.cast_for_custom_fwd
    yield _rewriting(cast.__module__, cast.__name__, "device_type")
    yield _rewriting("torch.autograd.graph", "save_on_cpu.__init__", "device_type", default="cuda")
    yield _rewriting("torch.autograd.profiler", "profile.__init__", "use_device")
    yield _rewriting("torch", "load", "map_location", _with_both_spellings)


def _distributed_functions() -> Iterator[Wrap]:
    if not (dist.is_available() and dist.is_gloo_available()):
        return
    from ...distributed.process_group import BACKEND_NAME

    def without_nccl(backend: str | None) -> str | None:
        # This covers "cpu:gloo,cuda:nccl" too, since the device's backend also takes CPU tensors.
        return BACKEND_NAME if backend and "nccl" in backend.lower() else backend

    for name in ("init_process_group", "new_group"):
        yield _rewriting("torch.distributed", name, "backend", without_nccl)
    for name in ("init_device_mesh", "DeviceMesh.__init__"):
        yield _rewriting("torch.distributed.device_mesh", name, "device_type")


def _rewriting(
    module: str,
    name: str,
    parameter: str,
    rewrite: Callable[[Any], Any] = _renamed,
    default: str | None = None,
) -> Wrap:
    def wrapper(call: Call) -> Any:
        return call.run(**{parameter: rewrite(call.argument(parameter, default))})

    return Wrap(module, name, wrapper, (parameter,))


def _move(self: Any, device: DeviceLike = None, non_blocking: bool = False, **options: Any) -> Any:
    target = torch.device(config.name, device_index(_renamed(device)))
    return self.to(target, non_blocking=non_blocking, **options)


def _restore(storage: torch.UntypedStorage, location: str) -> torch.UntypedStorage | None:
    return restore_storage(storage, _renamed(location))


def _with_both_spellings(locations: Any) -> Any:
    """Make a `map_location` key such as "cuda:0" also match what was saved on this device."""
    if not isinstance(locations, dict):
        return locations
    return {_renamed(saved): wanted for saved, wanted in locations.items()} | locations
