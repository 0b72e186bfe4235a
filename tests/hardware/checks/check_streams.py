"""Ordering, on a device that really leaves work for later. `x + y` is a device kernel on both."""

import gc
import weakref

import pytest
import torch
from chosen_backend import DEVICE, assert_same, held, module


@pytest.fixture
def x():
    tensor = torch.ones(1000).to(DEVICE)
    yield tensor
    module.synchronize()


def test_kernels_and_host_scalars_do_not_wait(x):
    stream = module.Stream()
    with held(stream), module.stream(stream):
        y = (x + x).add_(3.0).clone()
        event = stream.record_event()
        assert not stream.query() and not event.query()
    event.synchronize()
    assert event.query()
    stream.synchronize()
    assert stream.query()
    assert_same(y, torch.full((1000,), 5.0))


def test_a_stream_waits_only_where_it_is_told_to(x):
    first, waiting, free = module.Stream(), module.Stream(), module.Stream()
    other, third = torch.ones(8).to(DEVICE), torch.ones(8).to(DEVICE)
    with held(first):
        with module.stream(first):
            x.add_(x)
        waiting.wait_stream(first)
        with module.stream(waiting):
            # It shares no memory with the held work, so only the event can hold it up.
            other.add_(other)
            waited = waiting.record_event()
            y = x + x
        with module.stream(free):
            for _ in range(20):
                assert_same(third + third, torch.full((8,), 2.0))
        assert not waited.query()
    with module.stream(waiting):
        assert_same(y, torch.full((1000,), 4.0))


def test_a_staged_kernel_sees_the_work_before_it(x):
    with module.stream(module.Stream()):
        assert_same((x + x).cos() + x, torch.full((1000,), 2.0).cos() + 1)


def test_synchronize_waits_for_every_stream(x):
    streams = [module.Stream(), module.Stream(priority=-1)]
    for stream in streams:
        with module.stream(stream):
            x + x
    module.synchronize()
    assert all(stream.query() for stream in streams)


def test_memory_is_not_reused_under_a_recorded_stream(x):
    side = module.Stream()
    source = torch.full((3000,), 7.0).to(DEVICE)
    address = source.data_ptr()
    with held(side):
        with module.stream(side):
            result = source + source
        source.record_stream(side)
        del source
        assert torch.zeros(3000).to(DEVICE).data_ptr() != address
    side.synchronize()
    assert_same(result, torch.full((3000,), 14.0))
    assert address in [t.data_ptr() for t in [torch.empty(3000, device=DEVICE) for _ in range(4)]]


def test_a_pinned_upload_outlives_its_source_and_then_frees_it():
    stream = module.Stream()
    with held(stream), module.stream(stream):
        source = torch.arange(1e5).pin_memory()
        storage = weakref.ref(source.untyped_storage())
        moved = source.to(DEVICE, non_blocking=True)
        del source
        torch.zeros(100_000).pin_memory()
        assert not stream.query()
    stream.synchronize()
    gc.collect()
    assert storage() is None
    assert_same(moved, torch.arange(1e5))


def test_a_pinned_download_arrives_with_its_stream(x):
    stream, host = module.Stream(), torch.zeros(1000).pin_memory()
    with held(stream), module.stream(stream):
        host.copy_(x + x, non_blocking=True)
        assert host.sum() == 0
    stream.synchronize()
    assert host.sum() == 2000


def test_an_upload_from_pageable_memory_has_read_it_on_return():
    source = torch.ones(1000)
    moved = source.to(DEVICE, non_blocking=True)
    source.zero_()
    assert_same(moved, torch.ones(1000))


def test_backward_runs_on_the_stream_of_its_forward(x):
    side = module.Stream()
    x.requires_grad_()
    with module.stream(side):
        y = x * x + x
    module.current_stream().wait_stream(side)
    y.backward(torch.ones(1000).to(DEVICE))
    assert_same(x.grad, torch.full((1000,), 3.0))


def test_events_time_the_work_between_them(x):
    start, end = module.Event(enable_timing=True), module.Event(enable_timing=True)
    start.record()
    x + x
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 0


def test_a_copy_to_another_device_follows_the_work_on_both(x):
    assert module.device_count() >= 2
    there = torch.ones(1000).to(f"{DEVICE}:1")
    earlier = there + there
    there.copy_(x + x + x)
    assert_same(there + earlier, torch.full((1000,), 5.0))


def test_a_storage_grows_with_what_was_queued_for_it(x):
    y = (x + x).resize_(5000)
    torch.zeros(1000).to(DEVICE)
    assert_same(y[:1000], torch.full((1000,), 2.0))


def test_a_numpy_result_is_stored_after_its_output_has_grown(x):
    out = torch.zeros(10).to(DEVICE).resize_(0)
    torch.frac(x / 4, out=out)
    positions = torch.zeros(10, dtype=torch.long).to(DEVICE).resize_(0)
    torch.nonzero(x, out=positions)
    assert_same(out, torch.full((1000,), 0.25))
    assert_same(positions, torch.arange(1000)[:, None])
