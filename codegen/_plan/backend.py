"""From a schema's file to a `Backend`: the steps, in order."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._aten.catalog import installed_aten
from .._aten.names import why_refused
from .._errors import Problems, quoted
from .._schema.load import beside, load_schema
from .._schema.model import Schema
from .autocast import Autocast, plan_autocast
from .autograd import Autograd, fallback_mode, lacks_formula, plan_autograd
from .contracts import PlannedContract, plan_contracts
from .definitions import Definition, plan_definitions, uncallable_kernel_notices
from .derived import has_derived_gradient
from .device_dtypes import DeviceDTypes, plan_dtypes
from .dispatch import Registration, plan_dispatch, traced_key
from .driver import ResolvedDriver, resolve_driver, resolve_language
from .examples import Examples, plan_examples
from .formulas import PlannedFormula, plan_formulas
from .fused import PlannedFused, attention_notices, plan_fused
from .kernels import Kernels, find_kernels
from .known_names import name_warnings
from .metadata import plan_metadata
from .methods import Methods, plan_methods
from .operators import ResolvedOperator, resolve_operators
from .releases import BuiltInFit
from .ways import Served, plan_ways


@dataclass(frozen=True, kw_only=True)
class Backend:
    """A valid schema, with everything decided but how to write it out."""

    schema: Schema
    dtypes: DeviceDTypes
    operators: tuple[ResolvedOperator, ...]
    contracts: Mapping[str, PlannedContract]
    served: Mapping[str, Served]
    fused: Mapping[str, PlannedFused]
    kernels: Kernels
    formulas: Mapping[str, PlannedFormula]
    language: str | None
    """The language of generated kernels. If it is None, no kernels are generated."""
    driver: ResolvedDriver | None
    definitions: tuple[Definition, ...]
    dispatch: tuple[Registration, ...]
    autograd: Autograd
    autocast: Autocast
    methods: Methods
    metadata: Mapping[str, object]
    """The default of each field of `tensor_metadata`."""
    examples: tuple[Examples, ...]
    overlays: tuple[Path, ...]
    notices: tuple[str, ...]

    @property
    def schema_path(self) -> Path:
        return self.schema.where().source.path

    def dispatch_keys(self, operator: ResolvedOperator) -> tuple[str, ...]:
        """The dispatch keys for which the operator's entry registers a kernel."""
        entry = operator.entry
        keys = ["PrivateUse1"] * (operator.name in self.served) + list(entry.dispatch)
        if operator.is_custom and not traced_key(operator):
            keys.append("Meta")
        has_formulas = entry.derivatives or has_derived_gradient(operator)
        if has_formulas or (lacks_formula(operator) and fallback_mode(self.schema, operator)):
            keys.append("Autograd" if operator.is_custom else "AutogradPrivateUse1")
        if entry.fused:
            keys += ["AutogradPrivateUse1", "PrivateUse1"]
        if entry.autocast:
            keys.append("AutocastPrivateUse1")
        return tuple(dict.fromkeys(keys))


def plan_backend(path: Path) -> Backend:
    """Raises `InputError` with every problem in the schema."""
    problems = Problems()
    aten = installed_aten()
    fit = BuiltInFit(aten)
    schema = fit.without_changed(load_schema(path, fit.group_key, problems), path)
    operators = resolve_operators(schema, aten, problems)
    kernels = find_kernels(operators, path, problems)
    contracts = plan_contracts(aten, Problems() if fit.is_lenient else problems)
    _check_name(schema, problems)
    held = plan_dtypes(schema.backend, problems)
    driver = resolve_driver(schema, operators, contracts, held, problems)
    overlays = _overlays(schema, problems)
    language = resolve_language(schema, operators, problems)
    formulas = plan_formulas(operators)
    hand_written = driver.kernels if driver else ()
    backend = Backend(
        schema=schema,
        dtypes=held,
        operators=tuple(operators),
        contracts=contracts,
        served=plan_ways(
            operators, hand_written, formulas if language else None, contracts, held, problems
        ),
        fused=plan_fused(schema.backend.name, operators, problems),
        kernels=kernels,
        formulas=formulas,
        language=language,
        driver=driver,
        definitions=plan_definitions(operators, problems),
        dispatch=plan_dispatch(operators, problems),
        autograd=plan_autograd(schema, operators, problems),
        autocast=plan_autocast(operators, problems),
        methods=plan_methods(schema, operators, problems),
        metadata=plan_metadata(schema, problems),
        examples=plan_examples(operators, held, problems),
        overlays=overlays,
        notices=(
            *fit.notices(),
            *name_warnings(schema.backend.name),
            *attention_notices(operators),
            *uncallable_kernel_notices(operators),
        ),
    )
    problems.raise_if_any()
    return backend


def _check_name(schema: Schema, problems: Problems) -> None:
    backend = schema.backend
    if backend is None or backend.name is None:
        # load_schema has reported the missing name, and the later steps cannot run without one.
        problems.raise_if_any()
    elif reason := why_refused(backend.name):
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
