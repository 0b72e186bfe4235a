"""Scans of lines that are long enough to be cut into pieces."""

import math

import pytest
import torch
from parity import assert_matches_cpu, on_device
from torch.testing import assert_close

LINES = [((200_001,), 0), ((2, 70_000, 3), 1), ((5000, 3), -1), ((30, 50, 7), 1)]


@pytest.mark.parametrize(("shape", "dim"), LINES)
def test_floats_are_as_accurate_as_float64_makes_them(shape, dim):
    def scan(x, factors):
        return x.cumsum(dim), factors.cumprod(dim), x.logcumsumexp(dim)

    x = torch.randn(shape)
    factors = (x / 100).exp()
    assert_close(on_device(scan, x, factors), scan(x.double(), factors.double()), check_dtype=False)


def test_a_sum_of_millions_does_not_drift():
    x = torch.full((5_000_000,), 0.1)
    assert_close(on_device(torch.cumsum, x, 0), x.double().cumsum(0).float(), rtol=2e-7, atol=0)


@pytest.mark.parametrize(("shape", "dim"), LINES)
def test_integers_ties_infinity_and_nan(shape, dim):
    x = torch.randint(-50, 50, shape).float()
    assert_matches_cpu(lambda x: (x.cumsum(dim), x.cummax(dim)), x.long())
    x.view(-1)[[-9000, -5000, -10]] = torch.tensor([math.inf, -math.inf, math.nan])
    assert_matches_cpu(lambda x: (x.cumsum(dim), x.cummax(dim), x.logcumsumexp(dim)), x)


def test_a_product_may_pass_beyond_the_range_of_float32():
    assert_matches_cpu(torch.cumprod, torch.tensor([1e30, 1e30, 1e-35, 1e-38, 1e-38, 1e30]), 0)
    x = torch.full((200_000,), 2.0)
    x[0] = 0
    assert not on_device(torch.cumprod, x, 0).any()


def test_in_place_over_several_pieces():
    assert_matches_cpu(lambda x: x.cumsum_(0), torch.rand(140_000))
