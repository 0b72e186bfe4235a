"""What templates see. Names without an underscore are documented in docs/templates.md."""

from typing import Any

from .._resolve.kernels import Kernels
from .._resolve.operators import ResolvedOperator
from .._schema.model import Schema
from .functions import kernel_function, module_of, output_function, torch_function
from .table import table_of


def base_context(
    schema: Schema, operators: list[ResolvedOperator], kernels: Kernels
) -> dict[str, Any]:
    return {
        "backend": schema.backend,
        "fallback": schema.fallback,
        "operators": tuple(operators),
        "vars": schema.vars,
        "_table": table_of(operators, kernels),
        "_expressions": module_of(
            kernel_function(each, each.identifier) for each in operators if each.entry.expr
        ),
        "_device_functions": module_of(
            torch_function(each, each.function.names) for each in operators if each.function
        ),
        "_outputs": module_of(output_function(each) for each in operators if each.output),
    }
