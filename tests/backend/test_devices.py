"""The device module: devices, streams and events."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch


def test_it_is_pytorchs_accelerator():
    assert torch.accelerator.current_accelerator(check_available=True) == torch.device("npy")
    assert torch.accelerator.device_count() == torch.npy.device_count() == 2
    assert torch.get_device_module("npy") is torch.npy
    assert torch.bfloat16 in torch.accelerator.get_device_capability()["supported_dtypes"]
    assert torch.npy.get_device_properties(1).total_memory == torch.npy.mem_get_info()[1] > 0
    assert (
        torch.npy.get_device_capability(1) == (torch.npy.get_device_properties().major, 0) == (8, 0)
    )


def test_no_index_means_the_current_device():
    with torch.npy.device(1):
        assert torch.ones(1, device="npy").device.index == 1
        assert (torch.ones(1, device="npy:0") + 1).device.index == 0
        assert torch.npy.current_device() == 1
    assert torch.npy.current_device() == 0
    with torch.npy.device_of(torch.ones(1, device="npy:1")):
        assert torch.accelerator.current_device_index() == 1


def test_a_missing_device_is_named():
    for use in (lambda: torch.ones(1, device="npy:2"), lambda: torch.npy.set_device(2)):
        with pytest.raises(RuntimeError, match=r"no device npy:2.*is 2"):
            use()
    with pytest.raises(ValueError, match="Expected a npy device"):
        torch.npy.synchronize("cpu")


def test_device_and_stream_are_per_thread():
    def current():
        return torch.npy.current_device(), torch.npy.current_stream(1)

    stream = torch.npy.Stream(1)
    with torch.npy.stream(stream), ThreadPoolExecutor(1) as thread:
        assert current() == (1, stream)
        assert thread.submit(current).result() == (0, torch.npy.default_stream(1))
    assert current() == (0, torch.npy.default_stream(1))


def test_generic_streams_nest():
    outer, inner = torch.Stream("npy"), torch.Stream("npy", priority=-1)
    assert len({outer, inner, torch.npy.default_stream()}) == 3
    with outer:
        with inner:
            assert torch.accelerator.current_stream() == inner
        assert torch.npy.current_stream() == outer


@pytest.mark.parametrize("make", [torch.npy.Event, lambda **kw: torch.Event("npy", **kw)])
def test_events_order_and_time_work(make):
    start, end = make(enable_timing=True), make(enable_timing=True)
    assert end.query() and isinstance(end, torch.npy.Event)
    side = torch.npy.Stream()
    start.record()
    side.wait_event(start)
    with torch.npy.stream(side):
        x = torch.ones(50, 50, device="npy").sum()
        end.record()
    torch.npy.current_stream().wait_stream(side)
    end.synchronize()
    assert x.item() == 2500 and side.query()
    assert start.elapsed_time(end) == -end.elapsed_time(start) > 0


def test_backward_runs_on_the_stream_of_its_forward():
    side, seen = torch.npy.Stream(), []
    x = torch.ones(2, device="npy", requires_grad=True)
    side.wait_stream(torch.npy.current_stream())
    with torch.npy.stream(side):
        y = x * 2
    torch.npy.current_stream().wait_stream(side)
    y.register_hook(lambda _: seen.append(torch.npy.current_stream()))
    y.sum().backward()
    assert seen == [side]
