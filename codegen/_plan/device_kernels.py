"""Check each `device_kernel`, and decide what it accepts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .._errors import Problems
from .._schema import dtypes
from .._schema.model import DeviceKernel
from .contracts import PlannedContract
from .operators import ResolvedOperator
from .prototypes import Parameter, is_reserved, parameters_of

_DTypes = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class ResolvedKernel:
    operator: ResolvedOperator
    entry: DeviceKernel
    parameters: tuple[Parameter, ...]
    argument_dtypes: _DTypes
    """For each tensor argument, by its name in the signature."""
    result_dtypes: _DTypes

    @property
    def function(self) -> str:
        return self.entry.function


def resolve_kernels(
    operators: Iterable[ResolvedOperator],
    contracts: Mapping[str, PlannedContract],
    problems: Problems,
) -> tuple[ResolvedKernel, ...]:
    kernels = []
    by_function: dict[str, ResolvedKernel] = {}
    for operator, entry in ((op, each) for op in operators for each in op.entry.device_kernel):
        # An entry that lacks a function or forms has been reported.
        if not (entry.function and operator.forms.names):
            continue
        if not _fits_c(operator, entry, problems):
            continue
        kernel = _resolve(operator, entry, problems)
        _check_results_are_known(kernel, contracts.get(operator.name), problems)
        first = by_function.setdefault(kernel.function, kernel)
        if _abi(first) != _abi(kernel):
            what = f"{kernel.function} also serves {first.operator.name}, with other parameters"
            problems.add(entry.where("function"), what, "Give each its own function.")
        kernels.append(kernel)
    return tuple(kernels)


def _abi(kernel: ResolvedKernel) -> list[tuple[object, int]]:
    return [(each.type, each.position) for each in kernel.parameters]


def _fits_c(operator: ResolvedOperator, entry: DeviceKernel, problems: Problems) -> bool:
    if is_reserved(entry.function):
        what = f"'{entry.function}' is reserved in C, C++ or driver.h"
        problems.add(entry.where("function"), what, "Choose another name, such as acme_add.")
    reasons = [
        f"take '{each.value.name}', which is {each.value.type}"
        for each in parameters_of(operator)
        if each.type is None and each.position < len(operator.arguments)
    ] + [
        "return a view" if result.type == "Tensor" else f"return {result.type}"
        for result in operator.results
        if result.type != "Tensor" or (result.alias and not result.is_mutated)
    ]
    if reasons:
        fix = "Serve this operator with 'kernel' or 'dispatch'."
        problems.add(entry.where_key(), f"a device kernel cannot {reasons[0]}", fix)
    return not reasons


def _resolve(operator: ResolvedOperator, entry: DeviceKernel, problems: Problems) -> ResolvedKernel:
    parameters = parameters_of(operator)
    tensors = {each.name: each for each in parameters if each.value.is_tensor}
    for name in entry.dtypes_of:
        if name not in tensors:
            problems.unknown(entry.where_key("dtypes_of", name), "tensor", name, tensors)
    arguments, results = {}, {}
    for name, each in tensors.items():
        accepted = dtypes.expand(entry.dtypes_of.get(name, entry.dtypes))
        # A list that is missing or misspelt is empty too, and has been reported.
        if not accepted and not problems:
            what = f"no dtype is listed for '{name}'"
            problems.add(entry.where_key(), what, "List those that the kernel accepts.")
        if each.position < len(operator.arguments):
            arguments[each.value.name] = accepted
        else:
            results[name] = accepted
    return ResolvedKernel(operator, entry, parameters, arguments, results)


def _check_results_are_known(
    kernel: ResolvedKernel, contract: PlannedContract | None, problems: Problems
) -> None:
    """The runtime allocates the results, so it must know them before the kernel runs."""
    operator = kernel.operator
    for index in range(len(operator.results)):
        own = operator.output[index : index + 1]
        if operator.is_custom:
            has_shape = has_dtype = operator.pointwise
        else:
            has_shape, has_dtype = _known_by_contract(operator, contract, index)
        if not (has_shape or any(rule.gives_shape for rule in own)):
            missing = "shape"
        elif not (has_dtype or any(rule.gives_dtype for rule in own)):
            missing = "dtype"
        else:
            continue
        problems.add(
            kernel.entry.where_key(),
            f"the {missing} of a result of {operator.name} is not known before the kernel runs",
            "Give the entry an 'output' rule, such as {like: self} or {shape: ..., dtype: ...}.",
        )
        return


def _known_by_contract(
    operator: ResolvedOperator, contract: PlannedContract | None, index: int
) -> tuple[bool, bool]:
    """Whether it gives a result's shape, and its dtype. Only a shape can depend on the data."""
    if contract and (contract.stated.meta or contract.output):
        return not any(rule.depends_on_data for rule in contract.output[index : index + 1]), True
    is_known = any(each.structured for each in operator.overloads) or not any(
        "dynamic_output_shape" in each.tags for each in operator.overloads
    )
    return is_known, is_known
