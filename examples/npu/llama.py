"""A tiny Llama in plain PyTorch. Nothing in it knows of the device."""

import torch
from torch import Tensor, nn
from torch.nn import functional

VOCABULARY, WIDTH, HEADS, HIDDEN, LAYERS = 50, 40, 4, 72, 2

Cache = list[tuple[Tensor, Tensor]]
"""Each layer's keys and values so far."""


def rotated(x: Tensor, start: int) -> Tensor:
    length, half = x.size(-2), x.size(-1) // 2
    rates = 10000 ** -(torch.arange(half, device=x.device) / half)
    angles = torch.arange(start, start + length, device=x.device)[:, None] * rates
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.RMSNorm(WIDTH, 1e-5), nn.RMSNorm(WIDTH, 1e-5)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.mix = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate_and_up = nn.Linear(WIDTH, 2 * HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(
        self, x: Tensor, past: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        projected = self.qkv(self.attention_norm(x))
        q, k, v = projected.unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        start = past[0].size(-2) if past else 0
        q, k = rotated(q, start), rotated(k, start)
        if past:
            k, v = torch.cat([past[0], k], dim=-2), torch.cat([past[1], v], dim=-2)
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=past is None)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        gate, up = self.gate_and_up(self.mlp_norm(x)).chunk(2, dim=-1)
        return x + self.down(functional.silu(gate) * up), (k, v)


class Llama(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm = nn.RMSNorm(WIDTH, 1e-5)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens: Tensor, cache: Cache | None = None) -> tuple[Tensor, Cache]:
        """With a cache, `tokens` holds only the next token of each row."""
        x, grown = self.embedding(tokens), []
        for index, layer in enumerate(self.layers):
            x, seen = layer(x, cache[index] if cache else None)
            grown.append(seen)
        return self.head(self.norm(x)), grown

    @torch.inference_mode()
    def generate(self, prompt: Tensor, count: int) -> Tensor:
        tokens, cache = [prompt], None
        for _ in range(count):
            logits, cache = self(tokens[-1], cache)
            tokens.append(logits[:, -1:].argmax(dim=-1))
        return torch.cat(tokens, dim=1)


def batch(step: int, size: int = 8) -> Tensor:
    """Rows that count upwards, from a start that depends on the step."""
    starts = torch.randint(VOCABULARY, (size, 1), generator=torch.Generator().manual_seed(step))
    return (starts + torch.arange(13)) % VOCABULARY


def loss_of(model: nn.Module, tokens: Tensor) -> Tensor:
    logits, _ = model(tokens[:, :-1])
    return functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
