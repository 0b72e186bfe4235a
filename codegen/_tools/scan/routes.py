"""What a schema does with a call of each overload, as plain data."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..._aten.catalog import installed_aten
from ..._aten.forms import is_served_by_bridge
from ..._emit.project import render
from ..._errors import Problems
from ..._plan.backend import Backend
from ..._plan.device_dtypes import DeviceDTypes
from ..._plan.operators import ResolvedOperator, forms_of, resolve_operator
from ..._plan.prototypes import Parameter, parameters_of
from ..._runtime.ops.ways import Cpu, Way
from ..._schema.contracts import stated_contracts
from ..._schema.model import Entry
from .model import TensorType


@dataclass(frozen=True)
class Route:
    key: str
    ways: tuple[Way, ...] = ()
    """If empty, a call goes to PyTorch's composite if there is one, and else to the CPU."""
    by_bridge: bool = False
    operands: tuple[str, ...] = ()
    promotes_to_float: bool = False
    compares: bool = False
    pointwise: bool = False
    structured: bool = False
    identifier: str = ""
    """The name of its function in `Routes.expressions`."""
    arguments: tuple[Parameter, ...] = ()
    """The tensor parameters of a device kernel's prototype."""
    results: tuple[Parameter, ...] = ()

    def way(self, dtype: str | None, tensors: Collection[TensorType]) -> Way:
        # A way uses an argument's name in the signature. The prototype's name differs if C reserves
        # it.
        names = {each.name: each.value.name for each in self.arguments}
        singly = [{}, *({names.get(each.name, each.name): each.dtype} for each in tensors)]
        return next(way for way in self.ways if all(way.accepts(dtype, each) for each in singly))


@dataclass(frozen=True)
class FusedRoute:
    condition: str
    """The source of a lambda that evaluates `fused.when`."""
    called: tuple[str, ...]
    has_gradient: bool


@dataclass
class Routes:
    expressions: str
    """The generated module that holds the `dispatch: {PrivateUse1: ...}` functions."""
    dtypes: DeviceDTypes
    fused: dict[str, FusedRoute] = field(default_factory=dict)
    by_overload: dict[str, Route] = field(default_factory=dict)

    def find(self, overload: str) -> Route:
        if overload not in self.by_overload:
            self.by_overload[overload] = _without_ways(overload)
        return self.by_overload[overload]


def routes_of(backend: Backend) -> Routes:
    routes = Routes("", backend.dtypes)
    for name, fused in backend.fused.items():
        parameters = ", ".join(each.identifier for each in fused.operator.arguments)
        called = tuple(each.name for each in fused.called)
        condition = f"lambda {parameters}: {fused.when or True}"
        routes.fused[name] = FusedRoute(condition, called, fused.has_gradient)
    if any(operator.function for operator in backend.operators):
        name = f"{backend.schema.backend.package}/_device_functions.py"
        routes.expressions = render(backend).files[name].decode()
    for served in backend.served.values():
        routes.by_overload |= dict.fromkeys(
            served.operator.forms.names, _route(served.operator, served.ways)
        )
    for name, contract in backend.contracts.items():
        # The program may run on the CPU, whose composite would choose the CPU's own algorithms.
        target = backend.contracts.get(f"aten::{contract.stated.reaches}")
        if target and target.stated.on_cpu and name not in backend.served:
            routes.by_overload[name] = routes.find(target.group[0].name)
    return routes


def _route(operator: ResolvedOperator, ways: tuple[Way, ...]) -> Route:
    parameters, count = parameters_of(operator), len(operator.arguments)
    return Route(
        operator.name,
        ways,
        operands=operator.operands if operator.promote != "none" else (),
        promotes_to_float=operator.promote == "float",
        compares=bool(operator.contract and operator.contract.compares),
        pointwise=operator.pointwise,
        structured=any(each.structured for each in operator.overloads),
        identifier=operator.identifier,
        arguments=tuple(p for p in parameters if p.position < count and p.value.is_tensor),
        results=tuple(p for p in parameters if p.position >= count),
    )


def _without_ways(overload: str) -> Route:
    aten = installed_aten()
    if not overload.startswith("aten::") or overload not in aten:
        return Route(overload)
    group = aten.group(overload)
    key, form = group[0].name, next(each for each in group if each.name == overload)
    is_view = (form.signature.returns_view and not form.is_implicit) or "inplace_view" in form.tags
    if is_view or is_served_by_bridge(group):
        return Route(key, by_bridge=True)
    # Resolve the operator with an empty entry, whose defaults decide what a new kernel must accept.
    forms, signature = forms_of(group)
    entry, name = Entry.empty_at(stated_contracts().usual), key.removeprefix("aten::")
    operator = resolve_operator("aten", name, "", signature, forms, entry, group, Problems())
    # The composites of a structured operator only lead to its out= form.
    return _route(operator, (Cpu(),) if any(each.structured for each in group) else ())
