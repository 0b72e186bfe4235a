"""Activations that choose between two formulas, where a wrong choice or a stray NaN would show."""

import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu

ACTIVATIONS = {
    "threshold": lambda x: F.threshold(x, 0.1, -2),
    "leaky_relu": lambda x: F.leaky_relu(x, -2),
    "prelu": lambda x: F.prelu(x, x.new_full((1,), 1.5)),
    "rrelu": lambda x: F.rrelu(x, 0.25, 0.25, training=True),
    "elu": lambda x: F.elu(x, 2),
    "softplus": lambda x: F.softplus(x, 2, 1),
    "logsigmoid": F.logsigmoid,
    "hardswish": F.hardswish,
    "hardshrink": lambda x: F.hardshrink(x, 0.1),
    "sigmoid": torch.sigmoid,
}
POINTS = torch.tensor([-torch.inf, -100, -3, -0.1, -0.0, 0.1, 0.5, 3, 100, torch.inf])


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("x", [POINTS, POINTS.double(), POINTS.bfloat16(), POINTS[3]])
def test_values_and_gradients_at_the_bends_and_the_ends(name, x):
    def with_gradient(x):
        result = ACTIVATIONS[name](x.requires_grad_())
        return result, *torch.autograd.grad(result, x, torch.full_like(x, -2))

    assert_matches_cpu(with_gradient, x.clone())
