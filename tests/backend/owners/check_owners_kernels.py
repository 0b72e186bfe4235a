"""Run by test_owners_kernels.py, both with and without `host_address` in the driver."""

import functools
import signal
import time

import pytest
import torch
from torch.testing import assert_close
from torch_own.kernels import mine

ops = torch.ops.own
DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def assert_writes_as_on_cpu(write, base, reference=None):
    ours, expected = base.own(), base.clone()
    write(ours)
    (reference or write)(expected)
    assert_close(ours.cpu(), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("dtype", "width"),
    [(torch.float32, 4), (torch.int32, 4), (torch.float64, 8), (torch.int64, 8), (torch.half, 4)],
)
def test_numpy_negates_a_column(dtype, width):
    matrix = torch.arange(70 * width).view(70, width).to(dtype)
    assert_writes_as_on_cpu(lambda x: x[:, 1].neg_(), matrix)
    assert_writes_as_on_cpu(lambda x: torch.neg(x[:, 0], out=x[:, 1]), matrix)
    for source in (0, 1):
        assert_writes_as_on_cpu(
            lambda x, source=source: ops.negate_into(x[:, source], x[:, 1]),
            matrix,
            lambda x, source=source: x[:, 1].copy_(-x[:, source]),
        )


@pytest.mark.parametrize("view", [lambda x: x[:, ::2], lambda x: x.view(140, 70)[:70].T])
def test_numpy_classifies_into_a_view(view):
    values = torch.randn(70, 70)
    assert_writes_as_on_cpu(
        lambda flags: torch.signbit(values.to(flags.device), out=view(flags)),
        torch.zeros(70, 140, dtype=torch.bool),
    )


def test_an_owners_pointwise_kernel_sees_the_whole_tensor():
    x = torch.arange(1.0, 1_000_001)
    assert_close(x.own().sign().cpu(), x / 1_000_000)


PAIRS = {
    "same": lambda x: (x, x),
    "same view": lambda x: (x[:, 1], x[:, 1]),
    "shifted": lambda x: (x[:3], x[1:]),
    "transposed": lambda x: (x, x.T),
    "interleaved": lambda x: (x[:, :2], x[:, 2:]),
    "crossing": lambda x: (x[1], x[:, 2]),
}


def assert_aliases_act_as_in_numpy(name, pair, dtype):
    base = torch.arange(16.0).view(4, 4)
    ours = base.to(dtype).own()
    getattr(ops, name)(*pair(ours))
    getattr(mine, name)(*pair(base.numpy()))
    assert_close(ours.cpu(), base.to(dtype), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("name", ["add_1_and_10", "add_1_then_other"])
def test_aliased_arguments_act_alike_in_every_dtype(name, pair, dtype):
    assert_aliases_act_as_in_numpy(name, PAIRS[pair], dtype)


@pytest.mark.parametrize("pair", ["same", "same view", "shifted", "interleaved"])
def test_a_device_kernel_loses_no_aliased_write(pair):
    assert_aliases_act_as_in_numpy("add_1_and_10", PAIRS[pair], torch.float64)


@pytest.mark.parametrize(
    ("dtype", "pair"),
    [(torch.float64, PAIRS["crossing"]), (torch.half, lambda x: (x, x.view(torch.int16)))],
)
def test_writes_that_cannot_both_be_kept_are_refused(dtype, pair):
    x = torch.zeros(4, 4, dtype=dtype).own()
    with pytest.raises(RuntimeError, match="share only some of their memory"):
        ops.add_1_and_10(*pair(x))
    assert not x.cpu().any()


def test_an_array_holds_its_memory_through_a_resize(monkeypatch):
    def fail(x):
        raise IndexError("planted")

    monkeypatch.setattr(mine, "action", fail)
    x = torch.ones(10_000_000).own()
    with pytest.raises(IndexError, match="planted") as caught:
        ops.call(x)
    x.untyped_storage().resize_(0)
    torch.own.empty_cache()
    torch.zeros(10_000_000).own()
    assert caught.traceback[-1].locals["x"].min() == 1
    del caught
    assert torch.own.memory_allocated() < 1_000_000


def test_an_expanded_half_tensor_is_widened_without_its_repeats(monkeypatch):
    monkeypatch.setattr(mine, "action", lambda x: x[-1] + x.strides[0])
    x = torch.arange(3.0, dtype=torch.half).own().expand(1000, 3)
    assert ops.call(x).tolist() == [0, 1, 2]


class Handler:
    def __call__(self, *_):
        raise TimeoutError("too slow")


@pytest.mark.parametrize(
    "handler", [Handler(), Handler().__call__, functools.partial(Handler.__call__, None)]
)
def test_a_signal_handlers_error_keeps_its_type(monkeypatch, handler):
    def interrupted(x):
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        time.sleep(60)

    monkeypatch.setattr(mine, "action", interrupted)
    before = signal.signal(signal.SIGALRM, handler)
    try:
        with pytest.raises(TimeoutError, match="too slow"):
            ops.call(torch.ones(1).own())
    finally:
        signal.signal(signal.SIGALRM, before)


def test_a_kernels_own_timeout_is_a_runtime_error(monkeypatch):
    monkeypatch.setattr(mine, "action", Handler())
    with pytest.raises(RuntimeError, match="TimeoutError in the own kernel"):
        ops.call(torch.ones(1).own())


@pytest.fixture
def deterministic():
    yield torch.use_deterministic_algorithms
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("sin", torch.float32), ("cos", torch.float32), ("tan", torch.float32), ("abs", torch.double)],
)
def test_a_way_that_is_not_deterministic_raises_or_warns(deterministic, name, dtype):
    start = torch.tensor([-1.0, 0.5], dtype=dtype)
    x, expected = start.own(), getattr(start, name)()
    assert_close(getattr(x, name)().cpu(), expected)
    deterministic(True)
    with pytest.raises(
        RuntimeError, match=f"{name}.* does not have a deterministic implementation"
    ):
        getattr(x, f"{name}_")()
    assert_close(x.cpu(), start)
    deterministic(True, warn_only=True)
    with pytest.warns(UserWarning, match="does not have a deterministic implementation"):
        assert_close(getattr(x, name)().cpu(), expected)


@pytest.mark.parametrize(("name", "dtype"), [("tan", torch.float64), ("abs", torch.float32)])
def test_the_other_ways_of_its_operator_stay_usable(deterministic, name, dtype):
    deterministic(True)
    x = torch.tensor([-1.0, 0.5], dtype=dtype)
    assert_close(getattr(x.own(), name)().cpu(), getattr(x, name)())
