"""The steps from a schema to a project, in order."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._aten.catalog import installed_aten
from .._aten.names import why_refused
from .._emit.context import base_context
from .._errors import Problems, quoted
from .._schema.load import beside, load_schema
from .._schema.model import Backend, Schema
from . import autocast, autograd, definitions, dispatch, examples, metadata, methods
from .driver import ResolvedDriver, resolve_driver
from .kernels import Kernels, find_kernels
from .operators import ResolvedOperator, resolve_operators
from .releases import BuiltInFit

SURFACES = (
    definitions.definitions,
    dispatch.dispatch,
    autograd.derivatives,
    autocast.autocast,
    methods.methods,
    metadata.metadata,
    examples.examples,
)


@dataclass(frozen=True)
class Resolved:
    """A valid schema, with everything decided that templates need."""

    schema: Schema
    operators: list[ResolvedOperator]
    kernels: Kernels
    driver: ResolvedDriver | None
    overlays: tuple[Path, ...]
    context: dict[str, Any]
    notices: tuple[str, ...]


def resolve(path: Path) -> Resolved:
    """Raises `InputError` with every problem in the schema."""
    problems = Problems()
    aten = installed_aten()
    fit = BuiltInFit(aten)
    schema = fit.without_changed(load_schema(path, fit.group_key, problems), path)
    operators = resolve_operators(schema, aten, problems)
    kernels = find_kernels(operators, path, problems)
    driver = resolve_driver(schema, operators, problems)
    context = base_context(schema, operators, kernels) | {"_driver": driver}
    overlays = _overlays(schema, problems)
    if schema.backend is not None and schema.backend.name is not None:
        _check_name(schema.backend, problems)
        for surface in SURFACES:
            context.update(surface(schema, operators, problems))
    problems.raise_if_any()
    return Resolved(schema, operators, kernels, driver, overlays, context, fit.notices())


def _check_name(backend: Backend, problems: Problems) -> None:
    if reason := why_refused(backend.name):
        what = f"{quoted(backend.name)} cannot name a backend: {reason}"
        problems.add(backend.where("name"), what, "Choose another name, such as acme.")


def _overlays(schema: Schema, problems: Problems) -> tuple[Path, ...]:
    folders = []
    for index, written in enumerate(schema.templates):
        location = schema.where("templates", index)
        folders.append(beside(location, written))
        if not written.strip() or not os.path.isdir(folders[-1]):
            fix = f"Give a path from this file. Tried {folders[-1]}."
            problems.add(location, f"no folder {quoted(written)} of templates", fix)
    return tuple(folders)
