"""The `dispatch` key: which combinations are clear, and the functions of `_dispatch.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._errors import Problems
from .._schema.expression import TORCH_MODULES
from .._schema.model import Schema
from .operators import ResolvedOperator
from .targets import Function, imports_for, modules_in, result_annotation, target_of

IMPLICIT = "CompositeImplicitAutograd"
EXPLICIT = "CompositeExplicitAutograd"
DEVICE_KEYS = ("PrivateUse1", "AutogradPrivateUse1", "AutocastPrivateUse1")
KEYS = ("CPU", "Meta", *DEVICE_KEYS, IMPLICIT, EXPLICIT, "Autograd")


@dataclass(frozen=True)
class Registration:
    name: str
    key: str
    function: Function


def dispatch(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> Mapping[str, object]:
    registrations = []
    for operator in operators:
        if operator.entry.dispatch:
            _check_keys(operator, problems)
            _check_combination(operator, problems)
        # The operator runtime serves PrivateUse1, with all the operator's forms and checks.
        for key in operator.entry.dispatch:
            if key in KEYS and key != "PrivateUse1":
                function = _function(operator, key, problems)
                registrations.append(Registration(target_of(operator).name, key, function))
    uses = imports_for(each.function for each in registrations)
    return {"_dispatch": registrations, "_dispatch_uses": uses}


def function_name(operator: ResolvedOperator, key: str) -> str:
    return f"{operator.identifier}_on_{key}"


def is_composite(operator: ResolvedOperator) -> bool:
    """Whether CompositeImplicitAutograd serves a custom operator on every device."""
    given = operator.entry.dispatch
    return IMPLICIT in given and not operator.is_served and "CPU" not in given


def traced_key(operator: ResolvedOperator) -> str | None:
    """The key whose expression serves fake and meta tensors, in place of an `output` rule."""
    keys = ["Meta", IMPLICIT]
    if not operator.output or target_of(operator).is_view:
        keys.append(EXPLICIT)
    return next((key for key in keys if key in operator.entry.dispatch), None)


def check_functional(operator: ResolvedOperator, problems: Problems, *path: str) -> bool:
    """Report an ATen operator whose autograd kernel cannot be replaced in all its forms."""
    target = target_of(operator)
    if operator.is_custom or not (target.is_view or target.written or operator.forms.mutating):
        return True
    does = "returns a view" if target.is_view else "writes to its arguments"
    what = f"{operator.name} {does}, so PyTorch's autograd kernel for it cannot be replaced"
    problems.add(operator.entry.where_key(*path), what, "Define an operator of your own for this.")
    return False


def _function(operator: ResolvedOperator, key: str, problems: Problems) -> Function:
    signature = target_of(operator).signature
    expression = operator.entry.dispatch[key]
    parameters = {each.identifier: each.torch_annotation for each in signature.arguments}
    expression.check_names((*parameters, *TORCH_MODULES), problems)
    returns = result_annotation(signature.returns)
    name = function_name(operator, key)
    return Function(name, parameters, returns, expression.text, modules_in(expression))


def _check_keys(operator: ResolvedOperator, problems: Problems) -> None:
    for key in operator.entry.dispatch:
        location = operator.entry.where_key("dispatch", key)
        if key not in KEYS:
            problems.unknown(location, "dispatch key", key, KEYS)
        elif not operator.is_custom and key not in DEVICE_KEYS:
            what = f"a {key} kernel would change {operator.name} on other devices"
            problems.add(location, what, f"An ATen operator takes: {', '.join(DEVICE_KEYS)}.")
        elif key == "AutogradPrivateUse1":
            check_functional(operator, problems, "dispatch", key)


def _check_combination(operator: ResolvedOperator, problems: Problems) -> None:
    entry = operator.entry
    given = {key: entry.where_key("dispatch", key) for key in entry.dispatch}
    for key in ("derivatives", "autocast", "autograd_fallback"):
        if getattr(entry, key):
            given[key] = entry.where_key(key)

    conflicts = [
        (IMPLICIT, EXPLICIT, "both would serve every device"),
        (IMPLICIT, "Meta", "tracing must see the operators inside the composite"),
        ("Autograd", "derivatives", "both would serve autograd"),
        ("Autograd", "autograd_fallback", "both would serve autograd"),
        ("AutogradPrivateUse1", "derivatives", "both would serve autograd on the device"),
        ("AutocastPrivateUse1", "autocast", "both would serve autocast"),
    ]
    if is_composite(operator):
        reason = "with no kernel, the composite takes precedence on every device"
        conflicts += [
            (IMPLICIT, key, reason) for key in ("Autograd", "derivatives", "autograd_fallback")
        ]
    for first, second, reason in conflicts:
        if first in given and second in given:
            fix = "Keep one of them."
            if first == IMPLICIT and second != EXPLICIT:
                fix = f"Remove '{second}', or write {EXPLICIT} in place of {IMPLICIT}."
            problems.add(given[second], f"'{first}' with '{second}' is ambiguous: {reason}", fix)
