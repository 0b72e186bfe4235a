"""The template context. docs/chip/project.md documents the names without a leading underscore."""

import json
from typing import Any

from .._plan.backend import Backend
from .._schema.kinds import RecordOf
from .._schema.model import Schema
from . import c
from .autograd import autograd_context
from .chip import chip_context
from .contracts import contracts_context
from .device_sources import sources_context
from .dispatch import definitions_context, dispatch_context
from .examples import examples_context
from .functions import formula_functions, kernel_function, torch_function
from .methods import methods_context, ops_context
from .outputs import output_function, uses_of
from .python import module_of
from .table import tables_context

_BACKEND = ("name", "package", "devices", "capacity")
_OPERATOR = ("name", "namespace", "key", "identifier", "is_custom", "description", "expr", "kernel")
_FORMS = ("functional", "inplace", "out", "mutating", "names")
_VALUE = ("name", "identifier", "type", "default", "keyword_only", "is_tensor", "is_mutated")


def context_of(backend: Backend) -> dict[str, Any]:
    schema, operators = backend.schema, backend.operators
    outputs = [
        output_function(op.identifier, op.signature, op.output) for op in operators if op.output
    ]
    return {
        "backend": schema.backend,
        "fallback": schema.fallback,
        "operators": operators,
        "vars": schema.vars,
        "_autoload": schema.autoload,
        "_json_schema": _json_schema,
        "_staging": schema.staging,
        "_expressions": module_of(
            kernel_function(each, each.identifier) for each in operators if each.entry.expr
        ),
        "_formula_kernels": module_of(formula_functions(backend.served.values())),
        "_device_functions": module_of(
            torch_function(each, each.function.text) for each in operators if each.function
        ),
        "_outputs": outputs,
        "_output_uses": uses_of(outputs),
        "_driver": backend.driver,
        "_c_declarations": c.declarations,
        "_c_promises": c.promises,
        "_c_unpacked": c.unpacked,
        "_c_layout_function": c.layout_function,
        "_autocast_policies": backend.autocast.policies,
        "_autocast_expressions": backend.autocast.served_by_expression,
        "_autograd_fallback": schema.autograd_fallback,
        "_metadata": backend.metadata,
        **chip_context(backend),
        **tables_context(backend),
        **sources_context(backend),
        **contracts_context(backend),
        **definitions_context(backend.definitions),
        **dispatch_context(backend.dispatch),
        **autograd_context(backend.autograd),
        **ops_context(backend.definitions),
        **methods_context(backend.methods),
        **examples_context(backend.examples),
    }


def public_context(backend: Backend) -> dict[str, Any]:
    """The part of the context that later releases keep, as plain data."""
    return {
        "backend": _pick(backend.schema.backend, _BACKEND),
        "fallback": backend.schema.fallback,
        "vars": backend.schema.vars,
        "operators": [
            {
                **_pick(operator, _OPERATOR),
                "signature": str(operator.signature),
                "arguments": [_pick(value, _VALUE) for value in operator.arguments],
                "results": [_pick(value, _VALUE) for value in operator.results],
                "forms": _pick(operator.forms, _FORMS),
                "vars": operator.vars,
            }
            for operator in backend.operators
        ],
    }


def _pick(source: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _json_schema() -> str:
    about = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A backendgen schema"}
    keys = RecordOf(Schema).json_schema()
    return json.dumps({**about, "required": ["schema_version"], **keys}, indent=2)
