"""Operators that replace others in a graph, to hide those from Inductor's own handling."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ... import compat
from ...compat import OpOverload
from ...config import config
from ...dispatch.definitions import UNENFORCED
from ...dispatch.randomness import is_random
from ..checks import as_traced
from ..library import LIBRARY, NAMESPACE


def _stand_in(original: OpOverload, run: Callable[..., Any]) -> tuple[OpOverload, OpOverload]:
    name = original.__name__.removesuffix(".default").replace(".", "_")
    signature = UNENFORCED.get(original) or str(compat.schema_of(original))
    if original.namespace == config.name:
        # The number keeps `f.g` apart from `f_g`, and both from ATen's operators.
        name = f"checked{list(UNENFORCED).index(original)}_{name}"
    tags = [torch.Tag.flexible_layout] + [torch.Tag.nondeterministic_seeded] * is_random(original)
    LIBRARY.define(name + signature[signature.index("(") :], tags=tags)
    LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{NAMESPACE}::{name}", original, lib=LIBRARY)
    return original, getattr(getattr(torch.ops, NAMESPACE), name).default


def _seeded(seed: Tensor) -> dict[str, Any]:
    generator = torch.Generator(seed.device).manual_seed(int(seed))
    return {"generator": generator, "device": seed.device}


def _random(size: list[int], seed: Tensor, mode: str, **_: Any) -> Tensor:
    return getattr(torch, mode)(size, dtype=torch.float32, **_seeded(seed))


def _randint(low: int, high: int, size: list[int], seed: Tensor) -> Tensor:
    return torch.randint(low, high, size, **_seeded(seed))


def _narrow_seeds(count: int, device: torch.device) -> Tensor:
    return torch.randint(-(2**31), 2**31, [count], device=device)


_ROUND = torch.ops.aten.round.decimals
FROM_THE_START = dict([_stand_in(_ROUND, _ROUND)])
"""Replaced during decomposition, since Inductor's early passes fail on the original operators."""

STAND_INS = dict(
    [
        # Backward draws a dropout mask again from its seed, which PyTorch's eager versions ignore.
        _stand_in(compat.inductor_random, _random),
        _stand_in(compat.inductor_randint, _randint),
        *([_stand_in(compat.inductor_seeds, _narrow_seeds)] if config.narrows_int64 else []),
        *(_stand_in(op, as_traced(op)) for op in UNENFORCED),
    ]
)
