"""Values, and the Python that makes them."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.reference import is_inexact
from ..model import Program
from .machine import Machine

# A larger tensor is drawn by a seeded generator, and not spelled out.
_MOST_SPELLED = 36


def number(rng: random.Random, dtype: torch.dtype, special: float) -> Any:
    """A value of `dtype`, which is an extreme one with the probability `special`."""
    if dtype is torch.bool:
        return rng.random() < 0.5
    if dtype.is_complex:
        return complex(*(number(rng, dtype.to_real(), special) for _ in range(2)))
    if rng.random() < special:
        return rng.choice(_extremes(dtype))
    if dtype.is_floating_point:
        return float(rng.randint(-3, 3)) if rng.random() < 0.25 else round(rng.gauss(0, 3), 2)
    return rng.randint(-9 * dtype.is_signed, 9)


def _extremes(dtype: torch.dtype) -> Sequence[float]:
    if dtype.is_floating_point:
        return (
            math.nan,
            math.inf,
            -math.inf,
            0.0,
            -0.0,
            1e-4,
            100.0,
            -100.0,
            30000.0,
            torch.finfo(dtype).max,
        )
    limits = torch.iinfo(dtype)
    return (limits.min, limits.max, limits.max - 1, limits.max // 2 + 1, 0)


def source(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(source, value))}]"
    return f"complex({value.real}, {value.imag})" if isinstance(value, complex) else repr(value)


def spelled(values: Sequence[Any], shape: Sequence[int], dtype: torch.dtype) -> str:
    """The source of a host tensor with these values."""
    if not values:
        return f"torch.empty({list(shape)}, dtype={dtype})"
    if len(shape) > 6:
        return f"{spelled(values, [len(values)], dtype)}.view({list(shape)}).clone()"
    nested: Any = list(values)
    for size in reversed(shape):
        nested = [nested[start : start + size] for start in range(0, len(nested), size)]
    return f"torch.tensor({source(nested[0])}, dtype={dtype})"


def drawn(rng: random.Random, shape: Sequence[int], dtype: torch.dtype, special: float) -> str:
    """The source of a host tensor of random values."""
    if (count := math.prod(shape)) <= _MOST_SPELLED:
        return spelled([number(rng, dtype, special) for _ in range(count)], shape, dtype)
    if dtype is torch.bool:
        return integers(rng, shape, 0, 2, dtype)
    is_special = rng.random() < 2 * special
    if not is_inexact(dtype):
        limits = torch.iinfo(dtype)
        low, high = (limits.min, limits.max) if is_special else (-9 * dtype.is_signed, 10)
        return integers(rng, shape, low, high, dtype)
    # These give NaN, ties with signed zeros, infinities, and values whose exp overflows.
    changes = (".add(2).log()", ".round()", ".mul(9).round().reciprocal()", ".mul(100)")
    change = rng.choice(changes) if is_special and dtype.is_floating_point else ""
    return f"torch.randn({list(shape)}, dtype={dtype}, {_seeded(rng)}){change}"


def integers(
    rng: random.Random, shape: Sequence[int], low: int, high: int, dtype: torch.dtype
) -> str:
    """The source of a host tensor of random integers in [low, high)."""
    if (count := math.prod(shape)) <= _MOST_SPELLED:
        return spelled([rng.randrange(low, high) for _ in range(count)], shape, dtype)
    return f"torch.randint({low}, {high}, {list(shape)}, dtype={dtype}, {_seeded(rng)})"


def _seeded(rng: random.Random) -> str:
    return f"generator=torch.Generator().manual_seed({rng.randrange(1000)})"


def placed(literal: str, name: str, requires_grad: bool) -> str:
    moved = literal if name.startswith("h") else f"{literal}.to(device)"
    return f"{moved}.requires_grad_()" if requires_grad else moved


def literals_of(program: Program) -> dict[str, str]:
    def literal(tensor: Tensor) -> str:
        values = tensor.detach().resolve_conj().resolve_neg().flatten().tolist()
        return spelled(values, tensor.shape, tensor.dtype)

    return {
        name: placed(literal(tensor), name, tensor.requires_grad)
        for name, tensor in Machine("cpu", program).tensors.items()
        if tensor.numel() <= _MOST_SPELLED
    }
