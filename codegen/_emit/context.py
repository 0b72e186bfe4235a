"""What templates see. Names without an underscore are documented in docs/templates.md."""

import json
from collections.abc import Mapping
from typing import Any

from .._plan.kernels import Kernels
from .._plan.operators import ResolvedOperator
from .._schema.kinds import RecordOf
from .._schema.model import Schema
from .functions import kernel_function, module_of, output_function, torch_function
from .table import table_of

_BACKEND = ("name", "package", "devices", "capacity")
_OPERATOR = ("name", "namespace", "key", "identifier", "is_custom", "description", "expr", "kernel")
_FORMS = ("functional", "inplace", "out", "mutating", "names")
_VALUE = ("name", "identifier", "type", "default", "keyword_only", "is_tensor", "is_mutated")


def base_context(
    schema: Schema, operators: list[ResolvedOperator], kernels: Kernels
) -> dict[str, Any]:
    return {
        "backend": schema.backend,
        "fallback": schema.fallback,
        "operators": tuple(operators),
        "vars": schema.vars,
        "_autoload": schema.autoload,
        "_json_schema": _json_schema,
        "_table": table_of(operators, kernels),
        "_expressions": module_of(
            kernel_function(each, each.identifier) for each in operators if each.entry.expr
        ),
        "_device_functions": module_of(
            torch_function(each, each.function.names) for each in operators if each.function
        ),
        "_outputs": module_of(output_function(each) for each in operators if each.output),
    }


def public_context(context: Mapping[str, Any]) -> dict[str, Any]:
    """The part of the context that later releases keep, as plain data."""
    return {
        "backend": _pick(context["backend"], _BACKEND),
        "fallback": context["fallback"],
        "vars": context["vars"],
        "operators": [
            {
                **_pick(operator, _OPERATOR),
                "signature": str(operator.signature),
                "arguments": [_pick(value, _VALUE) for value in operator.arguments],
                "results": [_pick(value, _VALUE) for value in operator.results],
                "forms": _pick(operator.forms, _FORMS),
                "vars": operator.vars,
            }
            for operator in context["operators"]
        ],
    }


def _pick(source: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _json_schema() -> str:
    about = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A backendgen schema"}
    keys = RecordOf(Schema).json_schema()
    return json.dumps({**about, "required": ["schema_version"], **keys}, indent=2)
