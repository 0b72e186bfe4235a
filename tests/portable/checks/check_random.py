"""Samples are judged by their exact distributions, and the generator by its published answers."""

import importlib
import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from parity import DEVICE, assert_matches_cpu, module, on_device, package
from scipy import stats
from torch.utils.checkpoint import checkpoint

COUNT = 100_003
LEVEL = 1e-5


def threefry(counter, key):
    """Threefry-4x32-20, for a counter whose words may be arrays."""
    rotations = (10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)
    key = [*key, 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]]
    x = [(word + part) % 2**32 for word, part in zip(counter, key, strict=False)]
    for turn in range(20):
        for i, places in zip((0, 2), rotations[turn % 8], strict=True):
            x[i] = (x[i] + x[i + 1]) % 2**32
            x[i + 1] = (x[i + 1] << places | x[i + 1] >> 32 - places) % 2**32 ^ x[i]
        x[1], x[3] = x[3], x[1]
        if turn % 4 == 3:
            n = turn // 4 + 1
            x = [(x[i] + key[(n + i) % 5] + n * (i == 3)) % 2**32 for i in range(4)]
    return x


def test_the_bits_are_those_of_threefry():
    # From the known answers of Random123.
    pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344]
    more_of_pi = [0xA4093822, 0x299F31D0, 0x082EFA98, 0xEC4E6C89]
    assert threefry(pi, more_of_pi) == [0x59CD1DBB, 0xB8879579, 0x86B5D00C, 0xAC8B6D84]
    assert threefry([0] * 4, [0] * 4) == [0x9C6CA96A, 0xE17EAE66, 0xFC10ECD4, 0x5256A7D8]

    draw_seed = importlib.import_module(f"{package.__name__}.launching").draw_seed
    torch.manual_seed(0xA4093822299F31D0)
    keys = [
        [part >> shift & 2**32 - 1 for part in draw_seed(None) for shift in (0, 32)]
        for _ in range(2)
    ]
    words = [
        np.stack(threefry([np.arange(10_000, dtype=np.uint64), 0, 0, 0], key), 1) for key in keys
    ]
    torch.manual_seed(0xA4093822299F31D0)
    drawn = on_device(torch.Tensor.random_, torch.empty(10_000, dtype=torch.int64), -(2**63), None)
    assert np.array_equal(drawn.numpy().view(np.uint32).reshape(-1, 2), words[0][:, :2])
    _, kept = on_device(torch.native_dropout, torch.ones(39_999), 0.25, True)
    assert np.array_equal(kept.numpy(), words[1].ravel()[:-1] >= 2**30)


def dirichlet(x):
    return torch._sample_dirichlet(torch.stack([x * 0.3, x * 2], dim=1))[:, 0]


CONTINUOUS = {
    "uniform": (lambda x: x.uniform_(-2, 5), stats.uniform(-2, 7)),
    "normal": (lambda x: x.normal_(1, 3), stats.norm(1, 3)),
    "normal of tensors": (lambda x: torch.normal(x, 2 * x[:1]), stats.norm(1, 2)),
    "normal of a mean": (lambda x: torch.normal(x, 0.1), stats.norm(1, 0.1)),
    "log_normal": (lambda x: x.log_normal_(0.5, 0.7), stats.lognorm(0.7, scale=np.exp(0.5))),
    "cauchy": (lambda x: x.cauchy_(1, 2), stats.cauchy(1, 2)),
    "exponential": (lambda x: x.exponential_(4), stats.expon(scale=0.25)),
    "small gamma": (lambda x: torch._standard_gamma(0.3 * x), stats.gamma(0.3)),
    "gamma": (lambda x: torch._standard_gamma(1.5 * x), stats.gamma(1.5)),
    "large gamma": (lambda x: torch._standard_gamma(1e8 * x), stats.gamma(1e8)),
    "dirichlet": (dirichlet, stats.beta(0.3, 2)),
    "rrelu": (lambda x: -torch.rrelu(-x, 0.1, 0.4, True), stats.uniform(0.1, 0.3)),
}
DISCRETE = {
    "geometric": (lambda x: x.geometric_(0.2), stats.geom(0.2)),
    "random": (lambda x: x.random_(-3, 4), stats.randint(-3, 4)),
    "random int8": (lambda x: x.char().random_(), stats.randint(0, 128)),
    "bernoulli": (lambda x: x.bernoulli_(0.3), stats.bernoulli(0.3)),
    "bernoulli of a tensor": (lambda x: torch.bernoulli(0.9 * x), stats.bernoulli(0.9)),
    "dropout": (lambda x: F.dropout(x, 0.75) / 4, stats.bernoulli(0.25)),
    **{
        f"poisson {rate}": (lambda x, rate=rate: torch.poisson(rate * x), stats.poisson(rate))
        for rate in (0.01, 9.5, 10.5, 1e7)
    },
    **{
        f"binomial {n} {p}": (lambda x, n=n, p=p: torch.binomial(n * x, p * x), stats.binom(n, p))
        for n, p in ((10, 0.3), (21, 0.5), (100, 0.85), (1e7, 0.25), (1e12, 2e-11), (1e12, 3e-12))
    },
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_distributions(name):
    draw, distribution = CONTINUOUS[name]
    assert (
        stats.kstest(on_device(draw, torch.ones(COUNT)).double(), distribution.cdf).pvalue > LEVEL
    )


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_distributions(name):
    draw, distribution = DISCRETE[name]
    samples = on_device(draw, torch.ones(COUNT)).double().numpy()
    assert (samples == samples.round()).all()
    # Jittering each sample within its step of the distribution function makes it uniform.
    low, high = distribution.cdf(samples - 1), distribution.cdf(samples)
    assert (low < high).all()
    spread = np.random.default_rng(0).uniform(low, high)
    assert stats.chisquare(np.histogram(spread, 50, (0, 1))[0]).pvalue > LEVEL


def test_doubles_have_all_their_digits():
    drawn = on_device(torch.Tensor.uniform_, torch.ones(COUNT, dtype=torch.float64))
    assert stats.kstest(drawn * 2**36 % 1, "uniform").pvalue > LEVEL


def test_a_range_of_most_of_int64_is_unbiased():
    drawn = on_device(torch.Tensor.random_, torch.ones(COUNT, dtype=torch.int64), -(2**63), 2**62)
    assert stats.kstest(drawn.double(), stats.uniform(-(2.0**63), 3 * 2.0**62).cdf).pvalue > LEVEL
    assert stats.chisquare((drawn % 3).bincount()).pvalue > LEVEL


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_rounding_to_a_half_type_stays_in_the_range(dtype):
    x = torch.ones(COUNT, dtype=dtype)
    assert on_device(torch.Tensor.uniform_, x).max() < 1
    drawn = on_device(torch.Tensor.random_, x, 4001, 4096).long()
    assert 4001 <= drawn.min() < drawn.max() < 4096
    assert on_device(torch.Tensor.exponential_, x, 1e6).min() > 0


@pytest.mark.parametrize("draw", [torch.Tensor.normal_, F.dropout])
@pytest.mark.parametrize("order", [(1, 0, 2), (2, 0, 1)])
def test_strides_do_not_change_the_numbers(draw, order):
    x = torch.randn(3, 5, 4099)
    dense = on_device(draw, x.permute(order).contiguous())
    torch.manual_seed(0)
    x = torch.randn(3, 5, 4099)
    assert torch.equal(on_device(lambda x: draw(x.permute(order)), x), dense)


def test_a_generator_replays_from_its_state():
    generator = torch.Generator(DEVICE).manual_seed(3)

    def draw():
        return on_device(torch.randn, 50, generator=generator, device=DEVICE)

    first, default_state = draw(), module.get_rng_state()
    state = generator.get_state()
    second = draw()
    assert not torch.isin(first, second).any()
    generator.set_state(state)
    assert torch.equal(draw(), second)
    assert torch.equal(module.get_rng_state(), default_state)


def test_checkpointing_replays_dropout():
    def run(x):
        y = checkpoint(F.dropout, x.requires_grad_(), use_reentrant=False)
        return y.detach(), torch.autograd.grad(y, x, torch.ones_like(y))[0]

    result, gradient = on_device(run, torch.ones(1000))
    assert torch.equal(result, gradient)
    assert set(result.tolist()) == {0, 2}


@pytest.mark.parametrize(("p", "train"), [(0.0, True), (1.0, True), (0.5, False)])
def test_dropout_of_nothing_and_of_everything(p, train):
    assert_matches_cpu(torch.native_dropout, torch.tensor([1, torch.inf, -2]).repeat(999), p, train)


def test_every_permutation_is_as_likely():
    drawn = [tuple(on_device(torch.randperm, 3, device=DEVICE).tolist()) for _ in range(600)]
    assert (
        stats.chisquare([drawn.count(each) for each in itertools.permutations(range(3))]).pvalue
        > LEVEL
    )


def test_multinomial_over_a_vocabulary():
    weights = torch.zeros(2, 50_257)
    weights[0, ::997], weights[1, -40:] = torch.rand(51) + 0.1, 3e38
    drawn = on_device(torch.multinomial, weights, 20_000, True)
    for row, samples in zip(weights.double(), drawn, strict=True):
        counts = samples.bincount(minlength=len(row))
        assert not counts[row == 0].any()
        assert stats.chisquare(counts[row > 0], row[row > 0] / row.sum() * 20_000).pvalue > LEVEL


def test_multinomial_keeps_small_weights_after_a_large_one():
    weights = torch.full((2**22,), 2.0**-25)
    weights[0] = 1
    drawn = on_device(torch.multinomial, weights, 10_000, True)
    assert stats.binomtest(int(drawn.count_nonzero()), 10_000, 1 / 9).pvalue > LEVEL


def test_multinomial_without_replacement_draws_in_order():
    weights = [1, 0, 2, 3]
    drawn = on_device(torch.multinomial, torch.tensor(weights).float().repeat(20_000, 1), 2)
    pairs = list(itertools.permutations((0, 2, 3), 2))
    counts = [(drawn == torch.tensor(pair)).all(1).sum() for pair in pairs]
    expected = [20_000 * weights[a] / 6 * weights[b] / (6 - weights[a]) for a, b in pairs]
    assert stats.chisquare(counts, expected).pvalue > LEVEL


@pytest.mark.parametrize(
    ("message", "draw", "values"),
    [
        ("element < 0", lambda x: torch.multinomial(x, 1), [1, -1]),
        ("`nan`", lambda x: torch.multinomial(x, 2), [1, torch.nan]),
        ("`inf`", lambda x: torch.multinomial(x, 3, True), [1, torch.inf]),
        ("sum of probabilities", lambda x: torch.multinomial(x, 1), [[1, 1], [0, 0]]),
        (r"in \[0, 1\]", torch.bernoulli, [0.5, 1.5]),
        ("std >= 0", lambda x: torch.normal(0.0, x), [1, -1]),
        ("Poisson rate", torch.poisson, [1, torch.nan]),
    ],
)
def test_bad_parameters_are_faults(message, draw, values):
    with pytest.raises(RuntimeError, match=message):
        on_device(draw, torch.tensor(values, dtype=torch.float32))


def test_rejection_ends_for_extreme_parameters():
    x = torch.tensor([torch.nan, torch.inf, 3e38, 1e-44, 0]).repeat(99, 1)
    for draw in torch._standard_gamma, lambda n: 2 * torch.binomial(n, torch.full_like(n, 0.5)):
        torch.testing.assert_close(on_device(draw, x)[:, :3], x[:, :3], equal_nan=True)
    torch.testing.assert_close(on_device(torch.poisson, x[:, 1:].contiguous()), x[:, 1:])
