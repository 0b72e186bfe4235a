"""Streams and events: PyTorch's generic ones, with this device as their default."""

from typing import Any, Self

import torch

from ..bridge import native
from ..config import config
from .devices import DeviceLike, current_device, device_index, set_device


class Stream(torch.Stream):
    """A queue of work on one device. A negative priority is a high one."""

    def __new__(cls, device: DeviceLike = None, priority: int = 0, **identity: int) -> Self:
        construct: Any = super().__new__
        if identity:
            return construct(cls, **identity)
        return construct(cls, torch.device(config.name, device_index(device)), priority=priority)

    def __init__(self, device: DeviceLike = None, priority: int = 0, **identity: int) -> None:
        """Does nothing: torch.Stream is immutable, so `__new__` takes the arguments."""


class _EventType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch.Event) and instance.device.type == config.name


class Event(torch.Event, metaclass=_EventType):
    """A point in a stream's work, to wait for or to time."""

    def __new__(
        cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> Any:
        # A plain torch.Event, because `elapsed_time` refuses a subclass as its argument.
        return torch.Event(
            config.name, enable_timing=enable_timing, blocking=blocking, interprocess=interprocess
        )


def current_stream(device: DeviceLike = None) -> Stream:
    return _as_own(torch.accelerator.current_stream(device_index(device)))


def default_stream(device: DeviceLike = None) -> Stream:
    return _as_own(native.default_stream(device_index(device)))


def set_stream(stream: torch.Stream | None) -> None:
    """Make `stream`, and its device, current in this thread."""
    if stream is not None:
        torch.accelerator.set_stream(stream)


class StreamContext:
    """A context in which a stream, and its device, are current. None changes nothing."""

    def __init__(self, stream: torch.Stream | None) -> None:
        self.stream = stream
        self._previous: list[tuple[int, Stream]] = []

    def __enter__(self) -> None:
        if self.stream is not None:
            self._previous.append((current_device(), current_stream(self.stream.device)))
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            index, stream = self._previous.pop()
            set_stream(stream)
            set_device(index)


def stream(stream: torch.Stream | None) -> StreamContext:
    return StreamContext(stream)


def _as_own(stream: torch.Stream) -> Stream:
    return Stream(
        stream_id=stream.stream_id, device_index=stream.device_index, device_type=stream.device_type
    )
