"""Reductions in every layout that takes a path of its own, and on long rows."""

import math

import pytest
import torch
from parity import assert_matches_cpu, on_device
from torch import linalg
from torch.testing import assert_close

VIEWS = {
    "dense": lambda x: x,
    "permuted": lambda x: x.permute(3, 1, 0, 2),
    "sliced": lambda x: x[1:, ::2, :-1, 1:],
    "stepped": lambda x: x[..., ::2],
    "expanded": lambda x: x[:1, :, :1, :1].expand(x.shape),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("shape", [(3, 301, 40, 2), (2, 3, 2, 8300)])
def test_each_element_is_taken_once(view, shape):
    def reduce(x):
        x = view(x)
        every = [0, 1, -1, (1, 3), (0, 2, 3), (0, 1), (0, 1, 2, 3)]
        return [(x.sum(d), x.amax(d), torch.var_mean(x, d, correction=0)) for d in every]

    assert_matches_cpu(reduce, torch.randint(-99, 99, shape).float())


def test_more_dimensions_than_a_kernel_takes():
    x = torch.randint(-9, 9, (2,) * 12).float()
    assert_matches_cpu(
        lambda x: (x.sum((0, 2, 4, 6, 8, 10)), x.permute(*range(12)[::-1]).max(3)), x
    )


@pytest.mark.parametrize(("shape", "dim"), [((2, 3_000_001), 1), ((1_500_001, 4), 0)])
def test_sums_of_millions_are_accurate(shape, dim):
    def reduce(x):
        return x.sum(dim), x.mean(dim), linalg.vector_norm(x, dim=dim), x[:, ::2].sum()

    x = torch.full(shape, 0.1)
    assert_close(on_device(reduce, x), reduce(x.double()), rtol=1e-6, atol=0, check_dtype=False)


@pytest.mark.parametrize(("mean", "scale"), [(1e5, 1), (1e37, 1e32), (0, 1e30), (1e-25, 1e-30)])
@pytest.mark.parametrize("dim", [0, 1])
def test_a_spread_of_any_size_about_any_mean(mean, scale, dim):
    x = mean + scale * (1 + torch.randn(300, 9000))
    expected = torch.std_mean(x.double(), dim)
    assert_close(on_device(torch.std_mean, x, dim), expected, rtol=1e-6, atol=0, check_dtype=False)


def test_a_float64_out_gets_a_float64_variance():
    x, out = torch.randn(99, 3), torch.empty(3, dtype=torch.float64)
    actual = on_device(lambda x, out: torch.var(x, 0, out=out), x, out)
    assert_close(actual, x.double().var(0), rtol=1e-13, atol=0)


def test_a_hash_takes_the_bits_of_float64():
    x = torch.tensor([0.0, -0.0, 1e-45, -3e-39, 1.5, -3e38, -math.inf, math.nan])
    assert_matches_cpu(torch.hash_tensor, x[:, None], 1)


def test_a_constant_has_no_variance():
    assert not on_device(torch.var, torch.full((3, 5001), 12345.678), 1).any()


@pytest.mark.parametrize(("shape", "dim"), [((4, 20_000), 1), ((700, 300), 0), ((9, 300), None)])
def test_the_first_of_equal_extremes_and_the_first_nan(shape, dim):
    def locate(x):
        along = () if dim is None else (x.max(dim), x.min(dim))
        return x.argmax(dim), x.T.argmin(dim), *along

    x = torch.randint(-500, 500, shape).float()
    assert_matches_cpu(locate, x)
    x[1, -7] = x[1, -2] = x[-1, -2] = math.nan
    x[2] = -math.inf
    assert_matches_cpu(locate, x)


def test_half_types_are_rounded_once():
    x = torch.rand(3000, 70).bfloat16()
    rounded, wide = on_device(lambda x: (x.sum(0), x.sum(0, dtype=torch.float32)), x)
    assert_close(wide, x.double().sum(0).float())
    assert torch.equal(rounded, wide.bfloat16())


def test_any_byte_but_zero_is_true():
    def reduce(x):
        x = x.view(torch.bool)
        return x.sum(1), x.all(1), x.any(0), x.amax().view(torch.uint8)

    x = torch.tensor([[2, 4, 255], [0, 8, 0]], dtype=torch.uint8).repeat(1, 100)
    assert_close(on_device(reduce, x), reduce(x.clamp(max=1)))


def test_counts_past_the_integers_of_float32():
    count = on_device(lambda x: x.expand(2**24 + 1).count_nonzero(), torch.ones(1))
    assert count == 2**24 + 1


def test_an_out_that_is_a_view():
    def reduce(x, out):
        torch.sum(x, 0, out=out[:, 0])
        torch.max(x, 0, out=(out[:, 2], x.new_empty(0, dtype=torch.int64)))
        return out

    assert_matches_cpu(reduce, torch.randint(9, (300, 5)).float(), torch.zeros(5, 3))


@pytest.mark.parametrize("lengths", [[2, 9], [5, -1], [1, 2]])
def test_segments_must_fit_the_data(lengths):
    with pytest.raises(RuntimeError, match="a segment runs from"):
        on_device(torch.segment_reduce, torch.ones(4), "sum", lengths=torch.tensor(lengths))
