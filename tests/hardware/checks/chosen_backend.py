"""The backend that BACKEND names, and what its checks share."""

import contextlib
import ctypes
import ctypes.util
import importlib
import os
from collections import Counter

import torch

DEVICE = os.environ["BACKEND"]
package = importlib.import_module(f"torch_{DEVICE}")
module = torch.get_device_module(DEVICE)
driver = ctypes.CDLL(package._driver.DRIVER.library)


@contextlib.contextmanager
def counted(counts):
    """Give a dict that holds, afterwards, how far one of the backend's counters has risen."""
    before, risen = Counter(counts()), {}
    yield risen
    risen.update(Counter(counts()) - before)


@contextlib.contextmanager
def held(stream):
    """Keep a stream from running what is queued on it. The tardy device does so by itself."""
    if DEVICE != "ocl":
        yield
        return
    opencl = ctypes.CDLL(ctypes.util.find_library("OpenCL"))
    opencl.clCreateUserEvent.restype = pointer = ctypes.c_void_p
    # The queue is the second member of the driver's Stream.
    queue = pointer(ctypes.cast(stream.native_handle, ctypes.POINTER(pointer))[1])
    context, size, queue_context = pointer(), ctypes.c_size_t(ctypes.sizeof(pointer)), 0x1090
    assert not opencl.clGetCommandQueueInfo(queue, queue_context, size, ctypes.byref(context), None)
    gate = pointer(opencl.clCreateUserEvent(context, None))
    assert not opencl.clEnqueueBarrierWithWaitList(queue, 1, ctypes.byref(gate), None)
    try:
        yield
    finally:
        assert not opencl.clSetUserEventStatus(gate, 0)


def assert_same(actual, expected, **tolerances):
    assert actual.device.type == DEVICE
    torch.testing.assert_close(actual.cpu(), expected, equal_nan=True, **tolerances)
