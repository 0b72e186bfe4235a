"""Threads, failing kernels, Ctrl-C, child processes and exit."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

SCRIPTS = Path(__file__).parent / "scripts"


def gradient(x, weight):
    weight = weight.clone().requires_grad_()
    (x @ weight).tanh().softmax(1).square().sum().backward()
    return weight.grad


def test_eight_threads_on_two_devices():
    cases = [(torch.randn(20, 30), torch.randn(30, 10)) for _ in range(8)]
    start = threading.Barrier(len(cases))

    def work(index):
        torch.npy.set_device(index % 2)
        start.wait()
        with torch.npy.stream(torch.npy.Stream()):
            return [gradient(*(each.to("npy") for each in cases[index])) for _ in range(40)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(cases)) as pool:
            results = list(pool.map(work, range(len(cases))))
    finally:
        sys.setswitchinterval(interval)
    for index in range(2):
        torch.npy.synchronize(index)
    for index, gradients in enumerate(results):
        assert_close(gradients, [gradient(*cases[index]).to(f"npy:{index % 2}")] * 40)


def test_threads_accumulate_into_one_parameter():
    weight = torch.zeros(50, device="npy", requires_grad=True)

    def work(index):
        for _ in range(25):
            (weight.to(f"npy:{index % 2}") * index).sum().backward()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert weight.grad.tolist() == [25 * sum(range(8))] * 50


def raise_value_error(*args, **kwargs):
    raise ValueError("the kernel broke")


def raise_interrupt(*args, **kwargs):
    raise KeyboardInterrupt


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    ("failure", "expected", "message"),
    [
        (raise_value_error, RuntimeError, "the kernel broke"),
        (raise_interrupt, KeyboardInterrupt, None),
    ],
    ids=["exception", "interrupt"],
)
def test_the_device_works_after_a_kernel_fails(monkeypatch, direction, failure, expected, message):
    x = torch.tensor([0.5, 1.0], device="npy:1", requires_grad=True)
    with monkeypatch.context() as patch, pytest.raises(expected, match=message):
        # The gradient of sin calls the kernel of cos, in autograd's own thread.
        patch.setattr(np, "cos", failure)
        x.cos() if direction == "forward" else x.sin().sum().backward()
    assert x.grad is None
    assert torch.npy.current_device() == 0
    x.sin().sum().backward()
    assert_close(x.grad.cpu(), x.detach().cpu().cos())


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_ctrl_c_inside_a_kernel(monkeypatch, direction):
    cosine = np.cos

    def interrupted(*args, **kwargs):
        signal.raise_signal(signal.SIGINT)
        return cosine(*args, **kwargs)

    x = torch.tensor([0.5, 1.0], device="npy", requires_grad=True)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(np, "cos", interrupted)
            x.cos() if direction == "forward" else x.sin().sum().backward()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert_close(torch.autograd.grad(x.sin().sum(), x)[0].cpu(), x.detach().cpu().cos())


def test_children_use_the_device(run_python):
    assert run_python(SCRIPTS / "children.py").stdout.splitlines() == [
        "fork after queries: [2.0, 4.0]",
        "a write after share_memory_: 1.0 0.0",
        "fork while a thread computes: 20 of 20",
        "fork after backward: RuntimeError",
        "spawn: [2.0, 4.0]",
        "a tensor through a pipe: RuntimeError",
    ]


@pytest.mark.parametrize("ending", ["gradient", "error", "child"])
def test_exit_is_clean(run_python, ending):
    done = run_python(SCRIPTS / "exits.py", ending)
    assert (done.stdout, done.stderr) == (f"{ending}\n", "")


@pytest.mark.parametrize("device", ["npy:0", "npy:1"])
def test_exit_waits_for_the_thread_of_each_device(run_python, device):
    done = run_python(SCRIPTS / "exits.py", "straggler", device)
    assert (done.stdout, done.stderr) == ("straggler\n", "")
