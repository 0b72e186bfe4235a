"""The template context of `_definitions.py` and `_dispatch.py`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._plan.definitions import Definition
from .._plan.dispatch import Registration
from .._plan.operators import ResolvedOperator
from .._plan.targets import target_of
from .python import Function, fields, module_of, operator_returning, torch_parameters


@dataclass(frozen=True)
class _DefinitionRow:
    operator: ResolvedOperator
    options: list[str]
    """The fields after the signature, as ``name=value``."""


@dataclass(frozen=True)
class _RegistrationRow:
    name: str
    key: str
    function: Function


def definitions_context(definitions: Sequence[Definition]) -> dict[str, Any]:
    modules = {
        "_dispatch" if each.traced_key else "_outputs"
        for each in definitions
        if each.traced_key or each.operator.output
    }
    modules |= {"_dispatch" for each in definitions if each.computing_keys}
    return {
        "_definitions": [_DefinitionRow(each.operator, _options(each)) for each in definitions],
        "_definition_modules": sorted(modules),
    }


def _options(definition: Definition) -> list[str]:
    operator = definition.operator
    options = []
    if definition.traced_key:
        options.append(f"traced=_dispatch.{_function_name(operator, definition.traced_key)}")
    elif operator.output:
        options.append(f"output=_outputs.{operator.identifier}")
    if keys := definition.computing_keys:
        functions = "".join(f"_dispatch.{_function_name(operator, key)}, " for key in keys)
        options.append(f"expressions=({functions.rstrip()})")
    return options + fields(
        enforced=(definition.is_enforced, False),
        composite=(definition.is_composite, False),
        pointwise=(operator.pointwise, False),
        operands=(operator.operands if operator.pointwise else (), ()),
        promotes_to_float=(operator.pointwise and operator.promote == "float", False),
        gives_promoted=(definition.gives_promoted, False),
    )


def dispatch_context(registrations: Sequence[Registration]) -> dict[str, Any]:
    rows = [_registration(each) for each in registrations]
    return {"_dispatch": rows, "_dispatch_uses": module_of(row.function for row in rows).uses}


def _registration(registration: Registration) -> _RegistrationRow:
    operator, target = registration.operator, target_of(registration.operator)
    function = Function(
        operator,
        _function_name(operator, registration.key),
        torch_parameters(target.signature.arguments),
        operator_returning(target.signature.returns),
        registration.expression.text,
    )
    return _RegistrationRow(target.name, registration.key, function)


def _function_name(operator: ResolvedOperator, key: str) -> str:
    return f"{operator.identifier}_on_{key}"
