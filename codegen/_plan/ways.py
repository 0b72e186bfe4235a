"""The ordered list of ways in which each operator is served.

The generated table, `explain` and `scan` all read it. An overload that it lacks goes to
PyTorch's composite if there is one, and otherwise to the CPU.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import Problems
from .._runtime.ops import ways
from .._schema.model import Accuracy, Entry
from .contracts import PlannedContract
from .device_kernels import ResolvedKernel
from .operators import ResolvedOperator, forms_of, resolve_operator


@dataclass(frozen=True)
class Served:
    operator: ResolvedOperator
    ways: tuple[ways.Way, ...]


def plan_ways(
    operators: Sequence[ResolvedOperator],
    kernels: Sequence[ResolvedKernel],
    contracts: Mapping[str, PlannedContract],
) -> Mapping[str, Served]:
    """By the operator's name."""
    served = {each.name: each for each in operators if each.is_served}
    for name, contract in contracts.items():
        # Left to PyTorch, these would fail.
        if name not in served and (contract.stated.unusable_composite or contract.stated.composite):
            served[name] = _without_entry(contract)
    on_device: dict[str, list[ResolvedKernel]] = {}
    for kernel in kernels:
        on_device.setdefault(kernel.operator.name, []).append(kernel)
    return {
        name: Served(operator, tuple(_ways(operator, on_device.get(name, []), contracts.get(name))))
        for name, operator in served.items()
    }


def _ways(
    operator: ResolvedOperator, kernels: list[ResolvedKernel], contract: PlannedContract | None
) -> Iterator[ways.Way]:
    entry = operator.entry
    accuracy = _accuracy(entry.accuracy)
    for kernel in kernels:
        yield ways.DeviceKernel(
            kernel.function,
            kernel.argument_dtypes,
            kernel.result_dtypes,
            kernel.entry.contiguous,
            kernel.entry.inplace_safe,
            accuracy=_accuracy(kernel.entry.accuracy) or accuracy,
        )
    if function := entry.expr or entry.kernel:
        yield ways.NumpyKernel(
            function, operator.dtypes, operator.widen, entry.inplace_safe, accuracy=accuracy
        )
    # Each of the rest takes every call.
    if operator.function:
        yield ways.Expression(operator.function, accuracy=accuracy)
    elif entry.decompose:
        yield ways.Decomposition(accuracy=accuracy)
    elif contract and contract.stated.composite:
        yield ways.Composite(contract.stated.composite)
    else:
        mode: Any = entry.fallback
        yield ways.Cpu(mode)


def _accuracy(stated: Accuracy | None) -> ways.Tolerance | None:
    return ways.Tolerance(stated.rtol, stated.atol) if stated else None


def _without_entry(contract: PlannedContract) -> ResolvedOperator:
    forms, signature = forms_of(contract.group)
    key = contract.group[0].name.removeprefix("aten::")
    entry = Entry.empty_at(contract.stated)
    return resolve_operator(
        "aten", key, contract.identifier, signature, forms, entry, contract.group, Problems()
    )
