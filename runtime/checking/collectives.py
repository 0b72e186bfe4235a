"""Checking one of the schema's `collectives` against the inputs of all ranks."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from ..ops.ways import Tolerance
from .comparison import Comparison
from .reference import Change, Values, is_inexact

_COMBINE: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    **{"sum": torch.add, "avg": torch.add, "product": torch.mul},
    **{"min": torch.minimum, "max": torch.maximum},
    **{"band": torch.bitwise_and, "bor": torch.bitwise_or, "bxor": torch.bitwise_xor},
}


def fault_in_collective(
    name: str,
    inputs: Tensor,
    rank: int,
    settings: list[str | int],
    actual: Tensor,
    stated: Tolerance,
    rtol: float | None,
) -> str | None:
    """`inputs` has a flat row for each rank. `settings` has the reduction or the root, if any."""

    def run(change: Change) -> Values:
        rows = change(inputs) if is_inexact(inputs.dtype) else inputs
        return {"result": _expected(name, rows, rank, *settings).reshape(actual.shape)}

    comparison = Comparison(run, list(inputs), dict, elementwise=False, rtol=rtol)
    return comparison.fault({"result": actual}, [run(Tensor.clone)], stated)


def _expected(name: str, rows: Tensor, rank: int, setting: str | int = 0) -> Tensor:
    if name in ("reduce_scatter", "all_to_all"):
        rows = rows.view(len(rows), len(rows), -1)[:, rank]
    if isinstance(setting, int):
        return rows[setting] if name == "broadcast" else rows
    combined = functools.reduce(_COMBINE[setting], rows)
    return (combined / len(rows)).to(rows.dtype) if setting == "avg" else combined
