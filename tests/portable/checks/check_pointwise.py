"""The loop over elements, and the edge values that PyTorch's operator database does not sample."""

import importlib

import pytest
import torch
from parity import assert_matches_cpu, on_device, package

LAYOUTS = {
    "past one run": lambda x: (x.view(-1)[:9001], x.view(-1)[5:9006]),
    "several lines to an item": lambda x: (x[:, :100], x[:, 1:101]),
    "long lines": lambda x: (x.view(7, -1)[:, 1:], x.view(7, -1)[:, :-1]),
    "short lines": lambda x: (x.view(-1, 3), x[0, :3]),
    "a column": lambda x: (x, x[:, :1]),
    "transposed": lambda x: (x[:, :210], x[:, 90:].T),
    "permuted": lambda x: (x.view(5, 42, 30, 10), x.view(10, 30, 42, 5).permute(3, 2, 1, 0)),
    "every other": lambda x: (x[::2, ::2], x[1::2, 1::2]),
    "ten dimensions": lambda x: (
        x.view(-1)[:1024].view([2] * 10),
        x.view(-1)[:1024].view([2] * 10).permute(*reversed(range(10))),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_element_is_visited_once(layout):
    def accumulate(x, y):
        left, right = LAYOUTS[layout](x)[0], LAYOUTS[layout](y)[1]
        return right + left, left.add_(right), x

    torch.manual_seed(0)
    assert_matches_cpu(accumulate, torch.randn(210, 300), torch.randn(210, 300))


EDGES = torch.tensor([0.0, -0.0, 1, -1, 0.5, 2.5, -3, 1e-6, -100, torch.inf, -torch.inf, torch.nan])


def pairs(values):
    return torch.cartesian_prod(values, values).T.contiguous().unbind()


@pytest.mark.parametrize("name", ["remainder", "floor_divide", "logaddexp", "xlogy", "heaviside"])
def test_edge_values_and_the_signs_of_zeros(name):
    actual, expected = assert_matches_cpu(getattr(torch, name), *pairs(EDGES))
    assert torch.equal(actual[expected == 0].signbit(), expected[expected == 0].signbit())


@pytest.mark.parametrize("bounds", [(torch.nan, 1), (0, torch.nan), (2, 1), (None, -1)])
def test_clamp_to_odd_bounds(bounds):
    assert_matches_cpu(torch.clamp, EDGES, *bounds)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -0.5, -1, -2, 2.5, torch.inf])
def test_power_by_a_number(exponent):
    assert_matches_cpu(torch.pow, EDGES, exponent)
    assert_matches_cpu(torch.Tensor.pow_, EDGES.clone(), exponent)


@pytest.mark.parametrize("function", [torch.gcd, torch.lcm, lambda x, _: x**5])
def test_integers_wrap_as_on_the_cpu(function):
    assert_matches_cpu(
        function, *pairs(torch.tensor([0, 1, -6, 7, 64, -100, 127], dtype=torch.int8))
    )


def test_frexp_of_denormals_and_the_ends():
    assert_matches_cpu(torch.frexp, torch.cat([EDGES, torch.tensor([1e-45, -1e-39, 3.4e38])]))


def test_an_assertion_raises_its_message():
    assert on_device(torch._assert_async, torch.tensor([0.5])) is None
    with pytest.raises(RuntimeError, match="my words"):
        on_device(torch._assert_async, torch.tensor(0.0), "my words")


def test_a_map_refuses_an_operand_that_does_not_broadcast():
    cube = importlib.import_module(f"{package.__name__}.launching").Kernel("arithmetic.cube")
    with pytest.raises(RuntimeError, match="cannot broadcast"):
        on_device(lambda out, x: cube._map([out], [x]), torch.empty(3), torch.ones(2))


@pytest.mark.parametrize("function", [torch.sub, torch.rsub])
def test_integers_are_not_subtracted_with_a_fraction_for_alpha(function):
    x = torch.arange(3)
    assert_matches_cpu(function, x, x * 5, alpha=2)
    with pytest.raises(RuntimeError, match="must not be a floating point"):
        on_device(function, x, x, alpha=0.5)
