"""OpenCL with opencl_faults.cpp preloaded, three devices, and groups of one work item."""

import ctypes
import os
import signal

import pytest
import torch
from chosen_backend import DEVICE, assert_same, module

MIB = 1 << 20
faults = ctypes.CDLL(None)


def test_a_broken_device_is_left_out():
    assert module.device_count() == 2


def test_kernels_run_in_the_smallest_groups_and_divide_exactly():
    x, y = torch.rand(100), torch.rand(100)
    assert_same(x.to(DEVICE) / y.to(DEVICE), x / y, rtol=0, atol=0)
    assert module.device_kernel_counts()["aten::div.Tensor"] == 1
    options = (ctypes.c_char * 256).in_dll(faults, "build_options")
    assert b"-cl-fp32-correctly-rounded-divide-sqrt" in options.value


def test_memory_that_is_found_late_still_empties_the_cache():
    for size in (7, 12):
        assert torch.ones(size * MIB, dtype=torch.uint8).to(DEVICE)[-1].item() == 1
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(17 * MIB, dtype=torch.uint8, device=DEVICE)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_is_refused_and_can_use_the_cpu():
    x, stream = torch.ones(3).to(DEVICE), module.Stream()
    event = stream.record_event()
    uses = (x.cpu, x.cos, x.relu, lambda: torch.ones(9).to(DEVICE), stream.query, event.synchronize)
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            for use in (*uses, module.synchronize, module.empty_cache):
                with pytest.raises(RuntimeError, match=r"forked process.*'spawn'"):
                    use()
            torch.manual_seed(0)
            os._exit(int(torch.ones(7).sum()))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert x.tolist() == [1, 1, 1]


def test_a_command_that_fails_after_it_was_queued_fails_every_wait_on_its_device():
    x, other = torch.ones(3).to(f"{DEVICE}:1"), module.Stream(1)
    ctypes.c_bool.in_dll(faults, "fails_next_read").value = True
    event = other.record_event()
    event.synchronize()
    for wait in (x.cpu, x.cpu, other.synchronize, other.query, event.synchronize, event.query):
        with pytest.raises(RuntimeError, match="a queued command gave OpenCL error -5"):
            wait()
    assert torch.ones(3).to(f"{DEVICE}:0").tolist() == [1, 1, 1]
