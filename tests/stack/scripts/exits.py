"""End the interpreter while autograd's threads are still at work."""

import contextlib
import os
import sys
import threading
import time
import warnings

import torch
import torch_npy  # noqa: F401


def gradient():
    torch.ones(8, device="npy", requires_grad=True).tanh().sum().backward()
    print("gradient")


def error():
    x = torch.ones(64, 64, device="npy", requires_grad=True)
    x.register_hook(lambda gradient: 1 / 0)
    try:
        (x @ x).to("npy:1").tanh().sum().backward()
    except ZeroDivisionError:
        print("error")


def straggler(device):
    """A pass that fails on the CPU returns at once, while the device's part is still running."""
    running = threading.Event()

    def take_long(gradient):
        running.set()
        time.sleep(1)
        print("straggler")

    def fail(gradient):
        running.wait()
        raise ZeroDivisionError

    on_device = torch.ones((), device=device, requires_grad=True)
    on_device.register_hook(take_long)
    on_host = torch.ones((), requires_grad=True)
    on_host.register_hook(fail)
    with contextlib.suppress(ZeroDivisionError):
        torch.autograd.backward([on_device, on_host])


def child():
    """A forked child has none of the threads that its parent started."""
    torch.ones((), device="npy", requires_grad=True).backward()
    if os.fork():
        assert os.wait()[1] == 0
        print("child")


if __name__ == "__main__":
    # On one core, the main thread mostly gets to the exit before autograd's has tidied up.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    globals()[sys.argv[1]](*sys.argv[2:])
