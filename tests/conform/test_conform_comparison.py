"""What counts as the same value, and as the same distribution."""

import math

import pytest
import torch
from backendgen._tools.conform.model import Tolerance
from backendgen._tools.conform.worker.comparison import Comparer
from backendgen._tools.conform.worker.distribution import DRAWS, distribution_difference


def is_right(actual, cpu, precise=None, *, dtype=torch.float16, elementwise=False):
    actual, cpu = (torch.tensor(values, dtype=dtype) for values in (actual, cpu))
    precise = precise and torch.tensor(precise, dtype=torch.float64)
    return Comparer(Tolerance(), elementwise).difference(actual, cpu, precise) is None


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("error", [1e-8, 1e-6, 1e-5, 1e-4, 3e-3, 1e-1, math.nan, math.inf])
def test_tolerance_is_that_of_assert_close(dtype, error):
    try:
        torch.testing.assert_close(*(torch.tensor([x], dtype=dtype) for x in (1 + error, 1)))
    except AssertionError:
        assert not is_right([1 + error], [1], dtype=dtype)
    else:
        assert is_right([1 + error], [1], dtype=dtype)


def test_integers_must_be_equal():
    assert not is_right([2**60 + 1], [2**60], [2**60 + 1], dtype=torch.int64)


def test_result_may_be_as_far_from_the_precise_one_as_the_cpus():
    assert not is_right([1.0], [1.01])
    assert is_right([1.0], [1.01], [1.0])
    assert is_right([0.99], [1.01], [1.0])
    assert not is_right([0.98], [1.01], [1.0])


def test_gross_error_of_the_cpu_excuses_nothing():
    assert not is_right([1.5], [2.0], [1.0])


def test_large_element_does_not_excuse_a_small_one_of_an_elementwise_operator():
    assert not is_right([1000, 1.5], [1004, 1], [1000, 1], elementwise=True)


def test_infinite_precise_value_excuses_nothing():
    assert not is_right([1.0], [math.inf], [math.inf])


def channel_dropout():
    return torch.bernoulli(torch.full((8, 1), 0.5)).expand(8, 50)


@pytest.mark.parametrize(
    ("actual", "expected", "same"),
    [
        (lambda: torch.randn(400), lambda: torch.randn(400), True),
        (lambda: torch.randn(400) * 1.1, lambda: torch.randn(400), False),
        (lambda: (torch.rand(400) - 0.5) * 12**0.5, lambda: torch.randn(400), False),
        (lambda: torch.randint(9, (400,)), lambda: torch.randint(10, (400,)), False),
        (lambda: torch.tensor(0.5), lambda: torch.rand(()), False),
        (lambda: channel_dropout() * (1 + 1e-7), channel_dropout, True),
        (lambda: torch.bernoulli(torch.full((8, 50), 0.5)), channel_dropout, False),
    ],
)
def test_distributions(actual, expected, same):
    torch.manual_seed(0)
    ours, theirs = ([draw() for _ in range(DRAWS)] for draw in (actual, expected))
    assert (distribution_difference(ours, theirs, Tolerance()) is None) == same
