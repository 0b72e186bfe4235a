"""Measure one row, in a process that has imported PyTorch and then imports the backend."""

import gc
import resource
from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from ..conform.model import Status
from ..conform.worker.device import Device
from ..conform.worker.trial import first_line, map_tensors, tensors_in
from .meters import process_bytes, restart_peak, time_in_turn
from .model import Job, Measurement
from .rows import ROWS

_SECONDS_PER_ROW = 1
# One call of a new backend's naive matrix product can take this long.
_PATIENCE_SECONDS = 20
# A call that allocates more than this gets a MemoryError. Otherwise a kernel whose memory grows
# with the square of the scale could exhaust the machine.
_MOST_BYTES = 4 * 2**30


class Work:
    """A row's call with its tensors on a device. It returns when the device has finished."""

    def __init__(self, row: str, scale: int, device: str) -> None:
        torch.manual_seed(0)
        call = ROWS[row](scale)
        self._function, self._options, self._device = call.function, call.kwargs, device
        self._args = map_tensors(self._placed, call.args)
        self.arguments = tensors_in(self._args)
        self._leaves = [tensor for tensor in self.arguments if tensor.requires_grad]
        self._synchronize = getattr(torch, device).synchronize
        self._synchronize()

    def __call__(self) -> object:
        results = [self._function(*self._args, **self._options)]
        if self._leaves:
            # Using the result as its own incoming gradient needs no extra operator or memory.
            results += torch.autograd.grad(results, self._leaves, results[0].detach())
        self._synchronize()
        return results

    def _placed(self, tensor: Tensor) -> Tensor:
        return tensor.detach().to(self._device).requires_grad_(tensor.requires_grad)


def answer(
    job: Job | None, device: Device, announce: Callable[[str], None]
) -> Iterator[Measurement | list[str]]:
    """With no job, the answer is the names of the rows."""
    yield measure(device, job) if job else list(ROWS)


def measure(device: Device, job: Job) -> Measurement:
    try:
        return (_memory if job.memory else _time)(device, job)
    except Exception as error:
        return Measurement(job, Status.ERROR, remark=first_line(error))


def _time(device: Device, job: Job) -> Measurement:
    ours, reference = (Work(job.row, job.scale, name) for name in (device.name, "cpu"))
    tally = _Tally(device)
    timing = time_in_turn(ours, reference, _SECONDS_PER_ROW, _PATIENCE_SECONDS)
    return replace(tally.close(job), device=timing.ours, cpu=timing.reference, ratio=timing.ratio)


def _memory(device: Device, job: Job) -> Measurement:
    # A first call imports modules and compiles kernels, and that memory is not the operator's.
    for name in ("cpu", device.name):
        Work(job.row, 1, name)()
    _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    if hard_limit == resource.RLIM_INFINITY:
        resource.setrlimit(
            resource.RLIMIT_DATA, (process_bytes("VmData") + _MOST_BYTES, hard_limit)
        )
    cpu, data = _peak_and_data(device, Work(job.row, job.scale, "cpu"))
    work = Work(job.row, job.scale, device.name)
    tally = _Tally(device)
    peak, _ = _peak_and_data(device, work)
    return replace(tally.close(job), device=peak, cpu=cpu, data=data, ratio=peak / data)


def _peak_and_data(device: Device, work: Work) -> tuple[int, int]:
    gc.collect()
    getattr(torch, device.name).empty_cache()
    restart_peak()
    before = process_bytes("VmRSS")
    results = work()
    peak = max(0, process_bytes("VmHWM") - before)
    # An in-place operator returns its argument, and the set counts that tensor once.
    return peak, sum(tensor.nbytes for tensor in {*work.arguments, *tensors_in(results)})


class _Tally:
    """Tells from the backend's counters how the calls since its construction were served."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._counters = (device.fallbacks, device.stagings, device.decompositions)
        self._before = [counter() for counter in self._counters]

    def close(self, job: Job) -> Measurement:
        fallbacks, staged, decomposed = (
            sorted(counter() - before)
            for counter, before in zip(self._counters, self._before, strict=True)
        )
        status = self._device.status(fallbacks, staged, decomposed)
        if status.is_on_device and not self._device.backend.counts_staging:
            status = Status.RIGHT
        return Measurement(job, status, remark=", ".join(fallbacks or staged))
