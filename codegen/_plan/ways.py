"""The ordered list of ways in which each operator is served.

The generated table, `explain` and `scan` all read it. An overload that it lacks goes to
PyTorch's composite if there is one, and otherwise to the CPU.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import Problems
from .._runtime.ops import ways
from .._schema.load import is_built_in
from .._schema.model import DeviceKernel, Entry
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
    stated = _stated(entry)
    for kernel in kernels:
        yield ways.DeviceKernel(
            kernel.function,
            kernel.argument_dtypes,
            kernel.result_dtypes,
            kernel.entry.contiguous,
            kernel.entry.inplace_safe,
            **stated | _stated(kernel.entry),
        )
    if function := entry.expr or entry.kernel:
        yield ways.NumpyKernel(
            function,
            operator.dtypes,
            operator.widen,
            entry.inplace_safe,
            in_blocks=_is_elementwise(operator),
            **stated,
        )
    # Each of the rest takes every call.
    if operator.function:
        yield ways.Expression(operator.function, **stated)
    elif entry.decompose:
        yield ways.Decomposition(**stated)
    elif contract and contract.stated.composite:
        yield ways.Composite(contract.stated.composite)
    else:
        mode: Any = entry.fallback
        yield ways.Cpu(mode)


def _stated(record: Entry | DeviceKernel) -> dict[str, Any]:
    """What the schema says of a way's results."""
    accuracy = record.accuracy and ways.Tolerance(record.accuracy.rtol, record.accuracy.atol)
    stated = {"accuracy": accuracy, "deterministic": record.deterministic}
    return {name: value for name, value in stated.items() if value is not None}


def _is_elementwise(operator: ResolvedOperator) -> bool:
    # A user's pointwise kernel may look at the whole tensor, to find a scale for instance.
    entry = operator.entry
    kernel = entry.where("expr" if entry.expr else "kernel")
    return is_built_in(kernel) and operator.pointwise and not entry.gives("pointwise")


def _without_entry(contract: PlannedContract) -> ResolvedOperator:
    forms, signature = forms_of(contract.group)
    key = contract.group[0].name.removeprefix("aten::")
    entry = Entry.empty_at(contract.stated)
    return resolve_operator(
        "aten", key, contract.identifier, signature, forms, entry, contract.group, Problems()
    )
