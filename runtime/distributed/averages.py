"""ReduceOp.AVG of integers. NCCL has it and Gloo does not, and Lightning's logging needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist

from .. import compat
from .transfers import HostCopies


def options_of_integer_average(written: Any, arguments: tuple[Any, ...]) -> Any | None:
    """The options among a collective's arguments, if they ask for an average of integers."""
    for options in arguments:
        if hasattr(options, "reduceOp") and options.reduceOp.op == dist.ReduceOp.AVG:
            dtypes = {tensor.dtype for tensor in compat.tree_leaves(written)}
            return options if all(map(_is_integer, dtypes)) else None
    return None


@contextmanager
def summing(options: Any) -> Iterator[None]:
    options.reduceOp = dist.ReduceOp.SUM
    try:
        yield
    finally:
        options.reduceOp = dist.ReduceOp.AVG


class DividedSums(HostCopies):
    """Gloo's sums, which are divided by the number of ranks, towards zero, when written back."""

    def __init__(self, values: Any, ranks: int, *, flat: bool, name: str) -> None:
        super().__init__(values, flat=flat, name=name)
        self._ranks = ranks
        self._sums = compat.tree_leaves(self.on_host)

    def write_back(self) -> list[torch.Tensor]:
        while self._sums:
            with torch.inference_mode():
                self._sums.pop().div_(self._ranks, rounding_mode="trunc")
        return super().write_back()


def _is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)
