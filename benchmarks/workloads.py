"""The work that is timed. Each function prepares it on a device and returns one repetition."""

from collections.abc import Callable

import torch
from backendgen._tools.bench.meters import Work
from torch import Tensor, nn

# Enough calls in one repetition that the loop around them does not count.
SMALL_CALLS = 1000


def small_add(device: str) -> Work:
    a, b = torch.ones(8, device=device), torch.ones(8, device=device)

    def work() -> None:
        for _ in range(SMALL_CALLS):
            a + b

    return work


def view(device: str) -> Work:
    a = torch.ones(8, device=device)

    def work() -> None:
        for _ in range(SMALL_CALLS):
            a.view(2, 4)

    return work


def matmul(device: str) -> Work:
    a, b = torch.randn(512, 512).to(device), torch.randn(512, 512).to(device)
    return lambda: a @ b


def _training_step(model: nn.Module, loss: Callable[[], Tensor]) -> Work:
    optimizer = torch.optim.Adam(model.parameters())

    def work() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return work


def mlp_step(device: str) -> Work:
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10)).to(device)
    inputs, targets = torch.randn(64, 784).to(device), torch.randint(10, (64,)).to(device)
    return _training_step(model, lambda: nn.functional.cross_entropy(model(inputs), targets))


def encoder_step(device: str) -> Work:
    model = nn.TransformerEncoderLayer(128, 4, 256).to(device)
    inputs, targets = torch.randn(2, 8, 64, 128).to(device)
    return _training_step(model, lambda: nn.functional.mse_loss(model(inputs), targets))


def generation(device: str) -> Work:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").to(device)
    prompt = torch.arange(100, 108, device=device)[None]
    options = {"min_new_tokens": 32, "max_new_tokens": 32, "do_sample": False, "pad_token_id": 0}
    return lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), **options)


def resnet(device: str) -> Work:
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50").to(device)
    image = torch.randn(1, 3, 224, 224).to(device)
    return torch.no_grad()(lambda: model(image))


def pointwise_chain(device: str) -> Work:
    def chain(x: Tensor, y: Tensor) -> Tensor:
        for _ in range(25):
            x = torch.tanh(x * y + y) - x
        return x

    run = chain if device == "cpu" else torch.compile(chain, backend=device)
    x, y = torch.randn(8).to(device), torch.randn(8).to(device)
    return lambda: run(x, y)
