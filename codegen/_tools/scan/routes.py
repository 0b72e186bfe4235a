"""What a schema does with a call of each overload, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._aten.catalog import installed_aten
from ..._aten.forms import is_served_by_bridge
from ..._emit.project import render
from ..._plan.backend import Backend
from ..._plan.ways import Served
from ..._runtime.ops.ways import Cpu, Way, first_accepting


@dataclass(frozen=True)
class Route:
    key: str
    ways: tuple[Way, ...] = ()
    """With none, a call goes to PyTorch's composite if there is one, and else to the CPU."""
    by_bridge: bool = False
    operands: tuple[str, ...] = ()
    promotes_to_float: bool = False
    identifier: str = ""
    """The name of its function in `Routes.expressions`."""

    def way(self, dtype: str, tensors: Mapping[str, str]) -> Way:
        """`tensors` has the dtype of each tensor argument, before promotion."""
        promoted = {name: dtype if name in self.operands else tensors[name] for name in tensors}
        return first_accepting(self.ways, dtype if tensors else None, promoted)


@dataclass
class Routes:
    expressions: str
    """The generated module that holds the `dispatch: {PrivateUse1: ...}` functions."""
    by_overload: dict[str, Route] = field(default_factory=dict)

    def find(self, overload: str) -> Route:
        if overload not in self.by_overload:
            self.by_overload[overload] = _without_ways(overload)
        return self.by_overload[overload]


def routes_of(backend: Backend) -> Routes:
    routes = Routes("")
    if any(operator.function for operator in backend.operators):
        name = f"{backend.schema.backend.package}/_device_functions.py"
        routes.expressions = render(backend).files[name].decode()
    for served in backend.served.values():
        routes.by_overload |= dict.fromkeys(served.operator.forms.names, _route(served))
    for name, contract in backend.contracts.items():
        # The program may run on the CPU, whose composite would choose the CPU's own algorithms.
        target = backend.contracts.get(f"aten::{contract.stated.reaches}")
        if target and target.stated.on_cpu and name not in backend.served:
            routes.by_overload[name] = routes.find(target.group[0].name)
    return routes


def _route(served: Served) -> Route:
    operator = served.operator
    return Route(
        operator.name,
        served.ways,
        operands=operator.operands if operator.promote != "none" else (),
        promotes_to_float=operator.promote == "float",
        identifier=operator.identifier,
    )


def _without_ways(overload: str) -> Route:
    aten = installed_aten()
    if not overload.startswith("aten::") or overload not in aten:
        return Route(overload)
    group = aten.group(overload)
    key, form = group[0].name, next(each for each in group if each.name == overload)
    is_view = any(each.alias and not each.is_mutated for each in form.signature.returns)
    is_view = (is_view and not form.is_implicit) or "inplace_view" in form.tags
    if is_view or is_served_by_bridge(group):
        return Route(key, by_bridge=True)
    # The composites of a structured operator only lead to its out= form.
    return Route(key, (Cpu(),) if any(each.structured for each in group) else ())
