"""The template context for a chip's dtypes, hooks, fused operators and collectives."""

from dataclasses import dataclass
from typing import Any

from .._plan.backend import Backend
from .._plan.collectives import is_collective
from .._plan.fused import PlannedFused
from .._plan.ways import hand_written
from .._schema.kinds import keys_of
from .._schema.model import Hooks
from .literals import python
from .python import Function, fields, module_of, operator_returning, torch_parameters
from .sources import place
from .table import device_kernel_fields


@dataclass(frozen=True)
class _FusedRow:
    place: str
    functions: list[Function]
    fields: list[str]


def chip_context(backend: Backend) -> dict[str, Any]:
    schema, driver = backend.schema, backend.driver
    hooks = {name: getattr(schema.hooks, name, None) for name in keys_of(Hooks)}
    rows = [_fused_row(backend, each) for each in backend.fused.values()]
    collectives: dict[str, list[list[str]]] = {}
    for kernel in driver.kernels if driver else ():
        if is_collective(kernel.operator):
            way = hand_written(kernel, backend.dtypes)
            collectives.setdefault(kernel.operator.key, []).append(device_kernel_fields(way))
    return {
        "_dtypes": backend.dtypes,
        "_hooks": {name: path for name, path in hooks.items() if path},
        "_fused": rows,
        "_fused_uses": module_of(each for row in rows for each in row.functions).uses,
        "_collectives": collectives,
        "_connect": schema.collectives and schema.collectives.connect,
    }


def _fused_row(backend: Backend, fused: PlannedFused) -> _FusedRow:
    operator, accuracy = fused.operator, fused.operator.entry.accuracy
    takes = torch_parameters(operator.arguments)
    returns = operator_returning(operator.signature.returns)
    functions = [Function(operator, f"{operator.identifier}_call", takes, returns, fused.call.text)]
    if fused.when:
        functions.append(
            Function(operator, f"{operator.identifier}_when", takes, "Any", fused.when.text)
        )
    listed = [python(operator.name), *(function.name for function in functions)]
    listed += fields(has_gradient=(fused.has_gradient, True))
    if accuracy:
        listed.append(f"accuracy=Tolerance(rtol={accuracy.rtol}, atol={accuracy.atol})")
    where = place(operator.entry.where_key(), backend.schema_path)
    return _FusedRow(where, functions, listed)
