"""The work that is timed. Each function prepares it on a device and returns one repetition."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from backendgen._tools.bench.meters import Work
from torch import Tensor, nn

# Enough calls in one repetition that the loop around them does not count.
SMALL_CALLS = 1000

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]
"""torch.compile, or a function that changes nothing."""


def _activation(name: str, **options: str) -> Callable[[Any, Any, Any], Any]:
    """A function in PyTorch, and a method in tinygrad."""
    return lambda x, y, u: getattr(nn.functional if isinstance(x, Tensor) else type(x), name)(
        x, **options
    )


# Each takes two tensors of normal samples and one of numbers between 0 and 1. They are written in
# the methods that PyTorch and tinygrad share.
POINTWISE: dict[str, Callable[[Any, Any, Any], Any]] = {
    "add": lambda x, y, u: x + y,
    "add a number": lambda x, y, u: x + 2.5,
    "sub": lambda x, y, u: x - y,
    "mul": lambda x, y, u: x * y,
    "div": lambda x, y, u: x / y,
    "neg": lambda x, y, u: -x,
    "abs": lambda x, y, u: x.abs(),
    "maximum": lambda x, y, u: x.maximum(y),
    "clamp": lambda x, y, u: x.clamp(-1.0, 1.0),
    "less": lambda x, y, u: x < y,
    "floor": lambda x, y, u: x.floor(),
    "lerp": lambda x, y, u: x.lerp(y, u),
    "reciprocal": lambda x, y, u: x.reciprocal(),
    "sqrt": lambda x, y, u: u.sqrt(),
    "rsqrt": lambda x, y, u: u.rsqrt(),
    "square": lambda x, y, u: x**2,
    "pow": lambda x, y, u: u**y,
    "exp": lambda x, y, u: x.exp(),
    "log": lambda x, y, u: u.log(),
    "sin": lambda x, y, u: x.sin(),
    "cos": lambda x, y, u: x.cos(),
    "atan": lambda x, y, u: x.atan(),
    "tanh": lambda x, y, u: x.tanh(),
    "erf": lambda x, y, u: x.erf(),
    "sigmoid": lambda x, y, u: x.sigmoid(),
    "relu": lambda x, y, u: x.relu(),
    "gelu": _activation("gelu", approximate="none"),
    "gelu, tanh": _activation("gelu", approximate="tanh"),
    "silu": _activation("silu"),
    "elu": _activation("elu"),
    "leaky_relu": _activation("leaky_relu"),
    "softplus": _activation("softplus"),
    "hardswish": _activation("hardswish"),
}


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


def pointwise_operands() -> tuple[Tensor, Tensor, Tensor]:
    count = 1 << 20
    return torch.randn(count), torch.randn(count), torch.rand(count)


def pointwise(name: str, device: str) -> Work:
    x, y, u = (each.to(device) for each in pointwise_operands())
    return lambda: POINTWISE[name](x, y, u)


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


def norm_and_chain(device: str, wrap: Wrap) -> Work:
    def compute(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """A norm, and then ten pointwise operators."""
        normed = nn.functional.layer_norm(x, x.shape[-1:], weight, bias)
        gate = torch.sigmoid(normed * 1.5 + 0.25)
        return (torch.tanh(normed * gate - x).abs() + 1).sqrt() * normed

    run = wrap(compute)
    inputs = [torch.randn(shape).to(device) for shape in ((2048, 1024), (1024,), (1024,))]
    return lambda: run(*inputs)


def llama_step(device: str, wrap: Wrap) -> Callable[[], Tensor]:
    """Each repetition trains on the next batch, and gives its loss."""
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 128, "intermediate_size": 352, "vocab_size": 512}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=2, use_cache=False, **sizes, **heads))
    model = model.to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    # Rows that count upwards, so that there is something to learn.
    batches = itertools.cycle(
        ((torch.randint(512, (16, 4, 1)) + torch.arange(128)) % 512).to(device)
    )
    loss_of = wrap(lambda tokens: model(tokens, labels=tokens).loss)
    update = wrap(optimizer.step)

    def work() -> Tensor:
        optimizer.zero_grad()
        loss = loss_of(next(batches))
        loss.backward()
        update()
        return loss.detach()

    return work
