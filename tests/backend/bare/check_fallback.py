"""Checks of the CPU fallback, which test_fallback.py runs in a new process."""

import copy
import gc
import warnings

import pytest
import torch
import torch_bare
from torch import nn
from torch.testing import assert_close
from training_models import MODELS, OPTIMIZERS, check_training


@pytest.fixture(autouse=True)
def allowed():
    torch.manual_seed(0)
    with torch.bare.fallback("allow"):
        yield


def ones(*shape, **options):
    return torch.ones(shape, device="bare", **options)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("model", MODELS)
def test_trains_by_fallback_alone(model, optimizer):
    check_training(model, optimizer, "bare")


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU])
def test_recurrent_layers(layer):
    module, x = layer(3, 4, 2), torch.randn(5, 2, 3)
    moved = copy.deepcopy(module).to("bare")
    module(x)[0].square().sum().backward()
    moved(x.to("bare"))[0].square().sum().backward()
    assert_close([p.grad.cpu() for p in moved.parameters()], [p.grad for p in module.parameters()])


def test_warns_once_and_counts_every_form():
    x = ones(2)
    with torch.bare.fallback("warn"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        x.tan(), x.tan_(), torch.tan(x, out=x)
    assert [str(w.message).split(",")[0] for w in caught] == ["aten::tan has no kernel on bare"]
    assert torch.bare.fallback_counts()["aten::tan"] == 3


def test_error_mode_holds_in_backward_and_is_restored():
    loss = ones(2, requires_grad=True).sin().sum()
    with torch.bare.fallback("error"), pytest.raises(NotImplementedError, match="no kernel on"):
        loss.backward()
    assert ones(1).neg().item() == -1
    with pytest.raises(ValueError, match="allow, warn, error"):
        torch.bare.fallback("never")


def test_an_operators_own_mode_comes_first():
    x = ones(1)
    with pytest.raises(NotImplementedError, match="aten::cosh"):
        x.cosh()
    with torch.bare.fallback("error"):
        assert_close(x.sinh().cpu(), x.cpu().sinh())


def test_a_dtype_that_the_kernel_declines_falls_back():
    ones(1).atan()
    assert "aten::atan" not in torch.bare.fallback_counts()
    assert_close(ones(1, dtype=torch.float64).atan().item(), torch.pi / 4)
    assert torch.bare.fallback_counts()["aten::atan"] == 1


def test_mutated_arguments_lists_and_resized_outputs():
    base = torch.zeros(6, device="bare")
    assert torch.add(ones(3), 1, out=base[::2]).data_ptr() == base.data_ptr()
    assert base.tolist() == [2, 0, 2, 0, 2, 0]
    grads, found = [ones(2) * 4, ones(1) * torch.inf], torch.zeros(1, device="bare")
    torch._amp_foreach_non_finite_check_and_unscale_(grads, found, ones(1) / 2)
    assert (grads[0].tolist(), found.item()) == ([2, 2], 1)
    assert torch.nonzero(base, out=ones(0, dtype=torch.int64)).tolist() == [[0], [2], [4]]


def test_it_is_as_strict_as_a_kernel():
    x = ones(4)
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(4)
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].add_(x[:-1])


def test_it_draws_from_the_devices_generator():
    def draw():
        torch.bare.manual_seed(1)
        return torch.randn(4, device="bare").tolist(), nn.functional.dropout(ones(30)).tolist()

    cpu_state = torch.get_rng_state()
    first = draw()
    assert nn.functional.dropout(ones(30)).tolist() != first[1]
    assert draw() == first
    assert torch.equal(torch.get_rng_state(), cpu_state)


@pytest.mark.parametrize("function", [torch.det, torch.logdet, lambda x: torch.slogdet(x)[1]])
def test_gradients_that_depend_on_strides(function):
    matrix = torch.rand(3, 6) + 3 * torch.eye(3).repeat_interleave(2, 1)
    grads = []
    for device in ("cpu", "bare"):
        leaf = matrix.to(device, copy=True).requires_grad_()
        function(leaf[:, ::2]).backward()
        grads.append(leaf.grad.cpu())
    assert_close(*grads)


def test_layer_norm_with_half_input_and_float_weight():
    norm, x = nn.LayerNorm(4), torch.randn(3, 4).bfloat16()
    moved = copy.deepcopy(norm).to("bare")
    norm(x).float().square().sum().backward()
    moved(x.to("bare")).float().square().sum().backward()
    assert_close(moved.weight.grad.cpu(), norm.weight.grad)


def test_a_kernels_faults_are_errors_that_name_it():
    with pytest.raises(RuntimeError, match="bare kernel of aten::asinh") as caught:
        ones(2).asinh()
    assert isinstance(caught.value.__cause__, TypeError)
    with pytest.raises(RuntimeError, match="read-only"):
        ones(2).acosh()
    with pytest.raises(RuntimeError, match=r"returned shape \[1, 3\] for .* \[2, 3\]"):
        torch.linalg.cross(ones(2, 3), ones(2, 3))
    with pytest.raises(NotImplementedError, match="erfc"):
        ones(2).erfc()


def test_an_array_that_a_kernel_keeps_holds_its_memory():
    x = ones(1000)
    result = torch.ops.bare.remember(x)
    assert result.data_ptr() != x.data_ptr()
    del x, result
    gc.collect()
    overwriters = [torch.zeros(1000, device="bare") for _ in range(3)]
    assert torch_bare.kernels.hoard.KEPT[0].sum() == 999
    assert not any(tensor.any() for tensor in overwriters)


def test_an_input_is_not_resized_as_its_own_output():
    x = ones(5, 1)
    for write in (lambda: x.logical_and_(ones(5)), lambda: torch.add(x, ones(5), out=x)):
        with pytest.raises(RuntimeError, match="doesn't match the broadcast shape"):
            write()
    assert x.shape == (5, 1)
