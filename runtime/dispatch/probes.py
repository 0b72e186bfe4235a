"""Running an operator's real kernel during tracing, to learn what the schema's rules do not say."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor

from .. import compat
from ..ops.signature import Arguments, Signature, map_tensors
from .randomness import RandomStates

T = TypeVar("T")


def untraced(function: Callable[[], T]) -> T:
    # All of tracing's state is per thread, so another thread reaches the real kernels.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def pointwise_dtypes(signature: Signature, arguments: Arguments) -> list[Any] | None:
    """The dtypes of the results, from a call on one element. None if that call fails."""
    name = signature.op.namespace

    def maker(value: Any) -> Callable[[], Any]:
        if isinstance(value, Tensor):
            # Keep the number of dimensions, since a tensor with none counts for less in promotion.
            shape, dtype = (1,) * value.dim(), value.dtype
            device = "cpu" if value.device.type == "cpu" else name
            return lambda: torch.ones(shape, dtype=dtype, device="cpu").to(device)
        if isinstance(value, torch.Generator):
            return lambda: torch.Generator(name)
        # Asking for a symbolic number's value would tie the graph to it.
        ones = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}
        return lambda: ones.get(type(value), value)

    makers = compat.tree_map(maker, arguments)

    def probe() -> list[Any]:
        states = RandomStates(())
        try:
            results = signature.call(compat.tree_map(lambda make: make(), makers))
        finally:
            states.restore()
        return [
            map_tensors(lambda result: result.dtype, each) for each in signature.unpack(results)
        ]

    try:
        return untraced(probe)
    except Exception:
        # The kernel may refuse any value, and a call that is really wrong raises when it runs.
        return None
