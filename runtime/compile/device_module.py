"""What Dynamo needs in order to trace `torch.<name>` as it does `torch.cuda`."""

import contextlib
from typing import Any

import torch

from .. import compat
from ..config import config
from ..device import devices, streams
from ..device.devices import DeviceLike


def teach_dynamo_the_device_module() -> None:
    # Dynamo takes the last part of this name for the attribute of torch that holds the module.
    torch.get_device_module(config.name).__name__ = f"torch.{config.name}"
    facts = (devices.get_device_name, devices.get_device_capability, devices.get_device_properties)
    for function in (devices.device_count, *facts, _default_stream_id):
        torch.compiler.assume_constant_result(function)
    # Dynamo traces only torch.Stream itself, and no subclass, so the substitutes return that.
    substitute: Any = torch.compiler.substitute_in_graph
    substitute(streams.Stream.__new__)(_new_stream)
    substitute(streams.current_stream)(_current_stream)
    substitute(streams.default_stream)(_default_stream)
    substitute(streams.stream)(_stream)
    compat.register_device_context(devices.device, _DeviceContext)


class _DeviceContext(compat.DeviceIndexVariable):
    _get_device_index_fn = staticmethod(lambda device, **_: _entered_index(device))


def _entered_index(device: DeviceLike) -> int:
    index = devices.device(device).idx
    return devices.current_device() if index is None else index


def _device(device: DeviceLike) -> torch.device:
    return torch.device(config.name, devices.device_index(device))


def _new_stream(cls: type, device: DeviceLike = None, priority: int = 0, **identity: int) -> Any:
    return (
        torch.Stream(**identity) if identity else torch.Stream(_device(device), priority=priority)
    )


def _current_stream(device: DeviceLike = None) -> Any:
    return torch.accelerator.current_stream(_device(device))


def _default_stream(device: DeviceLike = None) -> Any:
    stream_id, index, kind = _default_stream_id(devices.device_index(device))
    return torch.Stream(stream_id=stream_id, device_index=index, device_type=kind)


def _default_stream_id(index: int) -> tuple[int, int, int]:
    stream = streams.default_stream(index)
    return stream.stream_id, stream.device_index, stream.device_type


def _stream(stream: torch.Stream | None) -> Any:
    return contextlib.nullcontext() if stream is None else stream
