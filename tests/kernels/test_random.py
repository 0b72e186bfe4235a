"""The device draws its own sequence, so samples are judged by their distribution."""

import pytest
import scipy.stats
import torch
from parity import assert_both_refuse, on_device

COUNT = 20_000


def dirichlet(x):
    return torch._sample_dirichlet(torch.stack([x * 0.3, x * 2], dim=1))[:, 0]


DRAWS = {
    "uniform": lambda x: x.uniform_(-2, 5),
    "normal": lambda x: x.normal_(1, 3),
    "complex normal": lambda x: x.cfloat().normal_(1, 3).imag,
    "normal of tensors": lambda x: torch.normal(x, 2 * x),
    "log_normal": lambda x: x.log_normal_(0.5, 0.7),
    "cauchy": lambda x: x.cauchy_(1, 2),
    "exponential": lambda x: x.exponential_(3),
    "geometric": lambda x: x.geometric_(0.2),
    "random": lambda x: x.random_(),
    "random int8": lambda x: x.char().random_(),
    "random bool": lambda x: x.bool().random_(),
    "random from": lambda x: x.short().random_(-1000, None),
    "random int64": lambda x: x.long().random_(-(2**63), None),
    "bernoulli": lambda x: torch.bernoulli(0.3 * x),
    "poisson": lambda x: torch.poisson(4 * x),
    "binomial": lambda x: torch.binomial(10 * x, 0.3 * x),
    "gamma": lambda x: torch._standard_gamma(0.7 * x),
    "dirichlet": dirichlet,
    "dropout": lambda x: torch.native_dropout(x, 0.75, True)[0],
    "multinomial": lambda x: torch.multinomial(x[:4].cumsum(0), COUNT, True),
    "first of a multinomial": lambda x: torch.multinomial(x.outer(x[:4].cumsum(0)), 1)[:, 0],
    "third of a multinomial": lambda x: torch.multinomial(x.outer(x[:4].cumsum(0)), 3)[:, 2],
    "rrelu": lambda x: torch.rrelu(-x, 0.1, 0.4, True),
}


@pytest.mark.parametrize("name", DRAWS)
def test_samples_follow_the_cpus_distribution_and_repeat(name):
    draw = DRAWS[name]
    actual, expected = on_device(draw, torch.ones(COUNT)), draw(torch.ones(COUNT))
    assert actual.dtype == expected.dtype
    assert scipy.stats.ks_2samp(actual.double(), expected.double(), method="asymp").pvalue > 1e-4
    assert not torch.equal(on_device(draw, torch.ones(COUNT)), actual)
    torch.manual_seed(0)
    assert torch.equal(on_device(draw, torch.ones(COUNT)), actual)


@pytest.mark.parametrize("name", ["uniform", "normal", "poisson", "binomial", "gamma", "dropout"])
@pytest.mark.parametrize("shape", [(), (0, 2)])
def test_no_dimensions_and_no_elements(name, shape):
    assert on_device(DRAWS[name], torch.ones(shape)).shape == shape


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_rounding_to_a_half_type_stays_below_the_upper_bound(dtype):
    assert on_device(torch.Tensor.uniform_, torch.ones(COUNT, dtype=dtype)).max() < 1
    drawn = on_device(torch.Tensor.random_, torch.ones(COUNT, dtype=dtype), 4001, 4096).long()
    assert drawn.min() >= 4001
    assert drawn.max() < 4096


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_never_draws_an_impossible_category(replacement):
    weights = torch.tensor([0, 1e-44, 0, 1, 0]).expand(1000, 5)
    drawn = on_device(torch.multinomial, weights, 2, replacement)
    assert set(drawn.unique().tolist()) <= {1, 3}


@pytest.mark.parametrize(("p", "value"), [(0.0, 1), (1.0, 0)])
def test_dropout_of_nothing_and_of_everything(p, value):
    result, kept = on_device(torch.native_dropout, torch.ones(101), p, True)
    assert (result == value).all()
    assert (kept == value).all()


def test_dirichlet_samples_of_a_tiny_concentration_lie_in_the_corners():
    drawn = on_device(torch._sample_dirichlet, torch.full((1000, 3), 1e-6))
    assert drawn.amax(dim=1).median() > 0.999
    assert ((drawn > 0) & (drawn < 1)).all()


@pytest.mark.parametrize("concentration", [0.1, 1.0, 5.0, 100.0])
def test_reparameterised_gradients_agree_within_the_error_of_pytorchs_fits(concentration):
    alpha = torch.full((200,), concentration, dtype=torch.float64)
    for function, args in [
        (torch._standard_gamma_grad, (alpha, torch._standard_gamma(alpha))),
        (torch._dirichlet_grad, (torch.distributions.Beta(alpha, 2).sample(), alpha, alpha + 2)),
    ]:
        torch.testing.assert_close(on_device(function, *args), function(*args), rtol=1e-3, atol=0)


@pytest.mark.parametrize(
    ("message", "draw"),
    [
        ("from=2 > to=1", lambda x: x.uniform_(2, 1)),
        ("to - 1 is out of bounds", lambda x: x.byte().random_(0, 257)),
        ("all elements of std", lambda x: torch.normal(x, -x)),
        ("Poisson rate", lambda x: torch.poisson(-x)),
        ("sum of probabilities", lambda x: torch.multinomial(0 * x, 1)),
        ("greater than 2049", lambda x: torch.randperm(2050, dtype=torch.half, device=x.device)),
    ],
)
def test_bad_parameters(message, draw):
    assert_both_refuse(message, draw, torch.ones(2))


def test_normal_samples_are_independent_across_a_block():
    x = on_device(torch.Tensor.normal_, torch.ones(200_001))
    assert scipy.stats.kstest(x, "norm").pvalue > 1e-4
    # A sampler that makes pairs, as Box and Muller's does, could correlate the halves of a block.
    assert abs(torch.corrcoef(x[:65536].square().view(2, -1))[0, 1]) < 0.03


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda x: torch.poisson(1e30 * x), 1e30),
        (lambda x: torch.binomial(1e30 * x, 0.25 * x), 2.5e29),
        (lambda x: torch.binomial(1e30 * x, 3e-30 * x), 3),
        (lambda x: x.geometric_(1e-30), 1e30),
        (lambda x: torch.multinomial(1e308 * x[:3].double(), COUNT, True), 1),
    ],
)
def test_parameters_past_the_range_of_int64(draw, mean):
    assert on_device(draw, torch.ones(COUNT)).double().mean() == pytest.approx(mean, rel=0.05)


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: torch.normal(x, 1.0),
        lambda x: torch.binomial(x, torch.full_like(x, 0.5)),
        lambda x: torch.binomial(torch.ones_like(x), x.nan_to_num(torch.nan, torch.nan)),
        torch._standard_gamma,
    ],
)
def test_nan_and_infinity_give_no_plausible_sample(draw):
    assert not on_device(draw, torch.tensor([torch.nan, torch.inf])).isfinite().any()


def test_dirichlet_samples_of_bad_concentrations():
    drawn = on_device(torch._sample_dirichlet, torch.tensor([[torch.nan, 1], [0, 1], [-2, 1]]))
    assert drawn[0].isnan().all()
    torch.testing.assert_close(drawn[1:], torch.tensor([[0.0, 1], [0, 1]]))


def test_a_permutation_in_bfloat16_may_repeat_values():
    drawn = torch.randperm(1000, dtype=torch.bfloat16, device="npy").cpu()
    assert torch.equal(drawn.sort().values, torch.arange(1000).bfloat16())
