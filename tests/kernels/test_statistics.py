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
