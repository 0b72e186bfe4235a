"""`sanitize` and `set_sync_debug_mode`, on the backend that BACKEND names."""

import importlib
import inspect
import io
import os
import pickle
import re
import threading
import warnings

import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

DEVICE = os.environ["BACKEND"]
importlib.import_module(f"torch_{DEVICE}")
module = torch.get_device_module(DEVICE)
RACES = {}


@pytest.fixture(autouse=True)
def finished():
    with module.fallback("allow"):
        yield
    module.synchronize()


def ones(*shape):
    return torch.ones(shape or (4,), device=DEVICE)


def ready(*shape):
    x = ones(*shape)
    module.synchronize()
    return x


def pinned(value=1.0):
    return torch.full((4,), value).pin_memory()


def race(advice):
    """A program takes two streams and whether to wait. `# first` and `# then` mark its race."""

    def add(program):
        RACES[program.__name__] = program, advice
        return program

    return add


@race("call {side}.wait_stream({main})")
def read_after_write(main, side, waits):
    x = ones() * 2  # first
    if waits:
        side.wait_stream(main)
    with side:
        return x + 1  # then


@race("call {main}.wait_stream({side})")
def write_after_read(main, side, waits):
    x = ready()
    with side:
        y = x + 2  # first
        done = side.record_event()
    if waits:
        done.wait()
    x.zero_()  # then
    return y


@race("call {main}.wait_stream({side})")
def write_after_write_through_a_view(main, side, waits):
    x = ready(4, 4)
    with side:
        x.t()[1].fill_(5)  # first
    if waits:
        side.synchronize()
    x[2].fill_(3)  # then
    return x[2]


@race("call {main}.wait_stream({side})")
def an_event_that_was_recorded_too_soon(main, side, waits):
    x = ready()
    with side:
        event = side.record_event()
        x.mul_(3)  # first
        if waits:
            event.record()
    event.synchronize()
    return x.cpu()  # then


@race("call {main}.wait_stream({side})")
def a_wait_of_the_host_for_another_stream(main, side, waits):
    x, y = ready(), ready()
    with side:
        torch.add(x, 2, out=y)  # first
        if waits:
            y.sum().item()
    x.sum().item()
    return y.clone()  # then


@race("call {main}.wait_stream({side})")
def operators_that_only_some_backends_run_on_the_host(main, side, waits):
    x = ready()
    with side:
        x.add_(2)  # first
        torch.special.zeta(x, x)
        torch.linalg.solve_triangular(ones(2, 2), ones(2, 2), upper=True)
    while waits and not side.query():
        side.synchronize()
    return x * 1  # then


@race("call {main}.wait_stream({side})")
def lists_of_tensors(main, side, waits):
    x, y = ready(), ready()
    with side:
        torch._foreach_add_([x, y], 2)  # first
    if waits:
        module.synchronize()
    return torch.cat([y[:2], y[2:]])  # then


@race("call {main}.wait_stream({side})")
def statistics_that_the_signature_does_not_mark_as_written(main, side, waits):
    norm, x = torch.nn.BatchNorm1d(4, momentum=1.0).to(DEVICE), ones(2, 4) * 3
    side.wait_stream(main)
    with side:
        norm(x)  # first
    if waits:
        main.wait_stream(side)
    return norm.running_mean.clone()  # then


@race("call {side}.wait_stream({main})")
def another_thread(main, side, waits):
    x, outcome = ones() * 3, []  # first

    def consume():
        try:
            if waits:
                side.wait_stream(main)
            with side:
                outcome.append(x.clone())  # then
        except module.RaceError as error:
            outcome.append(error)

    thread = threading.Thread(target=consume)
    thread.start()
    thread.join()
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


@race("call {side}.wait_stream({main})")
def a_gradient(main, side, waits):
    x = ready().requires_grad_()
    (x * 3).sum().backward()  # first
    if waits:
        side.wait_stream(main)
    with side:
        return x.grad.clone()  # then


@race("call {main}.wait_stream({side})")
def values_that_a_resize_moves(main, side, waits):
    x = ready()
    with side:
        x.add_(2)  # first
    if waits:
        main.wait_stream(side)
    return x.resize_(1000)[:4]  # then


@race("call {main}.wait_stream({side})")
def pickling(main, side, waits):
    x = ready()
    with side:
        x.add_(2)  # first
    if waits:
        main.wait_stream(side)
    return pickle.loads(pickle.dumps(x))  # then


@race("call {main}.synchronize()")
def a_download_that_is_saved(main, side, waits):
    host, file = (ones() * 3).to("cpu", non_blocking=True), io.BytesIO()  # first
    if waits:
        main.synchronize()
    torch.save(host, file)  # then
    return torch.load(io.BytesIO(file.getvalue()))


@race("call its record_stream({side})")
def freed_without_record_stream(main, side, waits):
    x = ready()
    with side:
        y = x + 2  # first
    if waits:
        x.record_stream(side)
    del x
    torch.zeros(1000, device=DEVICE)  # then
    return y


@race("or {main}.wait_stream({side})")
def freed_by_resizing_its_storage(main, side, waits):
    x = ready()
    with side:
        y = x + 2  # first
    x.untyped_storage().resize_(0)
    if waits:
        main.wait_stream(side)
    torch.zeros(4, device=DEVICE)  # then
    return y


@race("After the new tensor is made, call {side}.wait_stream({main})")
def new_memory_that_its_own_stream_may_still_use(main, side, waits):
    source = ready() * 3
    module.synchronize()
    source.neg()  # first
    x = torch.empty(4, device=DEVICE)
    if waits:
        side.wait_stream(main)
    with side:
        return x.copy_(source)  # then


@race("call {main}.synchronize()")
def a_download_that_is_read_at_once(main, side, waits):
    host = (ones() * 3).to("cpu", non_blocking=True)  # first
    if waits:
        main.synchronize()
    return host + 0  # then


@race("call {main}.synchronize()")
def a_download_that_leaves_pytorch(main, side, waits):
    host = pinned()
    earlier_view = host[:]
    host.copy_(ones() * 3, non_blocking=True)  # first
    if waits:
        main.record_event().synchronize()
    return torch.tensor(earlier_view.tolist())  # then


@race("call {main}.synchronize()")
def a_download_as_a_number_for_the_device(main, side, waits):
    x = ready()
    number = (x.sum() - 1).to("cpu", non_blocking=True)  # first
    if waits:
        main.synchronize()
    return x * number  # then


@race("call {main}.synchronize()")
def an_upload_whose_buffer_is_refilled(main, side, waits):
    buffer = pinned(3.0)
    x = buffer.to(DEVICE, non_blocking=True)  # first
    assert buffer.sum() == 12
    if waits:
        main.synchronize()
    buffer[1] = 7  # then
    return x


@race("call {main}.synchronize()")
def an_upload_whose_buffer_numpy_refills(main, side, waits):
    buffer = pinned(3.0)
    array = buffer.numpy()
    x = buffer.to(DEVICE, non_blocking=True)  # first
    if waits:
        main.synchronize()
    array[1] = 7
    buffer.to(DEVICE, non_blocking=True)  # then
    return x


@race("call {side}.wait_stream({main})")
def a_download_that_another_stream_uploads(main, side, waits):
    host = (ones() * 3).to("cpu", non_blocking=True)  # first
    if waits:
        side.wait_stream(main)
    with side:
        return host.to(DEVICE, non_blocking=True)  # then


def marked_lines(program):
    lines, start = inspect.getsourcelines(program)
    return {
        mark: f"{__file__}:{start + offset}\n    {line.strip()}"
        for offset, line in enumerate(lines)
        for mark in re.findall(r"# (first|then)$", line)
    }


@pytest.mark.parametrize("name", RACES)
def test_a_race_gives_both_lines_and_the_wait(name):
    program, advice = RACES[name]
    main, side = module.current_stream(), module.Stream()
    with pytest.raises(module.RaceError) as raised, module.sanitize():
        program(main, side, waits=False)
    message = str(raised.value)
    _, first, then = re.split(r"\n  (?:first|then), ", message)
    assert marked_lines(program)["first"] in first and marked_lines(program)["then"] in then
    names = {"main": f"torch.{DEVICE}.default_stream(0)", "side": f"stream_{side.stream_id}"}
    assert advice.format(**names) in then


@pytest.mark.parametrize("name", RACES)
def test_the_wait_mends_it(name):
    with module.sanitize():
        result = RACES[name][0](module.current_stream(), module.Stream(), waits=True)
        module.synchronize()
        assert result.tolist() == [3.0] * 4


def test_streams_may_share_what_none_writes_and_write_their_own_columns():
    streams = [module.Stream() for _ in range(4)]
    with module.sanitize():
        source, result = ones(), ones(4, 4)
        for column, stream in enumerate(streams):
            stream.wait_stream(module.current_stream())
            with stream:
                torch.mul(source, column, out=result[:, column])
        # Each stream waits for the one before, so waiting for the last covers them all.
        for earlier, later in zip(streams, [*streams[1:], module.current_stream()], strict=True):
            later.wait_stream(earlier)
        assert result.tolist() == [[0, 1, 2, 3]] * 4


def test_streams_may_share_a_model_in_evaluation():
    norm, x = torch.nn.BatchNorm1d(4).to(DEVICE).eval(), ready(2, 4)
    with module.sanitize():
        first = norm(x)
        with module.Stream():
            second = norm(x)
        module.synchronize()
        assert first.equal(second)


def test_a_threads_race_on_pinned_memory_is_not_raised_by_anothers_operator():
    with pytest.raises(module.RaceError, match="aten::sum"), module.sanitize():
        host = ones().to("cpu", non_blocking=True)
        reader = threading.Thread(target=host.sum)
        reader.start()
        reader.join()
        went_on = ones().sum().item()
    assert went_on == 4


def test_halves_of_a_pinned_buffer_take_turns():
    buffer, events, parts = torch.empty(2, 4).pin_memory(), [None, None], []
    with module.sanitize():
        for step in range(6):
            if event := events[step % 2]:
                event.synchronize()
            buffer[step % 2].numpy()[:] = step
            parts.append(buffer[step % 2].to(DEVICE, non_blocking=True))
            events[step % 2] = module.current_stream().record_event()
        assert torch.stack(parts)[:, 0].tolist() == list(range(6))


def test_pageable_memory_and_pinned_memory_that_is_dropped_need_no_wait():
    with module.sanitize():
        pageable = torch.ones(4)
        parts = [pageable.to(DEVICE, non_blocking=True)]
        pageable.fill_(9)
        parts += [pinned(float(value)).to(DEVICE, non_blocking=True) for value in (2, 3, 4)]
        pageable.copy_(torch.stack(parts)[:, 0], non_blocking=True)
        assert pageable.tolist() == [1, 2, 3, 4]


def test_backward_across_streams_and_a_prefetching_loader():
    data = TensorDataset(torch.arange(24.0).view(6, 4))
    main, copies, branch = module.current_stream(), module.Stream(), module.Stream()
    with module.sanitize():
        weight = ones().requires_grad_()
        for (batch,) in DataLoader(data, batch_size=2, pin_memory=True, num_workers=1):
            assert batch.is_pinned()
            with copies:
                x = batch.to(DEVICE, non_blocking=True)
            main.wait_stream(copies)
            x.record_stream(main)
            hidden = x * weight
            branch.wait_stream(main)
            with branch:
                doubled = hidden * 2
            main.wait_stream(branch)
            (doubled + hidden).sum().backward()
        assert weight.grad.tolist() == (3 * data.tensors[0].sum(0)).tolist()


@pytest.mark.skipif(module.device_count() < 2, reason="needs two devices")
def test_a_copy_between_devices_orders_both_current_streams():
    with module.sanitize():
        target = torch.zeros(4, device=f"{DEVICE}:1")
        source = ones()
        target.copy_(source)
        source.zero_()
        assert (target + 1).tolist() == [2] * 4
        with module.Stream(1):
            target.zero_()
        with pytest.raises(module.RaceError, match=f"stream [0-9]+ of {DEVICE}:1"):
            source.copy_(target)


def test_one_mistake_gives_one_error_and_none_once_it_is_off():
    side = module.Stream()
    with module.sanitize():
        x = ones()
        with side:
            with module.sanitize(), pytest.raises(module.RaceError):
                x + 1
            x + 1
    x.zero_()
    with side:
        x + 1


def test_verify_hides_no_race():
    with module.verify(), pytest.raises(module.RaceError), module.sanitize():
        read_after_write(module.current_stream(), module.Stream(), waits=False)


WAITS = [
    "x.sum().item()",
    "bool(x[0])",
    "x.cpu()",
    "x.tolist()",
    "host.to(DEVICE)",
    "host.copy_(x, non_blocking=True)",
    "x.nonzero()",
    "x[mask]",
    "x[host.long()]",
    "x.index_put_((mask,), x[:2].clone())",
    "x.index_put_((mask,), x[0].clone(), accumulate=True)",
    "x.view(4, 1)[mask, index[:1]] = 1.0",
    "x.masked_select(mask)",
    "x.unique()",
    "x.repeat_interleave(index)",
    "torch.equal(x, x)",
    "module.current_stream().synchronize()",
]
NO_WAITS = [
    "(x + host[0]).sum() * 2",
    "x[index]",
    "x[index] = x.clone()",
    "x[mask] = 1.0",
    "x.repeat_interleave(index, output_size=6)",
    "x.to('cpu', non_blocking=True)",
    "host.to(DEVICE, non_blocking=True)",
    "x[:0].cpu()",
    "torch.special.zeta(x, x).sort()",
    "torch.nn.functional.dropout(torch.randn_like(x))",
    "x.clone().requires_grad_().softmax(0).sum().backward()",
    "module.synchronize()",
]


@pytest.fixture
def run_in_mode():
    index = torch.arange(4, device=DEVICE)
    names = {**globals(), "x": ones(), "host": torch.ones(4), "index": index, "mask": index < 2}

    def run(mode, line):
        module.set_sync_debug_mode(mode)
        try:
            exec(compile(line, "program.py", "exec"), names)
        finally:
            module.set_sync_debug_mode(0)

    return run


@pytest.mark.parametrize("line", WAITS)
def test_a_wait_for_the_host_is_found(run_in_mode, line):
    with pytest.raises(RuntimeError, match=rf"called a synchronizing {DEVICE} .* program\.py:1"):
        run_in_mode("error", line)
    with pytest.warns(UserWarning, match="makes the host wait") as caught:
        run_in_mode(1, line)
    assert {each.filename for each in caught if "host wait" in str(each.message)} == {"program.py"}


@pytest.mark.parametrize("line", NO_WAITS)
def test_other_calls_are_not_reported(run_in_mode, line):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run_in_mode("warn", line)
    assert not [each for each in caught if "host wait" in str(each.message)]


def test_the_mode_is_read_and_checked():
    module.set_sync_debug_mode("warn")
    try:
        with pytest.raises(RuntimeError, match="Use one of: default, warn, error"):
            module.set_sync_debug_mode(3)
        assert module.get_sync_debug_mode() == 1
    finally:
        module.set_sync_debug_mode("default")
