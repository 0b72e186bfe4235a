"""The generated package's tables of operators, one for each schema file that has entries."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._plan.backend import Backend
from .._plan.formula_kernels import is_from_formula
from .._plan.kernels import Kernel
from .._plan.operators import ResolvedOperator
from .._plan.ways import Served
from .._runtime.dtypes import IN_KERNELS
from .._runtime.ops import ways
from .literals import python
from .python import fields
from .sources import module_names, place, source_name


@dataclass(frozen=True)
class _Way:
    constructor: str
    function: str
    """The source of the constructor's first argument, or empty if it takes none."""
    options: list[str]


@dataclass(frozen=True)
class _Row:
    operator: ResolvedOperator
    place: str
    keys: tuple[str, ...]
    """The dispatch keys that are registered for it."""
    forms: list[str]
    ways: list[_Way]
    """Empty if PyTorch serves it on the device."""
    options: list[str]


@dataclass(frozen=True)
class _Table:
    source: str
    module: str
    """The table's module under `_inherited/`. Empty for the schema's own table."""
    rows: list[_Row]
    generated_modules: list[str]
    rule_modules: list[str]
    kernel_modules: list[Kernel]
    """One kernel of each module to import."""
    way_classes: list[str]


def tables_context(backend: Backend) -> dict[str, Any]:
    root = backend.schema_path
    entries = {each.name: each for each in backend.operators}
    by_file: dict[Path, list[ResolvedOperator]] = {root: []}
    for name in entries | dict(backend.served):
        operator = entries.get(name) or backend.served[name].operator
        by_file.setdefault(operator.entry.where_key().source.path, []).append(operator)
    sources = [source_name(path, root) for path in by_file]
    modules = ["", *module_names(sources[1:])]
    tables = [
        _table(backend, *each) for each in zip(sources, modules, by_file.values(), strict=True)
    ]
    return {"_table": tables[0], "_inherited_tables": tables[1:]}


def _table(backend: Backend, source: str, module: str, operators: list[ResolvedOperator]) -> _Table:
    rows = [_row(backend, operator) for operator in operators]
    served = [backend.served[each.name] for each in operators if each.name in backend.served]
    all_ways = [way for each in served for way in each.ways]
    needed = {
        "_device_functions": any(isinstance(way, ways.Expression) for way in all_ways),
        "_expressions": any(each.operator.entry.expr for each in served),
        "_formulas": any(map(is_from_formula, all_ways)),
        "_outputs": any(each.operator.output for each in served),
    }
    composites = (way.function for way in all_ways if isinstance(way, ways.Composite))
    classes = {type(way).__name__ for way in all_ways}
    classes |= {"Tolerance" for way in all_ways if way.accuracy}
    return _Table(
        source,
        module,
        rows,
        [name for name, is_needed in needed.items() if is_needed],
        sorted({path.partition(".")[0] for path in composites}),
        _one_of_each_module(
            found.get(each.name)
            for each in operators
            for found in (backend.kernels.by_operator, backend.kernels.launchers)
        ),
        sorted(classes),
    )


def _one_of_each_module(kernels: Iterable[Kernel | None]) -> list[Kernel]:
    modules = {(each.package, each.module): each for each in kernels if each}
    return [modules[key] for key in sorted(modules)]


def _row(backend: Backend, operator: ResolvedOperator) -> _Row:
    where = place(operator.entry.where_key(), backend.schema_path)
    keys = backend.dispatch_keys(operator)
    served = backend.served.get(operator.name)
    if served is None:
        return _Row(operator, where, keys, [], [], [])
    operator, forms = served.operator, served.operator.forms
    options = [f"output=_outputs.{operator.identifier}"] if operator.output else []
    options += fields(
        pointwise=(operator.pointwise, False),
        promote=(operator.promote, "none"),
        operands=(operator.operands, ()),
        same_dtype=(operator.same_dtype, ()),
        mutates=(operator.mutates, ()),
        out_dtype=(operator.out_dtype if forms.out else "exact", "exact"),
    )
    names = fields(
        functional=(forms.functional, None),
        inplace=(forms.inplace, None),
        out=(forms.out, None),
        mutating=(forms.mutating, None),
    )
    return _Row(
        operator, where, keys, names, [_way(backend, served, w) for w in served.ways], options
    )


def device_kernel_fields(way: ways.DeviceKernel) -> list[str]:
    dtypes = [f"arguments={python(way.arguments)}", f"results={python(way.results)}"]
    options = fields(
        contiguous=(way.contiguous, True),
        inplace_safe=(way.inplace_safe, False),
        layouts=(way.layouts, {}),
        open_results=(way.open_results, ()),
        metadata=(way.metadata, ()),
    )
    return [python(way.function), *dtypes, *options]


def _way(backend: Backend, served: Served, way: ways.Way) -> _Way:
    identifier = served.operator.identifier
    function, options = "", []
    match way:
        case ways.DeviceKernel():
            function, *options = device_kernel_fields(way)
        case ways.Formula():
            function = python(way.function)
            options = [f"dtypes={python(way.dtypes)}"]
            options += fields(
                tensors=(way.tensors, ()),
                numbers=(way.numbers, ()),
                tests=(way.tests, ()),
                widens=(way.widens, True),
            )
        case ways.Launcher():
            launcher = backend.kernels.launchers[served.operator.name]
            function = f"{launcher.alias}.{launcher.function}"
            options = fields(
                dtypes=(way.dtypes, IN_KERNELS),
                contiguous=(way.contiguous, False),
                inplace_safe=(way.inplace_safe, False),
                when_empty=(way.when_empty, False),
            )
        case ways.NumpyKernel():
            kernel = backend.kernels.by_operator.get(served.operator.name)
            function = (
                f"{kernel.alias}.{kernel.function}" if kernel else f"_expressions.{identifier}"
            )
            if is_from_formula(way):
                function = f"_formulas.{way.function.name}"
            options = fields(
                dtypes=(way.dtypes, None),
                widen=(way.widen, True),
                inplace_safe=(way.inplace_safe, False),
                in_blocks=(way.in_blocks, False),
            )
        case ways.Expression():
            function = f"_device_functions.{identifier}"
        case ways.Composite():
            function = way.function
        case ways.Cpu():
            options = fields(mode=(way.mode, None))
    if isinstance(way, ways.Expression | ways.Decomposition | ways.Composite):
        options += fields(dtypes=(way.dtypes, None))
    if way.accuracy:
        options.append(f"accuracy=Tolerance(rtol={way.accuracy.rtol}, atol={way.accuracy.atol})")
    options += fields(deterministic=(way.deterministic, True))
    return _Way(type(way).__name__, function, options)
