"""Steps of the optimizers, fused and foreach, on parameters that take several work items."""

import pytest
import torch
from parity import assert_matches_cpu
from torch.optim import SGD, Adagrad, Adam, AdamW, RMSprop


def train(kind, options, params, grads, scaling=None):
    params = [param.clone() for param in params]
    optimizer = kind(params, **options)
    if scaling:
        optimizer.grad_scale, optimizer.found_inf = scaling
    for factor in (9, 1, -3):
        for param, grad in zip(params, grads, strict=True):
            param.grad = grad * factor
        optimizer.step()
    return params, [param.grad for param in params]


def tensors(dtype=torch.float32):
    channels_last = torch.randn(4, 3, 2, 2).contiguous(memory_format=torch.channels_last)
    return [
        each.to(dtype)
        for each in (torch.randn(9001), channels_last, torch.randn(()), torch.ones(0))
    ]


@pytest.mark.parametrize("scaling", [None, (4.0, 0.0), (4.0, 1.0)])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Adam, {"lr": torch.tensor(0.1), "weight_decay": 0.1, "maximize": True}),
        (AdamW, {"lr": 0.1, "amsgrad": True, "betas": (0.0, 0.9999)}),
        (SGD, {"lr": 0.01, "weight_decay": 0.1}),
        (Adagrad, {"lr": 0.1, "lr_decay": 0.2, "weight_decay": 0.1}),
    ],
)
def test_fused_steps(kind, options, scaling):
    torch.manual_seed(0)
    scaling = scaling and [torch.tensor(value) for value in scaling]
    assert_matches_cpu(train, kind, {**options, "fused": True}, tensors(), tensors(), scaling)


@pytest.mark.parametrize("options", [{"dampening": 0.2}, {"nesterov": True}])
def test_fused_momentum(options):
    torch.manual_seed(0)
    options = {"lr": 0.01, "momentum": 0.9, "fused": True, **options}
    assert_matches_cpu(train, SGD, options, tensors(), tensors())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_a_fused_step_in_another_dtype(dtype):
    torch.manual_seed(0)
    assert_matches_cpu(train, AdamW, {"fused": True}, tensors(dtype), tensors(dtype))


@pytest.mark.parametrize("kind", [AdamW, RMSprop])
def test_foreach_steps(kind):
    torch.manual_seed(0)
    assert_matches_cpu(train, kind, {"foreach": True}, tensors(), tensors())


@pytest.mark.parametrize("last", [2.0, torch.inf, torch.nan])
def test_unscaling_finds_an_overflow_in_the_last_element(last):
    def unscale(*args):
        torch._amp_foreach_non_finite_check_and_unscale_(*args)
        return args

    grads = [torch.ones(5000), torch.ones(0), torch.ones(9001)]
    grads[-1][-1] = last
    assert_matches_cpu(unscale, grads, torch.zeros(1), torch.tensor(0.25))


@pytest.mark.parametrize(
    ("scale", "streak", "found"), [(8.0, 0, 0.0), (8.0, 2, 0.0), (8.0, 2, 1.0), (3e38, 2, 0.0)]
)
def test_the_loss_scale(scale, streak, found):
    def update(*state):
        torch._amp_update_scale_(*state, 2, 0.5, 3)
        return state

    assert_matches_cpu(update, torch.tensor(scale), torch.tensor(streak).int(), torch.tensor(found))
