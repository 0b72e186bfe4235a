"""Sorting, searching and counting, past one run and with many ties."""

import math

import pytest
import torch
from parity import assert_matches_cpu, on_device
from torch.testing import assert_close

ROWS = [((50_257,), 0), ((7, 4099), 1), ((3, 333, 5), 1), ((3001, 3), -1)]


def with_ties(shape, special=(math.nan, -math.nan, math.inf, -0.0)):
    x = torch.randint(-50, 50, shape).float()
    for value in special:
        x.view(-1)[torch.randint(x.numel(), (5,))] = value
    return x


@pytest.mark.parametrize(("shape", "dim"), ROWS)
@pytest.mark.parametrize("descending", [False, True])
def test_a_sort_is_stable(shape, dim, descending):
    for x in with_ties(shape), with_ties(shape, ()).long() * 2**57 + 1:
        assert_matches_cpu(torch.sort, x, stable=True, dim=dim, descending=descending)


@pytest.mark.parametrize(("shape", "dim"), ROWS[:3])
@pytest.mark.parametrize("k", [1, 40, 300])
def test_topk_is_the_start_of_a_stable_sort(shape, dim, k):
    x = with_ties(shape)
    for largest in False, True:
        expected = [t.narrow(dim, 0, k) for t in x.sort(stable=True, dim=dim, descending=largest)]
        assert_close(list(on_device(torch.topk, x, k, dim, largest)), expected, equal_nan=True)


@pytest.mark.parametrize(("shape", "dim"), ROWS)
def test_order_statistics(shape, dim):
    def choose(x):
        return x.median(dim), x.nanmedian(dim), x.kthvalue(3, dim).values, x.median(), x.nanmedian()

    assert_matches_cpu(choose, with_ties(shape))
    assert_matches_cpu(lambda x: x.mode(dim).values, with_ties(shape, ()))


@pytest.mark.parametrize("right", [False, True])
def test_searches_of_many_values(right):
    values = with_ties((3, 5000))
    sequence, sorter = (unsorted := with_ties((3, 77))).sort()
    assert_matches_cpu(torch.searchsorted, sequence, values, right=right)
    assert_matches_cpu(torch.searchsorted, unsorted, values, right=right, sorter=sorter)
    assert_matches_cpu(torch.isin, values, unsorted[0], invert=right)


@pytest.mark.parametrize("index", [-1, 2, 2**40])
def test_a_sorter_out_of_range(index):
    with pytest.raises(RuntimeError, match="sorter index out of range"):
        on_device(torch.searchsorted, torch.ones(2), 1.0, sorter=torch.tensor([0, index]))


def test_distinct_elements_and_rows():
    def distinct(x):
        return [x.unique(return_inverse=True, return_counts=True, dim=dim) for dim in (None, 0, 1)]

    assert_matches_cpu(distinct, torch.randint(-1, 2, (2000, 5)).float())


def test_counts_of_several_pieces():
    def count(bins, x):
        return bins.bincount(), bins.bincount(x, 20), x.histc(7), x.histc(5, -3, 30)

    assert_matches_cpu(count, torch.randint(9, (70_000,)), with_ties((70_000,), ()))
