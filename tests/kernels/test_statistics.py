"""Means and variances of rows that are long, or lie far from zero."""

import pytest
import torch
import torch.nn.functional as F
from parity import on_device

NORMS = {
    "layer": lambda x: F.layer_norm(x, x.shape[-1:]),
    "group": lambda x: F.group_norm(x, 1),
    "instance": F.instance_norm,
    "batch": lambda x: F.batch_norm(x, None, None, training=True),
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("width", [100, 5000])
def test_a_constant_row_normalizes_to_zero(name, width):
    assert not on_device(NORMS[name], torch.full((1, 1, width), 12345.678)).any()


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize(("mean", "width"), [(1e4, 100), (1e5, 10_000), (3.0, 3_000_000)])
def test_a_norm_keeps_a_small_spread_about_a_large_mean(name, mean, width):
    x = mean + torch.randn(2, 1, width, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(on_device(NORMS[name], x), NORMS[name](x.double()).float())


def test_the_gradients_of_a_norm_sum_many_rows_exactly():
    def gradients(x):
        weight, bias = (x.new_ones(2).requires_grad_() for _ in range(2))
        result = F.layer_norm(x, (2,), weight, bias)
        return torch.autograd.grad(result, (weight, bias), torch.full_like(x, 0.1))

    x = torch.tensor([1.0, 3.0]).repeat(1_000_000, 1)
    expected = [each.float() for each in gradients(x.double())]
    torch.testing.assert_close(on_device(gradients, x), expected, rtol=1e-5, atol=0)


def assert_near_the_largest(actual, expected):
    for ours, exact in zip(actual, expected, strict=True):
        assert (ours - exact).abs().max() <= 1e-5 * exact.abs().max()


def norm_and_gradients(name, x, upstream):
    x = x.detach().requires_grad_()
    weight = torch.linspace(1, 2, x.shape[-1 if name == "layer" else 1]).to(x).requires_grad_()
    norms = {
        "layer": lambda: F.layer_norm(x, x.shape[-1:], weight),
        "group": lambda: F.group_norm(x, 2, weight),
        "instance": lambda: F.instance_norm(x, weight=weight),
        "batch": lambda: F.batch_norm(x, None, None, weight, training=True),
    }
    result = norms[name]()
    return result, *torch.autograd.grad(result, (x, weight), upstream)


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    ("mean", "shape"), [(1e5, (3, 4, 5, 60)), (50.0, (2, 2, 600, 500)), (2.0, (3, 6, 150, 150))]
)
def test_the_gradients_of_a_norm_away_from_zero(name, mean, shape, layout):
    x, upstream = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    x, upstream = (mean + x).contiguous(memory_format=layout), upstream + x + 1
    actual = on_device(norm_and_gradients, name, x, upstream)
    expected = norm_and_gradients(name, x.double().contiguous(), upstream.double())
    assert_near_the_largest(actual, expected)


@pytest.mark.parametrize("shape", [(1_000_000, 2), (3, 2, 100)])
def test_running_statistics_far_from_zero(shape):
    def track(x):
        mean, variance = x.new_zeros(2), x.new_ones(2)
        F.batch_norm(x, mean, variance, training=True, momentum=1.0)
        return mean, variance

    x = 1e4 + torch.randn(shape, generator=torch.Generator().manual_seed(0))
    statistics = on_device(track, x)
    torch.testing.assert_close(statistics, [each.float() for each in track(x.double())])
    expected = F.batch_norm(x.double(), *(each.double() for each in statistics))
    torch.testing.assert_close(on_device(F.batch_norm, x, *statistics), expected.float())


@pytest.mark.parametrize(
    "norm",
    [
        lambda x: F.rms_norm(x.T, x.shape[:1], eps=1e-6),
        lambda x: torch._weight_norm(x, x.new_ones(1, 2), 1),
        lambda x: torch._weight_norm(x.T.contiguous(), x.new_ones(2, 1), 0),
    ],
)
def test_the_length_of_a_row_of_millions(norm):
    def with_gradient(x):
        result = norm(x.requires_grad_())
        return result, *torch.autograd.grad(result, x, result.detach().reciprocal())

    x = torch.tensor([[0.1, 0.7], [0.3, 0.2]]).repeat(1_000_000, 1)
    assert_near_the_largest(on_device(with_gradient, x), with_gradient(x.double()))
