"""Pebble under torch.compile, with Inductor and with the device's own backend."""

import pytest
import torch
from check_fused import INSTRUCTIONS, MODES, REFUSED, both_ways
from check_layouts import WEIGHT, X
from chip import DEVICE, Counted, module, same

compilers = pytest.mark.parametrize("backend", ["inductor", DEVICE])


@pytest.fixture(autouse=True)
def afresh():
    torch.compiler.reset()


@compilers
@pytest.mark.parametrize("name", MODES)
def test_the_chip_s_operators_serve_every_mode(backend, name):
    mode, tolerances = MODES[name]

    def wrap(block):
        return torch.compile(block, backend=backend, fullgraph=True)

    assert both_ways(wrap, mode, **tolerances) == [1, 1, 1]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("compute", REFUSED)
def test_arguments_that_pytorch_refuses_never_reach_the_chip(compute, mode):
    counted = Counted()
    with mode(), pytest.raises((RuntimeError, ValueError)):
        torch.compile(compute, backend=DEVICE)(torch.ones(3, 4, device=DEVICE))
    assert [counted[name] for name in INSTRUCTIONS] == [0, 0, 0]


def test_a_graph_for_any_size_refuses_sizes_that_do_not_agree():
    linear = torch.compile(
        lambda x, w: torch.nn.functional.linear(x, w), backend=DEVICE, dynamic=True
    )
    assert linear(torch.ones(2, 4, device=DEVICE), torch.ones(3, 4, device=DEVICE)).sum() == 24
    with pytest.raises(RuntimeError):
        linear(torch.ones(2, 4, device=DEVICE), torch.ones(3, 7, device=DEVICE))


def test_dynamic_shapes():
    def wrap(block):
        return torch.compile(block, backend=DEVICE, fullgraph=True, dynamic=True)

    assert both_ways(wrap) == both_ways(wrap, length=7) == [1, 1, 1]


@compilers
def test_a_packed_weight_follows_writes_inside_and_outside_the_graph(backend):
    def step(x, weight):
        before = torch.nn.functional.linear(x, weight)
        weight.mul_(2)
        return before + torch.nn.functional.linear(x, weight)

    weight, expected = WEIGHT.to(DEVICE), WEIGHT.clone()
    module.keep_packed(weight)
    compiled = torch.compile(step, backend=backend, fullgraph=True)
    for _ in range(2):
        same(compiled(X.to(DEVICE), weight), step(X, expected), atol=1e-4, rtol=1e-5)
        weight[0], expected[0] = 1, 1


@compilers
def test_a_weight_is_packed_once(backend):
    compiled = torch.compile(torch.nn.Linear(37, 5).to(DEVICE), backend=backend)
    counted = Counted()
    with torch.no_grad():
        for _ in range(3):
            compiled(X.to(DEVICE))
    assert (counted["matmul"], counted["tile"]) == (3, 1)


@compilers
def test_dropout_and_indices_do_without_int64(backend):
    def dropped(x, index):
        return torch.nn.functional.dropout(x[index + 1], 0.5)

    x = torch.ones(200, device=DEVICE, requires_grad=True)
    result = torch.compile(dropped, backend=backend)(x, torch.arange(199, device=DEVICE))
    result.sum().backward()
    assert set(result.tolist()) == {0, 2}
    assert torch.equal(x.grad[1:], result)


def test_a_fused_sum_wraps_as_the_chip_s_does():
    def total(x):
        return x.sum().float()

    x = torch.full((5,), 2**30, device=DEVICE)
    assert torch.compile(total)(x).item() == total(x).item() == 2**30


def test_an_exported_graph_keeps_pytorch_s_operator():
    exported = torch.export.export(torch.nn.Linear(37, 5).to(DEVICE), (X.to(DEVICE),))
    assert "aten.linear" in str(exported.graph) and DEVICE + "." not in str(exported.graph)
