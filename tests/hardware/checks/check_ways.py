"""Several ways for one operator, results that a contract plans, and the staging modes."""

import pytest
import torch
import torch.nn.functional as F
from chosen_backend import DEVICE, assert_same, counted, module

TABLE = torch.arange(12.0).view(4, 3)


def test_the_schema_sets_the_staging_mode():
    x = TABLE.to(DEVICE)
    with pytest.warns(UserWarning, match="aten::cosh is staged") as caught:
        x.cosh(), x.cosh()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("operator", "call"),
    [
        ("arange.start_out", lambda d: torch.arange(0.5, 4, 0.75, device=d)),
        ("max", lambda d: TABLE.to(d).max()),
        ("index_select", lambda d: TABLE.to(d).index_select(0, torch.tensor([3, 0, 3]).to(d))),
        ("embedding", lambda d: F.embedding(torch.tensor([[2, 0], [1, 1]]).to(d), TABLE.to(d))),
    ],
)
def test_a_device_kernel_needs_no_output_rule(operator, call):
    with module.staging("error"), counted(module.device_kernel_counts) as ran:
        assert_same(call(DEVICE), call("cpu"))
    assert ran == {f"aten::{operator}": 1}


def test_a_range_kernel_gets_a_vector_for_an_out_of_another_shape():
    grid = torch.full((2, 3), -1.0).to(DEVICE)
    with module.staging("allow"), counted(module.device_kernel_counts) as ran:
        torch.arange(4, out=grid[:, :2])
    assert (grid.tolist(), ran) == ([[0, 1, -1], [2, 3, -1]], {"aten::arange.start_out": 1})


@pytest.mark.parametrize(
    "call",
    [
        lambda d: torch.arange(0.0, 4.0, -1.0, device=d),
        lambda d: TABLE[:0].to(d).max(),
        lambda d: TABLE.to(d).index_select(0, torch.zeros(2, 2, dtype=torch.int64).to(d)),
        lambda d: F.embedding(torch.tensor([0]).to(d), TABLE[0].to(d)),
    ],
)
def test_a_device_kernel_is_spared_bad_arguments(call):
    with pytest.raises((RuntimeError, IndexError)) as on_cpu:
        call("cpu")
    with counted(module.device_kernel_counts) as ran, pytest.raises(on_cpu.type):
        call(DEVICE)
    assert ran == {}


@pytest.mark.parametrize(
    ("x", "kind", "accuracy"),
    [
        (torch.ones(4), "device kernel", (0, 1)),
        (torch.ones(5), "device kernel", (0.5, 0)),
        (torch.ones(5, dtype=torch.int32), "device kernel", (0.5, 0)),
        (torch.ones(5, dtype=torch.float64), "staged", (0.5, 0)),
    ],
)
def test_a_call_goes_to_the_first_way_that_takes_it(x, kind, accuracy):
    with module.staging("allow"), counted(module._served) as served:
        assert_same(-x.to(DEVICE), -x)
    assert served == {("aten::neg", kind, accuracy): 1}


CROSSING = {
    "a NumPy kernel": ("aten::sin", lambda x: x.sin_()),
    "a cast": ("aten::copy_", lambda x: x.copy_(torch.ones(40, 40, dtype=torch.int8).to(DEVICE))),
    "a repacked operand": ("aten::copy_", lambda x: x.add_(torch.ones(40, 40).to(DEVICE).t())),
    "a second device": ("aten::copy_", lambda x: x.copy_(torch.ones(40, 40).to(f"{DEVICE}:1"))),
    "an upload between gaps": ("aten::copy_", lambda x: x[:, ::2].copy_(torch.ones(40, 20))),
}


@pytest.mark.parametrize("name", CROSSING)
def test_work_that_crosses_the_host_is_counted_or_refused(name):
    operator, write = CROSSING[name]
    x = torch.full((40, 40), 2.0).to(DEVICE)
    with module.staging("error"), pytest.raises(NotImplementedError, match=f"{operator} would be"):
        write(x)
    assert x.cpu().eq(2).all()
    with module.staging("allow"), counted(module.staging_counts) as staged:
        write(x)
    assert staged == {operator: 1}
    assert not x.cpu().eq(2).all()


def test_the_fallback_writes_a_narrow_copy_between_the_gaps_of_its_result():
    base = torch.zeros(5).to(DEVICE)
    with module.fallback("allow"):
        torch.narrow_copy(torch.arange(4.0).to(DEVICE), 0, 1, 2, out=base[1::2])
    assert base.tolist() == [0, 1, 0, 2, 0]


def test_transfers_and_the_fallback_are_not_staging():
    with module.staging("error"), module.fallback("allow"), counted(module.fallback_counts) as fell:
        x = TABLE.to(DEVICE, torch.float64)
        assert x.t().to("cpu", torch.int64)[1, 2].item() == x[2, 1].item() == 7
        assert_same(torch.narrow_copy(x, 0, 1, 2, out=x.new_empty(2, 3)), TABLE[1:3].double())
    assert fell


def test_the_mode_holds_in_backward_and_is_restored():
    x = TABLE.to(DEVICE).requires_grad_()
    with module.staging("allow"):
        y = x.tanh()
        with module.staging("error"), pytest.raises(NotImplementedError, match="tanh_backward"):
            y.backward(TABLE.to(DEVICE), retain_graph=True)
        y.backward(TABLE.to(DEVICE))
    with pytest.raises(ValueError, match="Unknown staging mode 'never'"):
        module.staging("never")
