"""Seeded draws. Run with the release's torch_npy, this records them in draws.json."""

import json
from pathlib import Path

import torch
import torch_npy  # noqa: F401

RECORD = Path(__file__).with_suffix(".json")
DRAWS = {
    "rand": torch.rand_like,
    "rand half": lambda x: torch.rand_like(x.half()),
    "randn": torch.randn_like,
    "randn bfloat16": lambda x: torch.randn_like(x.bfloat16()),
    "randn complex": lambda x: torch.randn_like(x.cfloat()).imag,
    "normal": lambda x: torch.normal(x, x),
    "randint": lambda x: torch.randint_like(x.long(), 1000),
    "randperm": lambda x: torch.randperm(x.numel(), device=x.device),
    "bernoulli": torch.bernoulli,
    "bernoulli_": lambda x: x.bernoulli_(0.5),
    "dropout": torch.nn.functional.dropout,
    "exponential_": torch.Tensor.exponential_,
    "log_normal_": torch.Tensor.log_normal_,
    "cauchy_": torch.Tensor.cauchy_,
    "geometric_": lambda x: x.geometric_(0.4),
    "poisson": lambda x: torch.poisson(x * 20),
    "binomial": lambda x: torch.binomial((x * 20).floor(), x),
    "gamma": torch._standard_gamma,
    "dirichlet": torch._sample_dirichlet,
    "multinomial": lambda x: torch.multinomial(x, 5),
    "multinomial with replacement": lambda x: torch.multinomial(x, 5, True),
    "rrelu": lambda x: torch.rrelu(-x, training=True),
}


def last_draws(name):
    """The last values of a large draw, which also depend on how the kernel splits its work."""
    x = (torch.arange(600_000) % 97 / 97 + 0.005).view(1000, 600).to("npy")
    torch.manual_seed(0)
    return DRAWS[name](x).flatten()[-8:].tolist()


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(last_draws(name))}" for name in DRAWS]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
