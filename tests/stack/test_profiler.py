import json
import time

import numpy as np
import pytest
import torch
from torch.profiler import ProfilerActivity, profile


def by_name(events):
    return {event.key: event for event in events.key_averages()}


@pytest.fixture
def slow_exponential(monkeypatch):
    """Make the kernel of exp take 20 ms at least."""
    exp = np.exp
    monkeypatch.setattr(np, "exp", lambda *a, **k: (time.sleep(0.02), exp(*a, **k))[1])


def test_device_time_goes_to_the_operator_that_spent_it(slow_exponential):
    x = torch.ones(4, device="npy", requires_grad=True)
    with profile() as events:
        x.exp().view(2, 2).sin().sum().backward()
        torch.ones(4).tanh()
    rows = by_name(events)
    assert 20_000 <= rows["aten::exp"].self_device_time_total <= rows["aten::exp"].cpu_time_total
    assert rows["SinBackward0"].device_time_total > rows["aten::cos"].device_time_total > 0
    assert rows["aten::view"].device_time_total == rows["aten::tanh"].device_time_total == 0
    assert "Self NPY" in events.key_averages().table()


def test_the_trace_has_a_row_for_each_stream(tmp_path):
    side = torch.npy.Stream(1)
    with profile() as events:
        x = torch.ones(4).to("npy:0").exp()
        with torch.npy.stream(side):
            x.to("npy:1").sin().cpu()
    events.export_chrome_trace(str(tmp_path / "trace.json"))

    trace = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    work = [each for each in trace if each.get("cat") in ("kernel", "gpu_memcpy")]
    work.sort(key=lambda each: each["ts"])
    assert [(each["name"], each["pid"], each["tid"]) for each in work] == [
        ("Memcpy HtoD", 0, 0),
        ("npy kernel aten::exp", 0, 0),
        ("Memcpy DtoD", 1, side.stream_id),
        ("npy kernel aten::sin", 1, side.stream_id),
        ("Memcpy DtoH", 1, side.stream_id),
    ]
    calls = {each["args"]["External id"]: each for each in trace if each.get("cat") == "cpu_op"}
    assert calls[work[3]["args"]["External id"]]["name"] == "aten::sin"


def test_a_schedule_records_its_active_steps_only():
    x = torch.ones(4, device="npy")
    with profile(schedule=torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=1)) as events:
        for _ in range(5):
            x.exp()
            events.step()
    assert by_name(events)["npy kernel aten::exp"].count == 2


def test_a_profile_of_the_cpu_has_no_kernels():
    with profile(activities=[ProfilerActivity.CPU]) as events:
        torch.ones(4, device="npy").exp()
    rows = by_name(events)
    assert "aten::exp" in rows and "npy kernel aten::exp" not in rows


def test_memory():
    x = torch.ones(1024, device="npy")
    with profile(profile_memory=True) as events:
        y = x.exp()
    assert by_name(events)["aten::exp"].device_memory_usage == y.nbytes


def test_the_legacy_profiler(slow_exponential):
    x = torch.ones(4, device="npy")
    with torch.autograd.profiler.profile(use_device="npy") as events:
        x.exp()
    assert by_name(events)["aten::exp"].device_time_total >= 20_000
