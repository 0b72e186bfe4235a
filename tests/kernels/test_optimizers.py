from math import inf

import pytest
import torch
from parity import assert_matches_cpu, on_device
from torch.optim import SGD, Adagrad, Adam, AdamW


def descend(optimizer_type, options, starts, grads, scaling=None):
    params = [start.clone() for start in starts]
    optimizer = optimizer_type(params, fused=True, **options)
    if scaling:
        optimizer.grad_scale, optimizer.found_inf = scaling
    for step in range(3):
        for param, grad in zip(params, grads, strict=True):
            param.grad = grad * (3 - step) ** 4
        optimizer.step()
    return params, [param.grad for param in params]


def tensors():
    return [torch.randn(shape) for shape in [(5, 7), (), (0,)]]


def several_blocks():
    return [torch.rand(700, 501) + 1]


@pytest.mark.parametrize("scaling", [None, (4.0, 0.0), (4.0, 1.0)])
@pytest.mark.parametrize(
    ("optimizer_type", "options"),
    [
        (Adam, {"lr": 0.1}),
        (Adam, {"lr": torch.tensor(0.1), "weight_decay": 0.1, "maximize": True}),
        (AdamW, {"lr": 0.1, "weight_decay": 0.1, "amsgrad": True, "betas": (0.3, 0.5)}),
        (SGD, {"lr": torch.tensor(0.01), "weight_decay": 0.1, "maximize": True}),
        (Adagrad, {"lr": 0.1, "lr_decay": 0.2, "weight_decay": 0.1}),
    ],
)
def test_fused_steps(optimizer_type, options, scaling):
    torch.manual_seed(0)
    scaling = scaling and [torch.tensor(value) for value in scaling]
    assert_matches_cpu(
        lambda *args: descend(optimizer_type, options, *args), tensors(), tensors(), scaling
    )


@pytest.mark.parametrize(
    ("optimizer_type", "options"),
    [(AdamW, {"amsgrad": True}), (SGD, {"momentum": 0.9}), (Adagrad, {"lr": 0.1})],
)
def test_a_fused_step_of_several_blocks(optimizer_type, options):
    torch.manual_seed(0)
    scaling = [torch.tensor(4.0), torch.tensor(0.0)]
    assert_matches_cpu(
        descend, optimizer_type, options, several_blocks(), several_blocks(), scaling
    )


@pytest.mark.parametrize("options", [{"dampening": 0.2}, {"nesterov": True}])
def test_fused_momentum(options):
    torch.manual_seed(0)
    options = {"lr": 0.01, "momentum": 0.9, **options}
    assert_matches_cpu(descend, SGD, options, tensors(), tensors())


def test_mismatched_state_is_refused_before_any_parameter_moves():
    def step(params, grads):
        options = {"weight_decay": 0, "momentum": 0, "lr": 1, "dampening": 0}
        flags = {"nesterov": False, "maximize": False, "is_first_step": False}
        with pytest.raises(RuntimeError, match="shaped like its parameters"):
            torch._fused_sgd_(params, grads, [], **options, **flags)
        return params[0]

    assert on_device(step, [torch.ones(2), torch.ones(2)], [torch.ones(2), torch.ones(1)]).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("value", [2.0, inf])
def test_unscaling_reports_overflow(value, dtype):
    def unscale(*args):
        torch._amp_foreach_non_finite_check_and_unscale_(*args)
        return args

    grads = [torch.tensor([1, value], dtype=dtype), torch.ones((), dtype=dtype)]
    assert_matches_cpu(unscale, grads, torch.zeros(1), torch.tensor(0.25))


@pytest.mark.parametrize(
    ("scale", "streak", "found"), [(8.0, 0, 0.0), (8.0, 2, 0.0), (8.0, 2, 1.0), (3e38, 2, 0.0)]
)
def test_the_loss_scale_grows_and_backs_off(scale, streak, found):
    state = torch.tensor(scale), torch.tensor(streak, dtype=torch.int32), torch.tensor(found)
    assert_matches_cpu(lambda *args: (torch._amp_update_scale_(*args, 2, 0.5, 3), args), *state)
