import gc

import pytest
import torch

MIB = 1 << 20


def block(mebibytes, device="npy:1"):
    return torch.empty(int(mebibytes * MIB), dtype=torch.uint8, device=device)


@pytest.fixture(autouse=True)
def clean_start():
    gc.collect()
    torch.npy.empty_cache()
    torch.npy.reset_peak_memory_stats(1)


def test_statistics_are_true():
    allocated, reserved = torch.npy.memory_allocated(1), torch.npy.memory_reserved(1)
    on_first_device = torch.npy.memory_allocated(0)
    a, b = block(3), block(1)
    assert torch.accelerator.memory_allocated(1) == allocated + 4 * MIB
    del a
    assert torch.npy.memory_allocated(1) == allocated + MIB
    assert torch.npy.max_memory_allocated(1) == allocated + 4 * MIB
    assert torch.npy.memory_reserved(1) == reserved + 4 * MIB
    torch.accelerator.empty_cache()
    assert torch.accelerator.memory_reserved(1) == reserved + b.numel()
    assert torch.npy.max_memory_reserved(1) == reserved + 4 * MIB
    assert torch.npy.memory_allocated(0) == on_first_device


def test_the_summary_has_the_statistics():
    before = torch.npy.memory_allocated(1)
    block(2)
    lines = torch.npy.memory_summary(1).splitlines()
    assert lines[0].split()[:3] == ["npy:1", "current", "peak"]
    assert lines[1].split()[2:6] == [f"{before:,}", "B", f"{before + 2 * MIB:,}", "B"]
    assert len(torch.npy.memory_summary(abbreviated=True).splitlines()) < len(lines)
    with pytest.raises(torch.npy.OutOfMemoryError):
        block(1 << 30)


def test_freed_memory_is_reused_on_its_own_stream_only():
    address = block(2).data_ptr()
    with torch.npy.stream(torch.npy.Stream(1)):
        assert block(2).data_ptr() != address
    x = block(2)
    assert x.data_ptr() == address
    x.record_stream(torch.npy.Stream(1))
    active = torch.npy.memory_stats(1)["active_bytes.all.current"]
    del x
    assert torch.npy.memory_stats(1)["active_bytes.all.current"] == active
    assert block(2).data_ptr() == address


@pytest.mark.measures_memory
def test_capacity_and_steady_state(generate, python):
    project = generate("schema_version: 1\nbackend: {name: tiny, capacity: 64MiB}\nextends: numpy")
    python(
        """
        import os, pytest, torch, torch_tiny
        block = lambda size: torch.empty(size << 20, dtype=torch.uint8, device="tiny")

        held = block(40)
        message = "allocate 30.00 MiB.*capacity of 64.00 MiB, of which 40.00 MiB is allocated"
        with pytest.raises(torch.OutOfMemoryError, match=message):
            block(30)
        del held
        assert block(64).fill_(2)[-1].item() == 2
        assert torch.tiny.memory_stats()["num_ooms"] == 1

        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGESIZE")

        model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU()).to("tiny")
        optimizer = torch.optim.Adam(model.parameters())
        for step in range(1100):
            optimizer.zero_grad()
            model(torch.randn(32, 64, device="tiny")).square().mean().backward()
            optimizer.step()
            if step == 99:
                allocated, size = torch.tiny.memory_allocated(), resident()
        assert torch.tiny.memory_allocated() == allocated
        assert resident() - size < 1 << 19, resident() - size
        """,
        [project],
    )


def test_the_cache_is_bounded_and_new_memory_can_be_junk(python):
    python(
        """
        import torch, torch_npy
        assert torch.empty(100_000, device="npy").isnan().all()
        for size in range(1, 400, 3):
            torch.empty(size << 16, dtype=torch.uint8, device="npy")
        peak = torch.npy.max_memory_allocated()
        assert torch.npy.max_memory_reserved() <= 1.5 * peak + (16 << 20)
        """,
        TORCH_NPY_JUNK_MEMORY="1",
    )


def test_exact_memory_is_neither_rounded_nor_reused(python):
    python(
        """
        import torch, torch_npy
        for _ in range(3):
            torch.empty(5, dtype=torch.uint8, device="npy")
        stats = torch.npy.memory_stats()
        assert (stats["num_device_alloc"], torch.npy.memory_reserved()) == (3, 5)
        """,
        TORCH_NPY_EXACT_MEMORY="1",
    )
