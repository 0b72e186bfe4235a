"""Check each `device_kernel`, and decide what it accepts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .._aten.signature import Value
from .._errors import Location, Problems
from .._schema import dtypes
from .._schema.model import DeviceKernel, Schema
from .arguments import Arguments
from .contracts import PlannedContract
from .device_dtypes import DeviceDTypes
from .operators import ResolvedOperator
from .prototypes import Parameter, is_reserved, parameters_of

_DTypes = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class ResolvedKernel:
    operator: ResolvedOperator
    entry: DeviceKernel
    parameters: tuple[Parameter, ...]
    argument_dtypes: _DTypes
    """The stored dtypes that each tensor argument may have, by its name in the signature."""
    result_dtypes: _DTypes
    """The same for each result. A result that is a number has an empty tuple."""
    layouts: Mapping[str, str]
    open_results: tuple[int, ...]
    metadata: tuple[tuple[str, str], ...]

    @property
    def function(self) -> str:
        return self.entry.function or self.entry.python

    @property
    def is_python(self) -> bool:
        return bool(self.entry.python)

    @property
    def location(self) -> Location:
        return self.entry.where("python" if self.is_python else "function")


def resolve_kernels(
    schema: Schema,
    operators: Iterable[ResolvedOperator],
    contracts: Mapping[str, PlannedContract],
    held: DeviceDTypes,
    problems: Problems,
) -> tuple[ResolvedKernel, ...]:
    kernels = []
    by_function: dict[str, ResolvedKernel] = {}
    for operator, entry in ((op, each) for op in operators for each in op.entry.device_kernel):
        # An operator with no forms to register has been reported by resolve_operators.
        if not (_names_one_function(entry, problems) and operator.forms.names):
            continue
        if not _can_be_passed(operator, entry, problems):
            continue
        open_results = _open_results(operator, entry, contracts.get(operator.name), problems)
        kernel = _resolve(schema, operator, entry, open_results, held, problems)
        first = by_function.setdefault(kernel.function, kernel)
        if _abi(first) != _abi(kernel):
            what = f"{kernel.function} also serves {first.operator.name}, with other parameters"
            problems.add(kernel.location, what, "Give each its own function.")
        kernels.append(kernel)
    return tuple(kernels)


def check_c_name(name: str, location: Location, problems: Problems) -> None:
    if is_reserved(name):
        what = f"'{name}' is reserved in C, C++ or driver.h"
        problems.add(location, what, "Choose another name, such as acme_add.")


def _names_one_function(entry: DeviceKernel, problems: Problems) -> bool:
    if entry.gives("function") and entry.gives("python"):
        problems.add(entry.where_key("python"), "both 'function' and 'python'", "Keep one of them.")
    elif not (entry.gives("function") or entry.gives("python")):
        fix = "Add the name of a C function, or 'python: module.function' in its place."
        problems.add(entry.where_key(), "missing key 'function'", fix)
    check_c_name(entry.function, entry.where("function"), problems)
    return bool(entry.function) != bool(entry.python)


def _abi(kernel: ResolvedKernel) -> list[tuple[object, int]]:
    return [(each.type, each.position) for each in kernel.parameters]


def _can_be_passed(operator: ResolvedOperator, entry: DeviceKernel, problems: Problems) -> bool:
    count = len(operator.arguments)
    reasons = [
        f"take '{each.value.name}', which is {each.value.type}"
        if each.position < count
        else f"return {each.value.type}"
        for each in parameters_of(operator)
        if each.type is None
    ]
    if operator.signature.returns_view:
        reasons.append("return a view")
    if reasons:
        fix = "Serve this operator with 'kernel' or 'dispatch'."
        problems.add(entry.where_key(), f"a device kernel cannot {reasons[0]}", fix)
    return not reasons


def _resolve(
    schema: Schema,
    operator: ResolvedOperator,
    entry: DeviceKernel,
    open_results: tuple[int, ...],
    held: DeviceDTypes,
    problems: Problems,
) -> ResolvedKernel:
    metadata = _metadata(schema, operator, entry, problems)
    fields = [Value(f"{of}_{name}", schema.tensor_metadata[name].type) for of, name in metadata]
    parameters = parameters_of(operator, open_results, fields)
    tensors = {each.name: each for each in parameters if each.value.is_tensor}
    for name in entry.dtypes_of:
        if name not in tensors:
            problems.unknown(entry.where_key("dtypes_of", name), "tensor", name, tensors)
        _check_dtypes(entry.dtypes_of[name], entry.where("dtypes_of", name), held, problems)
    _check_dtypes(entry.dtypes, entry.where("dtypes"), held, problems)

    arguments, results, count = {}, {}, len(operator.arguments)
    for each in parameters:
        listed = dtypes.expand(entry.dtypes_of.get(each.name, entry.dtypes))
        accepted = held.own_among(listed)
        # A missing or misspelt `dtypes` is also empty, and has been reported already.
        if each.value.is_tensor and not accepted and not problems:
            what = f"no dtype is listed for '{each.name}'"
            problems.add(entry.where_key(), what, "List those that the kernel accepts.")
        if count <= each.position < count + len(operator.results):
            results[each.name] = accepted if each.value.is_tensor else ()
        elif each.value.is_tensor:
            arguments[each.value.name] = accepted
    layouts = _layouts(schema, operator, entry, problems)
    return ResolvedKernel(
        operator, entry, parameters, arguments, results, layouts, open_results, metadata
    )


def _check_dtypes(
    listed: tuple[str, ...], location: Location, held: DeviceDTypes, problems: Problems
) -> None:
    for name in listed:
        if held.stored(name) != name:
            what = f"{name} is narrowed, so no kernel gets it"
            problems.add(location, what, f"Write {held.stored(name)}.")
        elif name not in dtypes.GROUPS and not held.has(name):
            fix = "Remove it here, or add it there."
            problems.add(location, f"{name} is not in 'backend.dtypes'", fix)


def _layouts(
    schema: Schema, operator: ResolvedOperator, entry: DeviceKernel, problems: Problems
) -> dict[str, str]:
    arguments, layouts = Arguments(operator.signature, problems), {}
    written = {*operator.mutates, *(operator.contract.mutates if operator.contract else ())}
    for name, layout in entry.layouts.items():
        argument = arguments.find(name, entry.where_key("layouts", name), tensor=True)
        if layout not in schema.layouts:
            problems.unknown(
                entry.where("layouts", name), "layout", layout, schema.layouts, "layouts"
            )
        elif argument and ((argument.is_mutated and operator.forms.mutating) or name in written):
            what = f"the kernel writes to '{name}', and a packed copy can only be read"
            problems.add(entry.where_key("layouts", name), what, "Take it dense.")
        elif argument:
            layouts[argument.name] = layout
    return layouts


def _metadata(
    schema: Schema, operator: ResolvedOperator, entry: DeviceKernel, problems: Problems
) -> tuple[tuple[str, str], ...]:
    arguments, wanted = Arguments(operator.signature, problems), []
    for name, fields in entry.metadata.items():
        location = entry.where_key("metadata", name)
        argument = arguments.find(name, location, tensor=True)
        if argument and argument.is_list:
            problems.add(location, f"'{name}' is a list", "Name an argument that is one tensor.")
        for index, field in enumerate(fields):
            if field not in schema.tensor_metadata:
                where = entry.where("metadata", name, index)
                problems.unknown(where, "field", field, schema.tensor_metadata, "tensor_metadata")
            elif argument:
                wanted.append((argument.name, field))
    return tuple(wanted)


def _open_results(
    operator: ResolvedOperator,
    entry: DeviceKernel,
    contract: PlannedContract | None,
    problems: Problems,
) -> tuple[int, ...]:
    """The indices of the results whose shape depends on the data, which the kernel allocates.

    The runtime allocates every other result before the call, so one whose shape or dtype it cannot
    know is reported.
    """
    found = []
    for index, result in enumerate(operator.results):
        if not result.is_tensor:
            continue
        own = operator.output[index : index + 1]
        if operator.is_custom:
            has_shape = has_dtype = operator.pointwise
        else:
            has_shape, has_dtype = _known_by_contract(operator, contract, index)
        has_shape |= any(rule.gives_shape and not rule.depends_on_data for rule in own)
        if not has_shape and operator.is_custom and not any(rule.gives_shape for rule in own):
            missing = "shape"
        elif not (has_dtype or any(rule.gives_dtype for rule in own)):
            missing = "dtype"
        else:
            found += [] if has_shape else [index]
            continue
        problems.add(
            entry.where_key(),
            f"the {missing} of a result of {operator.name} is not known before the kernel runs",
            "Give the entry an 'output' rule, such as {like: self} or {shape: ..., dtype: ...}. "
            "A size that depends on the data is None.",
        )
        break
    return tuple(found)


def _known_by_contract(
    operator: ResolvedOperator, contract: PlannedContract | None, index: int
) -> tuple[bool, bool]:
    """Whether the contract or PyTorch's meta function gives a result's shape, and its dtype."""
    if contract and (contract.stated.meta or contract.output):
        return not any(rule.depends_on_data for rule in contract.output[index : index + 1]), True
    is_known = any(each.structured for each in operator.overloads) or not any(
        "dynamic_output_shape" in each.tags for each in operator.overloads
    )
    return is_known, is_known
