"""The key `dispatch`: refuse ambiguous combinations, and list what is registered."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._errors import Problems
from .._schema.expression import TORCH_MODULES, Expression
from .operators import ResolvedOperator
from .targets import target_of

IMPLICIT = "CompositeImplicitAutograd"
EXPLICIT = "CompositeExplicitAutograd"
DEVICE_KEYS = ("PrivateUse1", "AutogradPrivateUse1", "AutocastPrivateUse1")
KEYS = ("CPU", "Meta", *DEVICE_KEYS, IMPLICIT, EXPLICIT, "Autograd")


@dataclass(frozen=True)
class Registration:
    operator: ResolvedOperator
    key: str
    expression: Expression


def plan_dispatch(
    operators: Sequence[ResolvedOperator], problems: Problems
) -> tuple[Registration, ...]:
    registrations = []
    for operator in operators:
        if operator.entry.dispatch:
            _check_keys(operator, problems)
            _check_combination(operator, problems)
        # A PrivateUse1 expression is not registered directly. It becomes one of the operator's
        # ways, and so gets all its forms and argument checks.
        for key, expression in operator.entry.dispatch.items():
            if key in KEYS and key != "PrivateUse1":
                names = [each.identifier for each in target_of(operator).signature.arguments]
                expression.check_names((*names, *TORCH_MODULES), problems)
                registrations.append(Registration(operator, key, expression))
    return tuple(registrations)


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
