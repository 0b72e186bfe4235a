"""A tensor may have 64 dimensions, and several of NumPy's functions stop at 32 or 63."""

import pytest
import torch
from parity import assert_matches_cpu, on_device
from torch import special


def index_like(x):
    return (x > 0).long()


def indices(x):
    """An index for every dimension."""
    return [x.new_zeros(2, dtype=torch.int64)] * x.dim()


CALLS = {
    "sort": lambda x: x.sort(dim=-2, descending=True),
    "topk": lambda x: x.topk(2, -2),
    "kthvalue": lambda x: x.kthvalue(2, -2),
    "median": lambda x: (x.median(), x.median(-2), x.nanmedian(0)),
    "mode": lambda x: x.round().mode(-2).values,
    "unique": lambda x: (x.unique(return_inverse=True), x.unique(dim=-2)),
    "searchsorted": lambda x: torch.searchsorted(x.sort().values, x),
    "isin": lambda x: torch.isin(x.round(), x.round()[:1]),
    "histc": lambda x: x.histc(4),
    "extremes": lambda x: (x.max(-2), x.min(0), x.argmax(-2), x.amax(-2)),
    "sums": lambda x: (x.abs().sum(-2), x.var(-2), x.norm(dim=-2), x.abs().nansum(0)),
    "scans": lambda x: (x.cumsum(-2), x.cummax(-2), x.logcumsumexp(0), (x * 1j).logcumsumexp(0)),
    "gather": lambda x: x.gather(0, index_like(x)),
    "scatter": lambda x: x.scatter_reduce(0, index_like(x), x, "mean"),
    "index_add": lambda x: x.index_add(0, indices(x)[0], x),
    "index": lambda x: torch.ops.aten.index(x, indices(x)),
    "index_put": lambda x: x.index_put(indices(x), x.new_ones(()), accumulate=True),
    "take": lambda x: x.transpose(0, -1).take(index_like(x)),
    "masks": lambda x: (x[x > 0], x.masked_select(x[:1] > 0), x.masked_scatter(x > 0, x)),
    "nonzero": lambda x: (x > 0).nonzero(),
    "complex": lambda x: torch.complex(x, x[:1]),
    "special": lambda x: (special.spherical_bessel_j0(x), special.chebyshev_polynomial_t(x, 2)),
}
DRAWS = {
    "normal": lambda x: torch.normal(x, x),
    "bernoulli": torch.bernoulli,
    "poisson": torch.poisson,
    "binomial": lambda x: torch.binomial(10 * x, x),
    "gamma": torch._standard_gamma,
    "dirichlet": torch._sample_dirichlet,
}


def shape(dimensions):
    return (2, *[1] * (dimensions - 3), 200, 3)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dimensions", [33, 64])
def test_results_are_the_cpus(name, dimensions):
    torch.manual_seed(0)
    assert_matches_cpu(CALLS[name], torch.randn(shape(dimensions)))


@pytest.mark.parametrize("name", DRAWS)
def test_samples_are_those_of_three_dimensions(name):
    def draw(dimensions):
        torch.manual_seed(0)
        return on_device(DRAWS[name], torch.full(shape(dimensions), 0.5))

    assert torch.equal(draw(64), draw(3).view(shape(64)))
