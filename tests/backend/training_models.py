"""Three small models, and the check that a device trains them as the CPU does."""

import copy

import torch
from torch import nn


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(20, 16)
        layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(16, 5)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(6, device=tokens.device)
        return self.head(self.encoder(self.embedding(tokens), mask=mask)[:, -1])


def mlp():
    return nn.Sequential(nn.Linear(12, 24), nn.ReLU(), nn.Linear(24, 5)), torch.randn(16, 12)


def cnn():
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 3, stride=2, groups=4),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(32, 5),
    )
    return model, torch.randn(16, 3, 16, 16)


def transformer():
    return Transformer(), torch.randint(20, (16, 6))


MODELS = {"mlp": mlp, "cnn": cnn, "transformer": transformer}
OPTIMIZERS = {
    "sgd": lambda parameters: torch.optim.SGD(parameters, 0.1, momentum=0.9),
    "adam": lambda parameters: torch.optim.Adam(parameters, 0.005),
    "adamw": lambda parameters: torch.optim.AdamW(parameters, 0.005, weight_decay=0.1),
}


def train(model, make_optimizer, inputs, targets, device):
    model = copy.deepcopy(model).to(device)
    inputs, targets = inputs.to(device), targets.to(device)
    optimizer = make_optimizer(model.parameters())
    losses = []
    for _ in range(12):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), targets)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        losses.append(loss.item())
    with torch.no_grad():
        return torch.tensor(losses), model.eval()(inputs).cpu()


def check_training(model_name, optimizer_name, device):
    torch.manual_seed(0)
    model, inputs = MODELS[model_name]()
    job = model, OPTIMIZERS[optimizer_name], inputs, torch.randint(5, (16,))
    losses, evaluated = train(*job, device)
    expected_losses, expected_evaluated = train(*job, "cpu")
    assert losses[-1] < 0.95 * losses[0]
    torch.testing.assert_close(losses, expected_losses, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(evaluated, expected_evaluated, rtol=1e-3, atol=1e-4)
