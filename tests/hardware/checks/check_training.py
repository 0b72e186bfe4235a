"""Models learn on OpenCL as on the CPU."""

import copy

import pytest
import torch
from chosen_backend import DEVICE, assert_same, counted, module
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss, nll_loss


def train(model, inputs, targets, loss_of, make_optimizer, steps):
    """Compare each step's loss with the CPU's. Give the operators that were staged."""
    histories = []
    for device in ("cpu", DEVICE):
        trained = copy.deepcopy(model).to(device)
        optimizer = make_optimizer(trained.parameters())
        history = []
        with counted(module.staging_counts) as staged:
            for _ in range(steps):
                optimizer.zero_grad()
                loss = loss_of(trained(inputs.to(device)), targets.to(device))
                loss.backward()
                optimizer.step()
                history.append(loss.item())
        histories.append(history)
    assert histories[1] == pytest.approx(histories[0], rel=1e-4)
    assert histories[1][-1] < 0.9 * histories[1][0]
    return staged


def sgd(parameters):
    return torch.optim.SGD(parameters, lr=0.1, momentum=0.9, weight_decay=1e-4)


def adamw(parameters):
    return torch.optim.AdamW(parameters, lr=0.01)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("make_optimizer", [sgd, adamw])
@pytest.mark.parametrize("loss_of", [cross_entropy, mse_loss])
def test_an_mlp_trains_with_nothing_staged(make_optimizer, loss_of):
    model = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 4))
    inputs = torch.randn(64, 8)
    targets = inputs[:, :4].argmax(1) if loss_of is cross_entropy else inputs[:, :4].abs()
    with counted(module.device_kernel_counts) as ran, counted(module.decomposition_counts) as split:
        assert train(model, inputs, targets, loss_of, make_optimizer, steps=10) == {}
    assert (ran["aten::addmm"], ran["aten::mm"], split) == (20, 30, {})


def test_a_cnn_trains_with_the_rest_staged():
    model = nn.Sequential(
        *(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(36, 3)),
    )
    staged = train(model, torch.randn(16, 1, 8, 8), torch.arange(16) % 3, cross_entropy, sgd, 6)
    assert staged["aten::convolution_overrideable"] == 6 and "aten::addmm" not in staged


def test_a_transformer_trains_with_the_rest_staged():
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, activation="gelu", batch_first=True)
    model = nn.Sequential(nn.Embedding(10, 16), layer, nn.Linear(16, 10), nn.Flatten(0, 1))
    tokens = torch.randint(10, (4, 6))
    staged = train(model, tokens, (tokens.flatten() + 1) % 10, cross_entropy, adamw, 6)
    assert staged["aten::native_layer_norm"] == 12 and "aten::mm" not in staged


def test_the_profiler_shows_device_kernels():
    x = torch.randn(4, 4).to(DEVICE)
    with torch.profiler.profile() as profile:
        (x @ x).cpu()
    assert "ocl kernel ocl_mm" in {event.name for event in profile.events()}


@pytest.mark.parametrize("label", [-1, 3])
def test_a_target_out_of_bounds_is_an_error(label):
    scores = torch.zeros(2, 3).to(DEVICE)
    with pytest.raises(RuntimeError, match="nll_loss is out of bounds"):
        nll_loss(scores, torch.tensor([0, label]).to(DEVICE)).item()
    assert nll_loss(scores, torch.tensor([0, 2]).to(DEVICE)).item() == 0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.relu(),
        lambda x: x.sqrt() / x,
        lambda x: x.sum(1),
        lambda x: x.log_softmax(1),
        lambda x: torch.addmm(x[:, :1], x.new_ones(4, 2), x.new_ones(2, 3), beta=0),
        lambda x: x.reshape([2, 2, 3] + [1] * 7) * 2,
        lambda x: x.new_full((1 << 20,), 0.1).sum(),
    ],
)
def test_kernels_agree_at_the_edges(function):
    inf, nan = float("inf"), float("nan")
    x = torch.tensor([[nan, 1, 2], [inf, 1, -0.0], [-inf, 0, 1e4], [inf, -inf, 3]])
    assert_same(function(x.to(DEVICE)), function(x))


def test_a_number_too_large_for_float32_is_refused_as_on_the_cpu():
    with pytest.raises(RuntimeError, match="overflow"):
        torch.empty(2, device=DEVICE).fill_(1e300)
