"""A process group that tries the device's collectives, and otherwise uses Gloo on host copies."""

import weakref
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .. import compat
from ..config import config
from ..device.devices import synchronize
from .averages import DividedSums, options_of_integer_average, summing
from .collectives import QueuedWork, Transport
from .routes import serve
from .transfers import HostCopies, WaitedWork, follow

BACKEND_NAME = f"{config.name}_gloo" if config.name in dist.Backend.backend_list else config.name

# Each of these methods writes only to its first argument. No PyTorch release has all the names.
_COLLECTIVES = (
    *("allreduce", "allreduce_coalesced", "reduce", "broadcast", "gather", "scatter"),
    *("allgather", "allgather_coalesced", "reduce_scatter"),
    *("alltoall", "all_to_all_single", "alltoall_base"),
)
# For these, accelerators take the ranks' parts stacked or concatenated, and Gloo only concatenated.
_FLAT_COLLECTIVES = (
    *("all_gather_single", "_allgather_base", "reduce_scatter_single", "_reduce_scatter_base"),
    *("all_gather_single_coalesced", "allgather_into_tensor_coalesced"),
    *("reduce_scatter_single_coalesced", "reduce_scatter_tensor_coalesced"),
)


class StagedProcessGroup(dist.ProcessGroup):
    """Takes tensors of the device and of the CPU."""

    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        # C++ callers such as DDP reach Python overrides only with this two-argument constructor.
        super().__init__(rank, size)  # type: ignore[call-arg]
        self._store = store
        self._host_group = dist.ProcessGroup(store, rank, size)
        gloo = dist.ProcessGroupGloo(store, rank, size, timeout)
        kind = dist.ProcessGroup.BackendType.GLOO
        # PyTorch reads a group's devices, timeout and barrier from its registered backends.
        for group, device in ((self._host_group, "cpu"), (self, "cpu"), (self, config.name)):
            compat.register_group_backend(group, torch.device(device), kind, gloo)
            compat.set_default_group_backend(group, kind)
        self._transport = Transport(store, self._host_group)
        weakref.finalize(self, self._transport.close)

    def getBackendName(self) -> str:
        return BACKEND_NAME

    def get_group_store(self) -> dist.Store:
        return self._store

    def barrier(self, *args: Any, **kwargs: Any) -> dist.Work:
        opts = args[0] if args else kwargs.get("opts")
        if not isinstance(opts, dist.BarrierOptions) or opts.device.type != config.name:
            synchronize()
            return self._host_group.barrier(*args, **kwargs)
        synchronize(opts.device)
        # PyTorch makes a tensor on the device that the options name, which Gloo cannot take.
        on_host = dist.BarrierOptions()
        on_host.timeout, on_host.asyncOp = opts.timeout, opts.asyncOp
        return self._host_group.barrier(on_host)

    def send(self, tensors: list[torch.Tensor], *args: Any, **kwargs: Any) -> dist.Work:
        return self._host_group.send(HostCopies(tensors, name="send").on_host, *args, **kwargs)

    def recv(self, tensors: list[torch.Tensor], *args: Any, **kwargs: Any) -> dist.Work:
        copies = HostCopies(tensors, name="recv")
        return WaitedWork(self._host_group.recv(copies.on_host, *args, **kwargs), copies)

    def recv_anysource(self, tensors: list[torch.Tensor], *args: Any, **kwargs: Any) -> dist.Work:
        copies = HostCopies(tensors, name="recv")
        return WaitedWork(self._host_group.recv_anysource(copies.on_host, *args, **kwargs), copies)


def _collective(name: str) -> Callable[..., dist.Work]:
    flat = name in _FLAT_COLLECTIVES

    def run(self: StagedProcessGroup, written: Any, *args: Any, **kwargs: Any) -> dist.Work:
        if queued := serve(self._transport, self.size(), name, (written, *args), kwargs):
            return QueuedWork(queued)
        average = options_of_integer_average(written, (*args, *kwargs.values()))
        if average:
            results: HostCopies = DividedSums(written, self.size(), flat=flat, name=name)
        else:
            results = HostCopies(written, flat=flat, name=name)
        inputs = HostCopies((args, kwargs), flat=flat, name=None if results.copied_any else name)
        args, kwargs = inputs.on_host
        with summing(average) if average else nullcontext():
            work = getattr(self._host_group, name)(results.on_host, *args, **kwargs)
        return follow(work, results)

    run.__name__ = run.__qualname__ = name
    return run


for _name in _COLLECTIVES + _FLAT_COLLECTIVES:
    if hasattr(dist.ProcessGroup, _name):
        setattr(StagedProcessGroup, _name, _collective(_name))
