import pytest
import torch
from torch import nn
from training_models import MODELS, OPTIMIZERS, check_training


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("model", MODELS)
def test_follows_the_cpu(model, optimizer):
    check_training(model, optimizer, "npy")


def test_trains_on_the_second_device():
    check_training("cnn", "adam", "npy:1")


def test_moving_a_module_keeps_its_parameters():
    model = nn.Sequential(nn.Embedding(4, 3), nn.Linear(3, 4, bias=False))
    model[1].weight = model[0].weight
    optimizer = torch.optim.SGD(model.parameters(), 1.0)
    before = model[0].weight.detach().clone()
    model.to("npy")
    model(torch.tensor([1], device="npy")).sum().backward()
    optimizer.step()
    assert model[1].weight is model[0].weight
    assert not torch.equal(model[0].weight.cpu(), before)


def test_backward_crosses_devices():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    ((x.to("npy:1") * 3).to("npy:0") ** 2).sum().backward()
    assert x.grad.tolist() == [18.0, 36.0]
