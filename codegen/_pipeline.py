"""The steps from a schema to a project, in order."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import Problems
from ._render.context import base_context
from ._resolve.aten import installed_aten
from ._resolve.kernels import Kernels, find_kernels
from ._resolve.operators import ResolvedOperator, resolve_operators
from ._schema.load import load_schema
from ._schema.model import Schema
from ._surfaces import SURFACES


@dataclass(frozen=True)
class Resolved:
    """A valid schema, with everything decided that templates need."""

    schema: Schema
    operators: list[ResolvedOperator]
    kernels: Kernels
    context: dict[str, Any]


def resolve(path: Path) -> Resolved:
    """Raises `InputError` with every problem in the schema."""
    problems = Problems()
    aten = installed_aten()
    schema = load_schema(path, aten.group_key, problems)
    operators = resolve_operators(schema, aten, problems)
    kernels = find_kernels(operators, path, problems)
    context = base_context(schema, operators, kernels)
    if schema.backend is not None:
        for surface in SURFACES:
            context.update(surface(schema, operators, problems))
    problems.raise_if_any()
    return Resolved(schema, operators, kernels, context)
