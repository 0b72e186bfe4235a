"""Sorting, searching, scans and reductions past one block, and the memory that they take."""

import math

import pytest
import torch
from parity import assert_both_refuse, assert_matches_cpu, on_device, temporaries
from torch import linalg, tensor
from torch.testing import assert_close

SHAPES = [((300_001,), 0), ((70, 4001), 1), ((4001, 70), 0), ((70_001, 4), 1), ((70_001, 4), 0)]


def with_ties(shape, special=()):
    x = torch.randint(-50, 50, shape).float()
    for value in special:
        x.view(-1)[torch.randint(x.numel(), (20,))] = value
    return x


@pytest.mark.parametrize(("shape", "dim"), SHAPES)
@pytest.mark.parametrize(
    "function",
    [
        lambda x, d: x.sort(dim=d, stable=True, descending=True),
        lambda x, d: (x.topk(3, d).values, x.kthvalue(3, d).values),
        lambda x, d: (x.median(d), x.nanmedian(d), x.kthvalue(x.shape[d], d).values),
        lambda x, d: (x.cumsum(d), x.cummax(d), x.cummin(d), x.nan_to_num(0, 0, 0).cumsum(d)),
        lambda x, d: (x.max(d), x.aminmax(dim=d), x.nansum(d), (x.sign() + (x == 0)).prod(d)),
    ],
)
def test_ties_nan_and_infinity_along_any_dimension(function, shape, dim):
    assert_matches_cpu(function, with_ties(shape, (math.nan, math.inf, -0.0)), dim)


@pytest.mark.parametrize("scale", [1, 2**40, 2**56])
def test_integers_of_any_range_sort_stably(scale):
    x = with_ties((3, 500)).long() * scale + 1
    assert_matches_cpu(lambda x: (x.sort(stable=True, descending=True), x.median(1)), x)
    assert_matches_cpu(lambda x: x.unique(return_inverse=True, return_counts=True), x)
    assert_matches_cpu(lambda x: (x.mode().values, torch.isin(x, x[0, :40] - 1)), x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int16, torch.uint8, torch.bool])
def test_distinct_rows_are_in_lexicographic_order(dtype):
    x = (torch.randint(-1, 2, (200, 3)) * torch.randn(200, 3).sign() * 100).long().to(dtype)
    assert_matches_cpu(lambda x: x.unique(dim=0, return_inverse=True, return_counts=True), x)


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize(("rows", "count"), [((1000,), 40_000), ((3, 77), 20_000), ((5000, 9), 5)])
def test_searches_of_many_values_and_many_rows(rows, count, right):
    values = with_ties((*rows[:-1], count), (math.nan, math.inf))
    for special in (), (math.nan,):
        sequence = with_ties(rows, special).sort().values
        assert_matches_cpu(torch.searchsorted, sequence, values, right=right)


@pytest.mark.parametrize(("shape", "dim"), [((140_000,), 0), ((300, 7), 0), ((5, 1000), 1)])
def test_complex_logcumsumexp_takes_the_cpus_branch(shape, dim):
    x = 5 * torch.randn(shape, dtype=torch.complex128)
    assert_matches_cpu(torch.logcumsumexp, x, dim)


def test_complex_logcumsumexp_of_nan_and_infinity():
    reals = tensor([[-math.inf, -math.inf, 1, math.inf, 2], [1, 2, math.nan, math.inf, 0]])
    x = torch.complex(reals, torch.arange(5.0))
    assert_matches_cpu(lambda x: torch.view_as_real(x.logcumsumexp(1)), x)


@pytest.mark.parametrize(("shape", "dim"), [*SHAPES, ((40, 90, 100), (0, 2))])
@pytest.mark.parametrize(
    "function",
    [
        torch.var_mean,
        torch.logsumexp,
        lambda x, d: (linalg.vector_norm(x, 2, d), linalg.vector_norm(x, 3, d)),
    ],
)
def test_statistics_about_a_large_mean(function, shape, dim):
    x = 1e5 + torch.randn(shape)
    assert_close(on_device(function, x, dim), function(x.double(), dim), check_dtype=False)


def test_histc_counts_past_the_integers_of_float32():
    counts = on_device(lambda x: x.expand(2**24 + 4).histc(2, 0, 2), torch.ones(1))
    assert counts.tolist() == [0, 2**24 + 4]


def test_histc_bins_large_numbers():
    assert_matches_cpu(torch.histc, torch.full((2,), 1e10), 4)
    assert on_device(torch.histc, 2**60 + tensor([0, 1, 1, 3]), 3).tolist() == [1, 2, 1]


@pytest.mark.parametrize("bins", [7, 10, 30, 100])
def test_values_on_the_edges_of_a_histogram(bins):
    x = torch.linspace(-0.3, 2.7, bins + 1).repeat(1000)
    assert_matches_cpu(lambda x: x.histogram(bins, weight=x.round()), x)


@pytest.mark.parametrize(("size", "step"), [(1000, 1000), (2500, 7), (3, 2)])
def test_the_gradient_of_unfold_for_few_or_many_windows(size, step):
    grad = with_ties((2, 3000, 3)).unfold(1, size, step)
    assert_matches_cpu(torch.ops.aten.unfold_backward, grad, (2, 3000, 3), 1, size, step)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.var(0),
        lambda x: x.cumsum(1),
        lambda x: x.median(0),
        lambda x: x.mode(1),
        lambda x: x.topk(2, 1),
        lambda x: x.histc(100),
        lambda x: x.histogram(4),
        lambda x: torch.bucketize(x, x[0, :3].sort().values, out_int32=True),
        lambda x: torch.isin(x, x[0, :50]),
        lambda x: x.multinomial(2),
        lambda x: x.multinomial(2, replacement=True),
        lambda x: x.exponential_(),
        lambda x: torch.linspace(0, 1, x.numel(), device=x.device),
    ],
)
def test_temporaries_stay_in_proportion(function):
    x = torch.rand(2000, 1000)
    assert temporaries(function, x) < 2.2 * x.nbytes


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1), (3, 1, 0, 2)])
@pytest.mark.parametrize("dims", [(0,), (1,), (3,), (1, 3), (0, 2, 3), (0, 1, 2, 3)])
def test_reductions_of_short_and_long_runs_in_any_order_of_memory(order, dims):
    def reduce(x):
        x = x.permute(order)
        rare = x > 3
        return x.amax(dims), rare.sum(dims), rare.any(dims), (~rare).all(dims), x.long().sum(dims)

    assert_matches_cpu(reduce, torch.randn(3, 301, 40, 2))


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.complex64])
def test_bincount_takes_weights_of_any_dtype(dtype):
    bins = torch.randint(9, (70_000,), dtype=torch.uint8)
    assert_matches_cpu(torch.bincount, bins, with_ties(bins.shape).to(dtype))


def test_renorm_has_no_greatest_of_nothing():
    assert_both_refuse("inf norm", torch.renorm, torch.ones(2, 0), math.inf, 0, 1.0)
