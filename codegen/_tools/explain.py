"""`backendgen explain`: an operator's signature, forms and resolved dispatch table."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from .._aten.catalog import Overload, installed_aten
from .._aten.forms import is_registered_by_bridge
from .._emit.sources import place
from .._errors import BackendgenError, Location, Problems, Source, did_you_mean, quoted
from .._installation import package_folder
from .._plan.autograd import fallback_mode, lacks_formula
from .._plan.backend import Backend
from .._plan.derived import has_derived_gradient
from .._plan.dispatch import EXPLICIT, IMPLICIT, traced_key
from .._plan.formula_kernels import is_from_formula
from .._plan.operators import ResolvedOperator, contract_of
from .._plan.targets import target_of
from .._plan.ways import Served
from .._runtime.ops import ways
from .._schema.dtypes import abbreviate

_NON_FUNCTIONAL = "CompositeExplicitAutogradNonFunctional"
_AUTOCAST = "AutocastPrivateUse1"
_DIFFERENTIABLE_BACKWARDS = (
    "aten::_scaled_dot_product_flash_attention_for_cpu_backward",
    "aten::_scaled_dot_product_fused_attention_overrideable_backward",
)
_CUDA_POLICIES = {
    "LowerPrecision": "lower_precision",
    "Float32": "fp32",
    "Float32Result": "fp32, unless dtype is given",
    "Promote": "promote",
}

Kernels = dict[str, str]
"""What is registered, by dispatch key."""


class Row(NamedTuple):
    key: str
    registered_as: str
    served_by: str


def explain(backend: Backend, written: str) -> str:
    operator, group = _find(backend, written)
    if operator and operator.is_custom:
        lines = [f"{operator.name}{operator.signature}"]
        tables = {operator.name: _custom_table(backend, operator)}
    else:
        lines = [f"{group[0].name}{group[0].signature}"]
        tables = {each.name: _aten_table(backend, operator, group, each) for each in group}
    if operator:
        lines += [operator.description] if operator.description else []
        lines.append(f"Entry: {operator.entry.where_key()}")
    else:
        lines.append("Entry: none")
    if contract := contract_of(group):
        where = contract.where_key()
        lines.append(f"Contract: {place(where, where.source.path)}")
    forms = {each.name: each.form for each in group}
    for name, rows in tables.items():
        heading = f"{name} ({forms[name]} form)" if group else name
        lines += ["", heading, *_aligned([Row("key", "from", "served by"), *rows])]
    return "\n".join(lines)


def _find(backend: Backend, written: str) -> tuple[ResolvedOperator | None, tuple[Overload, ...]]:
    by_name = {operator.name: operator for operator in backend.operators}
    namespace = f"{backend.schema.backend.name}::"
    name = written.removeprefix(namespace).removesuffix(".default")
    if namespace + name in by_name:
        return by_name[namespace + name], ()
    aten, problems = installed_aten(), Problems()
    key = aten.group_key(written, Location(Source(backend.schema_path, ())), problems)
    if key is not None:
        return by_name.get(key), aten.group(key)
    custom = [operator.key for operator in backend.operators if operator.is_custom]
    known = [*custom, *(each.removeprefix("aten::") for each in aten.keys())]  # noqa: SIM118
    name = name.removeprefix("aten::")
    if overloads := [each for each in known if each.partition(".")[0] == name.partition(".")[0]]:
        raise BackendgenError(f"no overload {quoted(name)}. Name one of: {', '.join(overloads)}.")
    raise BackendgenError(f"unknown operator {quoted(name)}. {did_you_mean(name, known)}".strip())


def _custom_table(backend: Backend, operator: ResolvedOperator) -> list[Row]:
    kernels = _schema_kernels(operator)
    if served := backend.served.get(operator.name):
        kernels["PrivateUse1"] = _ways(backend, served)
    if not traced_key(operator):
        kernels["Meta"] = _fake_kernel(operator)
    if operator.entry.derivatives:
        kernels["Autograd"] = _formulas(operator)
    elif has_derived_gradient(operator):
        kernels["Autograd"] = "derived from the formula"
    elif lacks_formula(operator) and (mode := fallback_mode(backend.schema, operator)):
        kernels["Autograd"] = f"no formula: {mode} in backward"
    return _table(backend, kernels, ("PrivateUse1", "CPU", "Meta"))


def _aten_table(
    backend: Backend,
    operator: ResolvedOperator | None,
    group: tuple[Overload, ...],
    form: Overload,
) -> list[Row]:
    kernels = _pytorch_kernels(group, form)
    served = backend.served.get(group[0].name)
    if served and form.name in served.operator.forms.names:
        kernels["PrivateUse1"] = _ways(backend, served)
        if form.name in _DIFFERENTIABLE_BACKWARDS:
            kernels["AutogradPrivateUse1"] = "the runtime's, for a second derivative"
    elif is_registered_by_bridge(group, form):
        kernels["PrivateUse1"] = "the bridge"
    if form.form != "out" and (item := _replaced_item(backend, group[0])):
        kernels["AutogradPrivateUse1"] = f"{item}, for each item"
    if policy := _cuda_policies().get(form.name):
        kernels[_AUTOCAST] = f"CUDA's policy: {policy}"
    if form == group[0] and (contract := contract_of(group)) and contract.unsafe_in_autocast:
        kernels[_AUTOCAST] = "CUDA's policy: banned"
    if operator:
        own = _schema_kernels(operator)
        if operator.entry.derivatives:
            own["AutogradPrivateUse1"] = _formulas(operator)
        if fused := backend.fused.get(operator.name):
            when = f", when {fused.when}\nelse PyTorch's composite" if fused.when else ""
            own["AutogradPrivateUse1"] = own["PrivateUse1"] = f"fused: {fused.call}{when}"
        if form == group[0]:
            kernels |= own
        elif form.form == "inplace" and "AutogradPrivateUse1" in own and not fused:
            kernels["AutogradPrivateUse1"] = "the functional form, then copy_"
    return _table(backend, kernels, ("PrivateUse1", "CPU"))


def _pytorch_kernels(group: tuple[Overload, ...], form: Overload) -> Kernels:
    kernels = {key: "PyTorch's composite" for key in form.dispatch_keys if "Composite" in key}
    structured = next((each for each in group if each.structured), form)
    if form != structured and not form.is_composite:
        kernels[_NON_FUNCTIONAL] = "PyTorch's shape function, then the out= form"
    if "CPU" in form.dispatch_keys | structured.dispatch_keys:
        kernels["CPU"] = "PyTorch's kernel"
    source = group[0] if form.is_generated else form
    if not source.is_implicit or "CPU" in kernels:
        kernels["Autograd"] = "PyTorch's autograd kernel"
    return kernels


def _replaced_item(backend: Backend, loop: Overload) -> str | None:
    """The operator that the foreach operator `loop` applies, if the schema gives its gradient."""
    for operator in backend.operators:
        entry, target = operator.entry, target_of(operator)
        if operator.is_custom or not (entry.derivatives or "AutogradPrivateUse1" in entry.dispatch):
            continue
        if loop.name.partition(".")[0] == f"aten::_foreach_{target.packet}":
            return target.name
    return None


def _table(backend: Backend, kernels: Kernels, backends: tuple[str, ...]) -> list[Row]:
    schema = backend.schema
    fallbacks = {
        "PrivateUse1": f"the CPU fallback ({schema.fallback})",
        _AUTOCAST: "no policy: runs in its arguments' dtypes",
    }
    if schema.autograd_fallback:
        fallbacks["AutogradPrivateUse1"] = f"no formula: {schema.autograd_fallback} in backward"
    rows = []
    for key in (_AUTOCAST, *(f"Autograd{each}" for each in backends), *backends):
        if source := _source_of(key, kernels):
            rows.append(Row(key, source, kernels[source]))
        elif key in fallbacks or key.startswith("Autograd"):
            usual = "no formula: PyTorch's fallback, which warns in backward"
            rows.append(Row(key, "fallback", fallbacks.get(key, usual)))
        else:
            rows.append(Row(key, "none", "nothing: the call raises NotImplementedError"))
    return rows


def _source_of(key: str, kernels: Mapping[str, str]) -> str | None:
    """The registered key that serves `key`, by the dispatcher's order of precedence."""
    candidates = [key]
    if key.startswith("Autograd"):
        # As in the dispatcher, CompositeImplicitAutograd serves an autograd key only if the backend
        # has no kernel, since it would bypass that kernel.
        has_kernel = key.removeprefix("Autograd") in kernels or EXPLICIT in kernels
        candidates += ["Autograd"] if has_kernel else [IMPLICIT, "Autograd"]
    elif key != _AUTOCAST:
        candidates += [_NON_FUNCTIONAL, EXPLICIT, IMPLICIT]
    return next((candidate for candidate in candidates if candidate in kernels), None)


def _schema_kernels(operator: ResolvedOperator) -> Kernels:
    entry = operator.entry
    kernels = {key: entry.dispatch[key].text for key in entry.dispatch if key != "PrivateUse1"}
    return kernels | ({_AUTOCAST: f"autocast: {entry.autocast}"} if entry.autocast else {})


def _ways(backend: Backend, served: Served) -> str:
    shown = served.ways
    match shown:
        case (*_, ways.NumpyKernel(dtypes=None), ways.Cpu(mode=None)):
            # Omit the CPU fallback: after an unrestricted NumPy kernel, it gets only the dtypes
            # that NumPy lacks.
            shown = shown[:-1]
    return "\nelse ".join(_way(backend, way) for way in shown)


def _way(backend: Backend, way: ways.Way) -> str:
    def only_for(names: tuple[str, ...]) -> str:
        return f" (for {', '.join(abbreviate(names))})"

    match way:
        case ways.DeviceKernel():
            accepted = next(iter({**way.arguments, **way.results}.values()), ())
            text = f"device_kernel: {way.function}{only_for(accepted) if accepted else ''}"
            text += "".join(f", with {name} as {layout}" for name, layout in way.layouts.items())
        case ways.Formula():
            text = f"the generated kernel {way.function}{only_for(way.dtypes)}"
        case ways.Launcher():
            text = f"launcher: {way.function}{only_for(way.dtypes)}"
        case ways.NumpyKernel():
            text = f"{'kernel' if isinstance(way.function, str) else 'expr'}: {way.function}"
            text = "the formula, in NumPy" if is_from_formula(way) else text
            text += only_for(way.dtypes) if way.dtypes else ""
            text += ", staged unless the driver has host_address" if backend.driver else ""
        case ways.Expression():
            text = str(way.function)
        case ways.Decomposition():
            text = "PyTorch's decomposition"
        case ways.Composite():
            text = f"the built-in composite {way.function}"
        case ways.Cpu():
            text = f"the CPU fallback ({way.mode or backend.schema.fallback})"
    if isinstance(way, ways.Expression | ways.Decomposition | ways.Composite) and way.dtypes:
        text += only_for(way.dtypes)
    if accuracy := way.accuracy:
        text += f", within rtol={accuracy.rtol:g} and atol={accuracy.atol:g}"
    return text if way.deterministic else f"{text}, not deterministic"


def _fake_kernel(operator: ResolvedOperator) -> str:
    if target_of(operator).is_view:
        return "the view that the kernel makes of a blank tensor"
    if operator.output or operator.pointwise or not operator.results:
        return "the fake kernel, from the signature and the output rules"
    return "no output rule: the call raises NotImplementedError"


def _formulas(operator: ResolvedOperator) -> str:
    return f"derivatives: {'; '.join(operator.entry.derivatives)}"


@cache
def _cuda_policies() -> dict[str, str]:
    from .._runtime.toolchain.tables import autocast_policies

    listed = autocast_policies(package_folder("torch") / "include")
    return {f"aten::{name}": _CUDA_POLICIES[policy] for name, policy in listed}


def _aligned(rows: list[Row]) -> list[str]:
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = []
    for row in rows:
        start = f"  {row.key:{first}}  {row.registered_as:{second}}  "
        lines.append(start + row.served_by.replace("\n", "\n" + " " * len(start)))
    return lines
