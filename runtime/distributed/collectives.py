"""The device's own collectives.

Each collective is an operator with device kernels, so its tensors are prepared and its calls are
counted like any other operator's. It is queued on the current stream.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .. import owner
from ..bridge import native
from ..checking.collectives import fault_in_collective
from ..checking.session import is_verifying, verify_collective
from ..config import config
from ..ops.linking import link
from ..ops.operator import Operator
from ..ops.signature import is_ordinary, library, signature_of
from ..ops.ways import DeviceKernel, Expression
from ..toolchain.driver import Driver
from .signatures import SIGNATURES, namespace_of

_operators: dict[str, Callable[..., None]] = {}
_connect: Callable[[dist.Store, int, int], Any] | None = None
_group_numbers = itertools.count()
# An operator can take a group only as an integer. This maps the integer back to the object that
# `connect` returned, for collectives that are written in Python.
_group_objects: dict[int, Any] = {}


class _Declined(Exception):
    pass


def register_collectives(
    kernels: Mapping[str, Sequence[DeviceKernel]], connect: str | None, driver: Driver
) -> None:
    global _connect
    _connect = owner.find(connect) if connect else None
    namespace = namespace_of(config.name)
    for name, own in kernels.items():
        library(namespace).define(name + SIGNATURES[name])
        signature = signature_of(f"{namespace}::{name}")
        ways = (*own, Expression(_decline))
        operator = Operator(signature.name, signature.names, ways, mutating=signature.name)
        linked = [link(way, operator, driver) for way in ways]
        for index, each in enumerate(linked[:-1]):
            if callable(each.function):
                linked[index] = each._replace(function=functools.partial(_in_python, each.function))
        native.register_operator(operator, linked)
        _operators[name] = signature.op


def _decline(*arguments: Any) -> None:
    raise _Declined


def _in_python(function: Any, device: int, stream: Any, group: int, *rest: Any) -> Any:
    return function(device, stream, _group_objects.get(group, group), *rest)


def can_serve(name: str, *tensors: Any) -> bool:
    return name in _operators and all(
        isinstance(each, Tensor) and each.device.type == config.name and is_ordinary(each)
        for each in tensors
    )


class Transport:
    """Runs the device's collectives for one process group."""

    def __init__(self, store: dist.Store, host_group: dist.ProcessGroup) -> None:
        self._store, self._host_group = store, host_group
        self._rank, self._size = host_group.rank(), host_group.size()
        self._number = next(_group_numbers)
        self._last: torch.Event | None = None

    @functools.cached_property
    def _group(self) -> int:
        if _connect is None:
            return self._number
        made = _connect(dist.PrefixStore("connect", self._store), self._rank, self._size)
        if isinstance(made, int):
            return made
        _group_objects[id(made)] = made
        return id(made)

    def close(self) -> None:
        _group_objects.pop(vars(self).get("_group", -1), None)

    def run(self, name: str, tensors: Sequence[Tensor], *settings: str | int) -> bool:
        """Queue a collective, which writes to the first tensor. Returns False if it is declined."""
        if tensors[0].numel() == 0:
            return True
        tensors = [each.detach() for each in tensors]
        given = tensors[-1].cpu() if is_verifying() else None
        stream = torch.accelerator.current_stream(tensors[0].device)
        # All ranks must run their collectives in the same order, even across different streams.
        if self._last is not None:
            stream.wait_event(self._last)
        try:
            _operators[name](self._group, self._rank, self._size, *tensors, *settings)
        except _Declined:
            return False
        self._last = stream.record_event()
        if given is not None:
            found = (name, self._gathered(given), self._rank, list(settings), tensors[0].cpu())
            verify_collective(f"c10d::{name}", functools.partial(fault_in_collective, *found))
        return True

    def _gathered(self, host: Tensor) -> Tensor:
        own = host.reshape(-1).contiguous().view(torch.uint8)
        rows = [torch.empty_like(own) for _ in range(self._size)]
        self._host_group.allgather([rows], [own]).wait()
        return torch.stack(rows).view(host.dtype)


class QueuedWork(dist.Work):
    """As with NCCL, `wait` makes the current stream wait, and not the host."""

    def __init__(self, results: list[Tensor]) -> None:
        super().__init__()
        self._device, self._results = results[0].device, results
        self._done = torch.accelerator.current_stream(self._device).record_event()
        self._future: torch.futures.Future[Any] = torch.futures.Future(devices=[self._device])
        self._future.set_result(results)

    def wait(self, timeout: timedelta | None = None) -> bool:
        torch.accelerator.current_stream(self._device).wait_event(self._done)
        return True

    def is_completed(self) -> bool:
        return self._done.query()

    def is_success(self) -> bool:
        return True

    def exception(self) -> None:
        return None

    def get_future(self) -> torch.futures.Future[Any]:
        return self._future

    def result(self) -> list[Tensor]:
        return self._results
