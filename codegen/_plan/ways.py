"""The ordered list of ways in which each operator is served.

The generated tables, `explain` and `scan` all read these lists. An operator that has no list goes
to PyTorch's composite if there is one, and otherwise to the CPU fallback.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._errors import Location, Problems
from .._runtime.dtypes import IN_KERNELS
from .._runtime.ops import ways
from .._schema import dtypes
from .._schema.load import is_built_in, is_portable
from .._schema.model import DeviceKernel, Entry, Launcher
from .contracts import PlannedContract
from .device_dtypes import DeviceDTypes
from .device_kernels import ResolvedKernel
from .formula_kernels import formula_kernels
from .formulas import PlannedFormula
from .operators import ResolvedOperator, forms_of, resolve_operator


@dataclass(frozen=True)
class Served:
    operator: ResolvedOperator
    ways: tuple[ways.Way, ...]


def plan_ways(
    operators: Sequence[ResolvedOperator],
    kernels: Sequence[ResolvedKernel],
    formulas: Mapping[str, PlannedFormula] | None,
    contracts: Mapping[str, PlannedContract],
    held: DeviceDTypes,
    problems: Problems,
) -> Mapping[str, Served]:
    """The ways by qualified operator name. `formulas` is None if the driver has no `language`."""
    served = {each.name: each for each in operators if each.is_served}
    for name, contract in contracts.items():
        # PyTorch's own implementation of these operators fails on this device, so they get ways
        # even without an entry.
        if name not in served and (contract.stated.unusable_composite or contract.stated.composite):
            served[name] = _without_entry(contract)
    on_device: dict[str, list[ResolvedKernel]] = {}
    for kernel in kernels:
        on_device.setdefault(kernel.operator.name, []).append(kernel)
    planned = {}
    function_names = {each.identifier for each in operators}
    for name, operator in served.items():
        listed: list[ways.Way] = [hand_written(each, held) for each in on_device.get(name, ())]
        if formulas is not None:
            listed += _generated(operator, formulas.get(name))
        listed += _from_formula(operator, function_names)
        listed += _remaining(operator, contracts.get(name), has_language=formulas is not None)
        _check_is_reached(operator, formulas is not None, problems)
        planned[name] = Served(operator, tuple(listed))
    return planned


def hand_written(kernel: ResolvedKernel, held: DeviceDTypes) -> ways.DeviceKernel:
    return ways.DeviceKernel(
        kernel.function,
        {name: held.as_in_torch(listed) for name, listed in kernel.argument_dtypes.items()},
        {name: held.as_in_torch(listed) for name, listed in kernel.result_dtypes.items()},
        kernel.entry.contiguous,
        kernel.entry.inplace_safe,
        kernel.layouts,
        kernel.open_results,
        kernel.metadata,
        **_stated(kernel.operator.entry) | _stated(kernel.entry),
    )


def _generated(operator: ResolvedOperator, formula: PlannedFormula | None) -> Iterator[ways.Way]:
    stated = _stated(operator.entry)
    if formula:
        yield formula.way(**stated)
    elif launcher := operator.entry.launcher:
        listed = IN_KERNELS if launcher.dtypes is None else dtypes.expand(launcher.dtypes)
        yield ways.Launcher(
            launcher.function,
            _within(listed, operator),
            launcher.contiguous,
            launcher.inplace_safe,
            launcher.when_empty,
            **stated | _stated(launcher),
        )


def _from_formula(operator: ResolvedOperator, function_names: set[str]) -> Iterator[ways.Way]:
    for kernel in formula_kernels(operator, function_names):
        yield ways.NumpyKernel(kernel, kernel.dtypes, in_blocks=True, **_stated(operator.entry))


def _remaining(
    operator: ResolvedOperator, contract: PlannedContract | None, has_language: bool
) -> Iterator[ways.Way]:
    entry = operator.entry
    composed = _composed(operator, contract)
    if function := entry.expr or entry.kernel:
        # With generated kernels, the operators inside an expression or a decomposition run on the
        # device, so it comes before the NumPy kernel, which would be staged.
        if composed and has_language and _comes_before_numpy(operator):
            yield replace(composed, dtypes=_within(IN_KERNELS, operator))
            # A call that the built-in NumPy kernel declines is one that PyTorch refuses, so for the
            # portable set the last way is the CPU, which raises PyTorch's own error.
            composed = None if is_portable(_composed_at(operator)) else composed
        yield ways.NumpyKernel(
            function,
            operator.dtypes,
            operator.widen,
            entry.inplace_safe,
            in_blocks=_is_elementwise(operator),
            **_stated(entry),
        )
    mode: Any = entry.fallback
    # The last way must accept every call, and both of these do.
    yield composed or ways.Cpu(mode)


def _composed(
    operator: ResolvedOperator, contract: PlannedContract | None
) -> ways.Expression | ways.Decomposition | ways.Composite | None:
    if operator.function:
        return ways.Expression(operator.function, **_stated(operator.entry))
    if operator.entry.decompose:
        return ways.Decomposition(**_stated(operator.entry))
    if contract and contract.stated.composite:
        return ways.Composite(contract.stated.composite)
    return None


def _composed_at(operator: ResolvedOperator) -> Location:
    return operator.entry.where("dispatch" if operator.function else "decompose")


def _comes_before_numpy(operator: ResolvedOperator) -> bool:
    """Whether the entry's `dispatch` or `decompose` is tried before its NumPy kernel.

    It is, except that a built-in one never hides a kernel that the user wrote.
    """
    entry = operator.entry
    is_users = not is_built_in(entry.where("expr" if entry.expr else "kernel"))
    is_stated = bool(operator.function or entry.decompose)
    return is_stated and not (is_users and is_built_in(_composed_at(operator)))


def _within(listed: Sequence[str], operator: ResolvedOperator) -> tuple[str, ...]:
    return tuple(name for name in listed if operator.dtypes is None or name in operator.dtypes)


def _check_is_reached(operator: ResolvedOperator, has_language: bool, problems: Problems) -> None:
    """Report a `dispatch` or a `decompose` that an inherited kernel makes unreachable."""
    entry = operator.entry
    own = entry.where_key().source
    before = ("formula", "launcher") if has_language else ("expr", "kernel", "formula")
    inherited = [key for key in before if entry.gives(key) and entry.where(key).source is not own]
    if not inherited or (entry.dtypes is not None and not has_language):
        return
    for key, is_given in (("dispatch", operator.function), ("decompose", entry.decompose)):
        path = (key, "PrivateUse1")
        if is_given and entry.where(*path).source is own and not is_built_in(entry.where(*path)):
            what = "this is never used, because an inherited kernel takes every call"
            problems.add(entry.where_key(*path), what, "Add 'kernel: null' to the entry.")


def _stated(record: Entry | DeviceKernel | Launcher) -> dict[str, Any]:
    """The `accuracy` and `deterministic` that the schema gives, as keyword arguments of a way."""
    accuracy = record.accuracy and ways.Tolerance(record.accuracy.rtol, record.accuracy.atol)
    stated = {"accuracy": accuracy, "deterministic": record.deterministic}
    return {name: value for name, value in stated.items() if value is not None}


def _is_elementwise(operator: ResolvedOperator) -> bool:
    # Only built-in kernels may run block by block. A user's pointwise kernel may read the whole
    # tensor, for instance to find a scale.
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
