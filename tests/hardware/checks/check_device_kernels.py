"""What the runtime does for a device kernel, on the tardy device."""

import ctypes

import pytest
import torch
from chosen_backend import DEVICE, assert_same, counted, driver, module

ops = torch.ops.tardy


def on_both(function, *tensors):
    """Compare with the CPU, and give the number of device kernels that ran."""
    moved = [tensor.to(DEVICE) for tensor in tensors]
    with counted(module.device_kernel_counts) as ran:
        actual = function(*moved)
    expected = function(*tensors)
    assert_same(actual, expected)
    assert actual.stride() == expected.stride()
    for after, wanted in zip(moved, tensors, strict=True):
        assert_same(after, wanted)
    return sum(ran.values())


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: a + b,
        lambda a, b: a.add_(b, alpha=2),
        lambda a, b: torch.add(a, b, out=b),
        lambda a, b: torch.add(a, b, out=a.new_empty(0)),
        lambda a, b: torch.add(a, b, out=a.new_empty(3, 3, dtype=torch.float64)),
        lambda a, b: a.t() + b.t(),
        lambda a, b: a.t().add_(b),
        lambda a, b: a[1:, 1:] + b[0, :2],
        lambda a, b: a[:, :1] + b[0],
        lambda a, b: a + 2,
        lambda a, b: torch.tensor(2.5, dtype=torch.float64) + a,
        lambda a, b: a.long() + b,
        lambda a, b: a + b.half(),
        lambda a, b: a[0, 0] + b[1, 1],
        lambda a, b: a[0].cumsum_(0),
        lambda a, b: torch._neg_view(a) + b,
    ],
)
def test_operands_and_results_are_repacked(function):
    assert on_both(function, torch.randn(3, 3) * 4, torch.randn(3, 3)) == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a.double() + 1,
        lambda a: a.add(a, alpha=13),
        lambda a: a.add_(a, alpha=13),
        lambda a: a[0].cumsum(0, dtype=torch.float64),
        lambda a: a.cumsum(1),
        lambda a: a.half() * 2,
        lambda a: a[:0] + 1,
    ],
)
def test_a_call_that_is_not_accepted_takes_the_next_way(function):
    assert on_both(function, torch.randn(3, 3)) == 0


@pytest.mark.parametrize(("value", "factor"), [(0.25, 65536.0), (4096, 1e-8)])
def test_a_host_scalar_is_not_rounded_to_half(value, factor):
    x = torch.full((4,), value).half()
    assert on_both(lambda a: a * factor, x) == 1
    assert_same(x.to(DEVICE) * factor, x * factor, rtol=0, atol=0)


def test_the_usual_checks_come_first():
    x = torch.ones(4).to(DEVICE)
    for message, call in {
        "must match the size|should be broadcastable": lambda: x + x[:3],
        "same device": lambda: x + x.to(f"{DEVICE}:1"),
        "can't be cast": lambda: torch.add(x, x, out=x.long()),
        "single memory location": lambda: x[1:].add_(x[:3]),
        "more than one element": lambda: x[:1].expand(4).add_(x),
    }.items():
        with pytest.raises(RuntimeError, match=message):
            call()


def test_a_custom_operator_has_its_gradient():
    x = torch.randn(2, 3).to(DEVICE).requires_grad_()
    ops.square(x.t()).sum().backward()
    assert_same(x.grad, 2 * x.detach().cpu())


def test_with_no_other_way_the_call_is_an_error():
    with pytest.raises(NotImplementedError, match="tardy::square has no kernel on tardy"):
        ops.square(torch.arange(3).to(DEVICE))


def test_a_mutated_argument_is_copied_back_and_a_list_arrives():
    table, terms = torch.ones(3, 2).to(DEVICE), torch.arange(6.0).reshape(3, 2).to(DEVICE)
    ops.accumulate(table[:, 1], list(terms.unbind(1)))
    assert table.tolist() == [[1, 2], [1, 6], [1, 10]]


def test_failures_carry_the_drivers_text():
    x = torch.ones(3).to(DEVICE)
    with pytest.raises(
        RuntimeError, match=r"tardy_accumulate \(tardy::accumulate\): the terms diff"
    ):
        ops.accumulate(x, [x[:2]])
    driver.fail_next_copy()
    with pytest.raises(RuntimeError, match="The tardy driver failed in copy: the cable is loose"):
        x.cpu()
    assert x.tolist() == [1, 1, 1]


def described(*arguments):
    ops.describe(*arguments)
    driver.description.restype = ctypes.c_char_p
    return driver.description().decode().split(" seed=")


def test_every_type_of_argument_arrives():
    x = torch.zeros(3, 4, dtype=torch.int16).to(f"{DEVICE}:1")[1:].t()
    given = (x, x, -5, 0.5, True, 2**53 + 1, [4, 5], [1.5], [True, False], "cpu", "é", torch.half)
    assert described(*given)[0] == (
        "device=1 x=[4,2][1,4]+8:2 absent=0 register=-5 ratio=0.5 flag=1 "
        "number=4:9.0072e+15:0:9007199254740993 sizes=[4,5] scales=[1.5] mask=[1,0] mode=é dtype=5"
    )
    absent = (x[0, 0], None, 0, None, False, 1 + 2j, [], None, [False, True], None, None, None)
    assert described(*absent)[0] == (
        "device=1 x=[][]+8:2 absent=1 register=0 ratio=-1 flag=0 "
        "number=10:1:2:0 sizes=[] scales=null mask=[0,1] mode=null dtype=-1"
    )
    seeds = []
    for _ in range(2):
        torch.manual_seed(3)
        seeds.append([described(*absent)[1] for _ in range(2)])
    assert seeds[0] == seeds[1] and seeds[0][0] != seeds[0][1]


def test_cached_memory_goes_back_to_the_driver_only_after_its_work():
    # The device has 64 MiB, and a cached block of one of these sizes cannot serve another.
    for mebibytes in (12, 16, 21):
        x = torch.ones(mebibytes << 18).to(DEVICE)
        last = (x + x)[-2:].clone()
        del x
    assert last.tolist() == [2, 2]
    assert module.memory_stats()["num_alloc_retries"] > 0
