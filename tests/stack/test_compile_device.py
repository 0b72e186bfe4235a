"""`torch.npy`, streams and activation checkpointing inside compiled functions."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def assert_compiles(compiled, function):
    outcomes = []
    for way in (function, compiled(function)):
        x = torch.arange(3.0, device="npy", requires_grad=True)
        result = way(x)
        outcomes.append((result, torch.autograd.grad(result.sum(), x)))
    assert_close(*outcomes)


def test_questions_about_the_device(compiled):
    def function(x):
        module = torch.get_device_module(x.device)
        module.synchronize()
        answers = (
            torch.npy.is_available(),
            torch.npy.is_initialized(),
            torch.npy.is_bf16_supported(),
            module.device_count(),
            torch.npy.current_device(),
            len(torch.npy.get_device_name(x.device)),
            torch.npy.get_device_properties(0).total_memory > 0,
        )
        return x * sum(answers)

    assert_compiles(compiled, function)


def test_a_tensor_made_with_another_device_current(compiled):
    def function(x):
        with torch.npy.device(1):
            first = torch.ones(3, device="npy")
        with torch.accelerator.device_index(1):
            second = torch.zeros(3, device="npy")
        return x.to("npy:1") * first + second

    assert_compiles(compiled, function)


def test_pytorch_s_streams_and_events(compiled):
    def function(x):
        side, done = torch.Stream("npy"), torch.Event("npy")
        side.wait_stream(torch.accelerator.current_stream())
        with side:
            y = x.sin()
            done.record()
        done.wait()
        return y * 2

    assert_compiles(compiled, function)


def test_the_device_s_streams_and_events(compiled):
    start, end = (torch.npy.Event(enable_timing=True) for _ in range(2))

    def function(x):
        side, done = torch.npy.Stream(priority=-1), torch.npy.Event()
        start.record()
        side.wait_stream(torch.npy.default_stream())
        with torch.npy.stream(side), torch.npy.stream(None):
            y = x.sin()
            host = y.detach().to("cpu", non_blocking=True)
            done.record()
        done.synchronize()
        torch.npy.current_stream().wait_stream(side)
        end.record()
        return y * host.to("npy")

    compiled(function)(torch.ones(3, device="npy"))
    assert start.elapsed_time(end) >= 0
    assert_compiles(compiled, function)


def test_a_graph_that_names_a_stream_waits_before_and_after(compiled, monkeypatch):
    side, x = torch.npy.Stream(), torch.ones(2, device="npy")

    def on_side(x):
        with side:
            return x + 1

    functions = [compiled(on_side), compiled(lambda x: x + 1)]
    for function in functions:
        function(x)
    waited = []
    monkeypatch.setattr(torch.accelerator, "synchronize", waited.append)
    for function in functions:
        function(x)
    assert waited == [0, 1, 0, 1]


def test_a_checkpoint_that_another_thread_compiles_draws_the_same_again():
    def layer(x):
        return (x * torch.poisson(torch.full_like(x, 7))) ** 2

    optimized = torch.compile(lambda x: checkpoint(layer, x, use_reentrant=False))
    x = torch.ones(400, device="npy", requires_grad=True)
    # The device registers with Inductor in the thread that first uses it.
    torch.compile(torch.neg)(x)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(optimized, x).result()
    result.sum().backward()
    assert_close(x.grad, 2 * result.detach())


@pytest.mark.parametrize("device", ["npy:0", pytest.param("npy:1", marks=pytest.mark.slow)])
def test_a_checkpointed_layer_draws_the_same_again(compiled, device):
    def layer(x):
        counts = torch.poisson(torch.full_like(x, 5))
        return (F.dropout(F.dropout(x, 0.5), 0.5) * counts) ** 2

    optimized = compiled(lambda x: checkpoint(layer, x, use_reentrant=False))
    x = torch.ones(400, device=device, requires_grad=True)
    torch.manual_seed(1)
    first, second = optimized(x), optimized(x)
    first.sum().backward()
    assert_close(x.grad, 2 * first.detach())
    assert 60 < first.count_nonzero() < 140
    assert not torch.equal(first, second) and not torch.equal(optimized(x), second)
    torch.manual_seed(1)
    assert torch.equal(optimized(x), first)
