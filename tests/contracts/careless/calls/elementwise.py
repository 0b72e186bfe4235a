"""Pointwise operators, activations, factories, random numbers, optimizers and quantization."""

import torch

CALLS = [
    lambda d: torch.ops.aten.range(1, 4, device=d),
    lambda d: torch.eye(3, out=torch.empty(0, device=d)),
]

BAD_CALLS = [
    lambda d: torch.arange(0, 1, 0, device=d),
    lambda d: torch.arange(0, 1, -1, device=d),
    lambda d: torch.arange(0, torch.inf, device=d),
    lambda d: torch.ops.aten.range(4, 1, device=d),
    lambda d: torch.linspace(0, 1, -1, out=torch.empty(0, device=d)),
    lambda d: torch.logspace(0, 1000, 3, dtype=torch.int8, device=d),
    lambda d: torch.eye(2, -1, device=d),
    lambda d: torch.tril_indices(-1, 2, device=d),
    lambda d: torch.triu_indices(2, 2, dtype=torch.float32, device=d),
]

NEEDS_VALUES = {}
