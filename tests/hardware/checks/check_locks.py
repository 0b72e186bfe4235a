"""The tardy driver with Python code, which takes the GIL, at the start of each of its functions."""

import contextlib
import ctypes
import faulthandler
import gc
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch
from chosen_backend import DEVICE, assert_same, driver, module, package

MIB = 1 << 20
BG_FAILED = 1
CAPACITY = module.mem_get_info()[1]
SHARES_MEMORY = "TARDY_SHARES_MEMORY" in os.environ
# A column of this many rows is written by downloading the whole table, and uploading it again.
ROWS = 300
THREADS = 4

hooks = []
driver.bytes_used.restype = ctypes.c_size_t
only_with_hidden_memory = pytest.mark.skipif(SHARES_MEMORY, reason="nothing is uploaded")


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p)
def run_hooks(called):
    return sum(hook(called) for hook in hooks.copy())


@pytest.fixture(autouse=True)
def no_deadlock_and_no_leak():
    # This watchdog needs no GIL. It prints every thread's stack, and ends the process.
    faulthandler.dump_traceback_later(120, exit=True)
    yield
    gc.collect()
    module.empty_cache()
    stats = module.memory_stats()
    for name in ("allocation", "active", "segment", "requested_bytes", "reserved_bytes"):
        assert stats[f"{name}.all.current"] == 0, name
    assert stats["num_device_alloc"] == stats["num_device_free"]
    assert driver.bytes_used(0) == 0
    faulthandler.cancel_dump_traceback_later()


@contextlib.contextmanager
def hooked(function):
    """Call `function` with the name of each driver function that runs, except in its own calls."""
    inside, errors = threading.local(), []

    def hook(called):
        if getattr(inside, "hook", False):
            return 0
        inside.hook = True
        try:
            return function(called.decode()) or 0
        except BaseException as error:
            errors.append(error)
            return 0
        finally:
            inside.hook = False

    hooks.append(hook)
    driver.set_hook(run_hooks)
    try:
        yield
    finally:
        driver.set_hook(None)
        hooks.clear()
    if errors:
        raise errors[0]


@contextlib.contextmanager
def stopped_in(called, work, *, occurrence=1):
    """Keep another thread, which does `work`, inside the driver until the block ends."""
    arrived, proceed, seen = threading.Event(), threading.Event(), []

    def stop(name):
        if name == called and threading.current_thread().name.startswith("stopped"):
            seen.append(name)
            if len(seen) == occurrence:
                arrived.set()
                proceed.wait()

    with hooked(stop), ThreadPoolExecutor(1, "stopped") as pool:
        done = pool.submit(work)
        arrived.wait()
        try:
            yield proceed.set
        finally:
            proceed.set()
        done.result()


def block(nbytes):
    return torch.empty(int(nbytes), dtype=torch.uint8, device=DEVICE)


def in_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))


def use_everything(column, value):
    first, second = module.Stream(), module.Stream()
    start, end = module.Event(enable_timing=True), module.Event(enable_timing=True)
    host = torch.full((100 * (value % 7 + 1),), float(value)).pin_memory()
    with module.stream(first):
        start.record()
        x = host.to(DEVICE, non_blocking=True)
        end.record()
    second.wait_event(end)
    with module.stream(second):
        doubled = x + x
    x.record_stream(second)
    del x
    with module.stream(first):
        # This would take the memory of x, and spoil the sum, if that were free too early.
        torch.zeros(host.shape).to(DEVICE)
    with module.stream(second):
        assert_same(doubled, 2 * host)
        assert end.query() and start.elapsed_time(end) >= 0
        second.query()
        # The first write is made without the GIL, and the second by a NumPy kernel.
        column.copy_(torch.full((ROWS,), value + 0.25))
        column.floor_()
        assert_same(column, torch.full((ROWS,), float(value)))
    module.empty_cache()
    assert module.memory_stats()["reserved_bytes.all.current"] <= module.mem_get_info()[1]


def test_every_driver_function_can_call_the_bridge():
    table, seen = torch.zeros(ROWS, 2).to(DEVICE), set()

    def call_the_bridge(called):
        seen.add(called)
        module.memory_stats()
        torch.ones(3).pin_memory().to(DEVICE, non_blocking=True).record_stream(module.Stream())
        # Were the cache emptied at every driver call, no `free` would be left for the outer call.
        if called in ("allocate", "free"):
            module.empty_cache()

    with hooked(call_the_bridge):
        # Pooled streams of high priority are new to the driver.
        module.Stream(priority=-1).synchronize()
        use_everything(table[:, 0], 1)
        with pytest.raises(torch.OutOfMemoryError):
            block(CAPACITY + 1)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.PrivateUse1]):
            use_everything(table[:, 1], 2)
    assert seen >= {
        *("allocate", "free", "copy"),
        *(["host_address"] if SHARES_MEMORY else []),
        *([] if package._config.config.capacity else ["total_memory"]),
        *("stream_create", "stream_query", "stream_synchronize", "stream_wait_event"),
        *("event_record", "event_query", "event_synchronize", "event_elapsed", "event_release"),
    }


def test_threads_that_use_everything_at_once():
    table, steps = torch.zeros(ROWS, THREADS).to(DEVICE), 25

    def work(index):
        for step in range(1, steps + 1):
            use_everything(table[:, index], step)

    # Sleeping hands the GIL to another thread in the middle of every driver call.
    with hooked(lambda called: time.sleep(0)):
        in_threads(work)
    assert_same(table, torch.full((ROWS, THREADS), float(steps)))


def test_driver_functions_that_hold_a_lock_of_their_own_while_they_wait_for_the_gil():
    table = torch.zeros(ROWS, THREADS).to(DEVICE)
    driver.take_turns(True)
    with hooked(lambda called: time.sleep(0)):
        in_threads(lambda index: [use_everything(table[:, index], step) for step in range(5)])
    driver.take_turns(False)
    assert_same(table, torch.full((ROWS, THREADS), 4.0))


def test_threads_that_fit_together_never_run_out_of_memory():
    retries = module.memory_stats()["num_alloc_retries"]

    def work(index):
        sizes = random.Random(index)
        for _ in range(25):
            # Memory that one stream has cached is of no use to the next.
            with module.stream(module.Stream()):
                block(sizes.uniform(0.3, 0.79) * CAPACITY / THREADS)

    def check_the_limit(called):
        assert driver.bytes_used(0) <= CAPACITY
        time.sleep(0)

    block(CAPACITY)  # After this, only running out of memory empties the cache.
    with hooked(check_the_limit):
        in_threads(work)
    assert module.memory_stats()["num_alloc_retries"] > retries + 1


def test_two_threads_cannot_both_have_the_last_memory():
    held = []

    def take_most():
        with contextlib.suppress(torch.OutOfMemoryError):
            held.append(block(CAPACITY * 0.6))

    with stopped_in("allocate", take_most):
        take_most()
    assert len(held) == 1
    held.clear()


def test_an_allocation_waits_for_memory_that_another_thread_is_freeing():
    block(CAPACITY * 0.6)
    with ThreadPoolExecutor(1) as pool, stopped_in("free", module.empty_cache) as proceed:
        allocation = pool.submit(lambda: block(CAPACITY * 0.6).numel())
        assert not wait([allocation], timeout=0.2).done
        proceed()
        assert allocation.result() == int(CAPACITY * 0.6)


@pytest.mark.parametrize("failing", ["free", "stream_synchronize"])
def test_a_failure_while_the_cache_is_emptied_loses_no_memory(failing):
    blocks, frees = [block(size * MIB) for size in (1, 2, 3, 4)], []
    blocks.clear()

    def fail_after_one_block(called):
        if called == failing and frees:
            return BG_FAILED
        if called == "free":
            frees.append(called)

    with hooked(fail_after_one_block), pytest.raises(RuntimeError, match=f"failed in {failing}"):
        module.empty_cache()
    assert module.memory_reserved() == driver.bytes_used(0) == 6 * MIB
    assert block(3 * MIB)[:2].fill_(7).tolist() == [7, 7]


def test_a_failed_allocation_keeps_none_of_the_capacity():
    fail = hooked(lambda called: BG_FAILED * (called == "allocate"))
    with fail, pytest.raises(RuntimeError, match="failed in allocate"):
        block(CAPACITY)
    assert block(CAPACITY).numel() == CAPACITY


TRANSFERS = {
    "download": lambda x: x.cpu(),
    "upload": lambda x: x.copy_(torch.ones(x.shape)),
    "cast on the way down": lambda x: x.to("cpu", torch.float64),
    "cast on the way up": lambda x: x.copy_(torch.ones(x.shape, dtype=torch.int32)),
    "NumPy kernel": lambda x: x.abs_(),
    "column": lambda x: x[:, 0].copy_(torch.ones(ROWS)),
    "two devices": lambda x: x.to(f"{DEVICE}:1"),
}


@pytest.mark.parametrize("records_events", [True, False])
def test_host_memory_outlasts_a_wait_that_fails(records_events):
    for transfer in TRANSFERS:
        for waits_that_succeed in range(3):
            fail_a_wait(transfer, waits_that_succeed, records_events)


def fail_a_wait(transfer, waits_that_succeed, records_events):
    x, waits = torch.ones(ROWS, 4).to(DEVICE), []

    def fail(called):
        if called == "stream_synchronize":
            waits.append(called)
        failing = (
            ["stream_synchronize"] if records_events else ["stream_synchronize", "event_record"]
        )
        return BG_FAILED * (called in failing and len(waits) > waits_that_succeed)

    try:
        with hooked(fail):
            TRANSFERS[transfer](x)
    except RuntimeError as error:
        assert "failed in stream_synchronize" in str(error)
    else:
        assert len(waits) <= waits_that_succeed
    # One of these would take the memory that was freed too early.
    others = [torch.full((ROWS, 4), 7.0) for _ in range(50)]
    for device in range(2):
        module.synchronize(device)
    assert torch.stack(others).unique().tolist() == [7], transfer
    assert_same(x, torch.ones(ROWS, 4))


def stopped_before_uploading(column):
    return stopped_in("copy", lambda: column.copy_(torch.ones(ROWS)), occurrence=2)


@only_with_hidden_memory
def test_a_write_to_one_column_waits_for_that_to_another():
    table, other = (torch.full((ROWS, 2), 2.5).to(DEVICE) for _ in range(2))
    with ThreadPoolExecutor(1) as pool, stopped_before_uploading(table[:, 0]) as proceed:
        second = pool.submit(table[:, 1].floor_)
        assert not wait([second], timeout=0.2).done
        assert_same(other[:, 1].floor_(), torch.full((ROWS,), 2.0))
        proceed()
        second.result()
    assert_same(table, torch.tensor([1.0, 2.0]).expand(ROWS, 2))


@only_with_hidden_memory
def test_the_driver_cannot_write_into_a_write_that_it_is_serving():
    table, refusals = torch.zeros(ROWS, 2).to(DEVICE), []

    def write_too(called):
        if called == "copy":
            with pytest.raises(RuntimeError, match="another such write to the same memory"):
                table[:, 1].copy_(torch.ones(ROWS))
            refusals.append(called)

    with hooked(write_too):
        table[:, 0].copy_(torch.ones(ROWS))
    assert refusals
    assert_same(table, torch.tensor([1.0, 0.0]).expand(ROWS, 2))


@only_with_hidden_memory
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    table = torch.zeros(ROWS, 2).to(DEVICE)
    with stopped_before_uploading(table[:, 0]):
        if not (child := os.fork()):
            signal.alarm(60)
            try:
                os._exit(int(table[:, 1].copy_(torch.full((ROWS,), 7.0))[-1]))
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
