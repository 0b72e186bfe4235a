"""Right programs pass `verify`, and compute what they compute without it."""

import pytest
import torch
import torch_npy  # noqa: F401
from torch import nn


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.gru = nn.Embedding(20, 8), nn.LSTM(8, 8), nn.GRU(8, 5)

    def forward(self, tokens):
        return self.gru(self.lstm(self.embedding(tokens))[0])[0][:, -1]


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
    return nn.Sequential(layer, nn.Flatten(), nn.Linear(96, 5)), torch.randn(8, 6, 16)


def cnn():
    # The gradient of a bias before batch norm is zero, so all that is computed of it is rounding.
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout2d()
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(100, 5)), torch.randn(8, 3, 12, 12)


def recurrent():
    return Recurrent(), torch.randint(20, (8, 4))


def train(make, dtype=torch.float32, autocast=False):
    torch.manual_seed(0)
    model, inputs = make()
    model.to("npy", dtype)
    inputs = inputs.to("npy", dtype if inputs.is_floating_point() else None)
    optimizer = torch.optim.AdamW(model.parameters(), eps=1e-4)
    for _ in range(2):
        optimizer.zero_grad()
        with torch.autocast("npy", torch.bfloat16, enabled=autocast):
            loss = nn.functional.cross_entropy(model(inputs), torch.arange(8, device="npy") % 5)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    with torch.inference_mode():
        return model.eval()(inputs).cpu(), torch.rand(3)


@pytest.mark.parametrize("make", [transformer, cnn, recurrent])
@pytest.mark.parametrize(
    "settings",
    [{}, {"dtype": torch.float16}, {"dtype": torch.bfloat16}, {"autocast": True}],
    ids=["float32", "float16", "bfloat16", "autocast"],
)
def test_training(make, settings):
    with torch.npy.verify(save_to=None) as session:
        verified = train(make, **settings)
    torch.testing.assert_close(verified, train(make, **settings), rtol=0, atol=0)
    assert session.checked["aten::nll_loss_backward"] == 2
    assert session.checked["aten::addcdiv_"] > 2
    assert all("bernoulli" in name or "_thnn_fused" in name for name in session.unchecked)


def test_sums_that_cancel_and_masks():
    torch.manual_seed(0)
    x = torch.randn(20_000, 3)
    x = (x - x.mean(0)).to("npy")
    with torch.npy.verify(save_to=None) as session:
        x.sum(0), x.mean(), x.cumsum(0), x.T @ torch.ones_like(x)
        torch.complex(x[:, 0], x[:, 1]).sum()
        nn.functional.gelu(x - 5)
        x.masked_fill(x > 0, -torch.inf).softmax(1)
    assert not session.unchecked


def test_custom_operators_numbers_and_modes():
    with torch.npy.verify(save_to=None) as session, torch.device("npy"):
        x = torch.randn(3, 4)
        x.swiglu(x).fused_rms_norm().fmod(0.5)
        torch.func.vmap(torch.func.grad(lambda row: (row * 2).sin().sum()))(x)
    assert {"npy::swiglu", "npy::fused_rms_norm", "aten::fmod.Tensor"} <= set(session.checked)
    assert list(session.unchecked) == ["aten::normal_"]


def test_the_state_is_restored():
    x = torch.ones(2, device="npy")
    with torch.npy.verify(skip=["neg"]) as session:
        x.sin(), x.neg_()
        with torch.npy.verify(False):
            x.cos()
            assert not torch.is_anomaly_enabled()
        x.sin()
    x.sin()
    assert (session.checked, session.unchecked) == ({"aten::sin": 2}, {"aten::neg_": 1})
    assert not torch.is_anomaly_enabled()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"skip": ["sigmiod"]}, "no such operator"), ({"rtol": -1}, "cannot be negative")],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        torch.npy.verify(**settings)
    assert not torch.is_anomaly_enabled()
