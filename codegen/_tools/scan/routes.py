"""What a schema does with a call of each overload, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._aten.catalog import installed_aten
from ..._aten.forms import is_served_by_bridge
from ..._emit.project import render
from ..._plan.backend import Backend
from ..._plan.operators import ResolvedOperator
from .model import Way

# _runtime/essentials.py sends these to the CPU, although PyTorch has composites for them.
_NEVER_COMPOSITE = frozenset(
    {
        "aten::convolution_overrideable",
        "aten::convolution_backward_overrideable",
        "aten::native_layer_norm",
        "aten::native_group_norm",
    }
)
RUNTIME_CELLS = {
    "aten::_thnn_fused_lstm_cell": "lstm_cell",
    "aten::_thnn_fused_lstm_cell_backward_impl": "lstm_cell_backward",
    "aten::_thnn_fused_gru_cell": "gru_cell",
    "aten::_thnn_fused_gru_cell_backward": "gru_cell_backward",
}
"""The functions in _runtime/recurrent_cells.py that serve these when a schema does not."""

# On the CPU their composites choose the CPU's own algorithms.
_ON_A_DEVICE = {
    "aten::convolution": "aten::convolution_overrideable",
    "aten::_convolution": "aten::convolution_overrideable",
    "aten::convolution_backward": "aten::convolution_backward_overrideable",
}


@dataclass(frozen=True)
class Route:
    key: str
    otherwise: Way | None
    """What serves the calls that no kernel takes. None is a composite, if there is one."""
    device_dtypes: Mapping[str, tuple[str, ...]] | None = None
    """What the device kernel accepts, by argument."""
    has_kernel: bool = False
    dtypes: tuple[str, ...] | None = None
    operands: tuple[str, ...] = ()
    promotes_to_float: bool = False
    function: str = ""
    """The name of its expression in `Routes.expressions`."""

    def way(self, dtype: str, tensors: Mapping[str, str]) -> Way | None:
        """`tensors` has the dtype of each tensor argument."""
        if self.device_dtypes is not None and all(
            (dtype if name in self.operands else tensors[name]) in accepted
            for name, accepted in self.device_dtypes.items()
            if name in tensors
        ):
            return Way.DEVICE_KERNEL
        if self.has_kernel and (self.dtypes is None or not tensors or dtype in self.dtypes):
            return Way.KERNEL
        return self.otherwise


@dataclass
class Routes:
    expressions: str
    """The generated module that holds the `dispatch: {PrivateUse1: ...}` functions."""
    by_overload: dict[str, Route] = field(default_factory=dict)

    def find(self, overload: str) -> Route:
        if overload not in self.by_overload:
            self.by_overload[overload] = self._without_entry(overload)
        return self.by_overload[overload]

    def _without_entry(self, overload: str) -> Route:
        aten = installed_aten()
        if overload in _ON_A_DEVICE:
            return self.find(_ON_A_DEVICE[overload])
        if not overload.startswith("aten::") or overload not in aten:
            return Route(overload, None)
        group = aten.group(overload)
        key, form = group[0].name, next(each for each in group if each.name == overload)
        is_view = any(each.alias and not each.is_mutated for each in form.signature.returns)
        is_view = (is_view and not form.is_implicit) or "inplace_view" in form.tags
        if is_view or is_served_by_bridge(group):
            return Route(key, Way.BRIDGE)
        if overload in RUNTIME_CELLS:
            return Route(key, Way.COMPOSITE)
        needs_kernel = key in _NEVER_COMPOSITE or any(each.structured for each in group)
        return Route(key, Way.FALLBACK if needs_kernel else None)


def routes_of(resolved: Backend) -> Routes:
    routes = Routes("")
    if any(operator.function for operator in resolved.operators):
        files = render(resolved, ()).files
        routes.expressions = files[
            f"{resolved.schema.backend.package}/_device_functions.py"
        ].decode()
    kernels = resolved.driver.kernels if resolved.driver else ()
    accepted = {kernel.operator.name: kernel.argument_dtypes for kernel in kernels}
    for operator in resolved.operators:
        if operator.is_served:
            route = _route(operator, accepted.get(operator.name))
            routes.by_overload |= dict.fromkeys(operator.forms.names, route)
    return routes


def _route(operator: ResolvedOperator, accepted: Mapping[str, tuple[str, ...]] | None) -> Route:
    otherwise = Way.DECOMPOSITION if operator.entry.decompose else Way.FALLBACK
    return Route(
        operator.name,
        Way.EXPRESSION if operator.function else otherwise,
        None if accepted is None else dict(accepted),
        bool(operator.expr or operator.kernel),
        operator.dtypes,
        operator.operands if operator.promote != "none" else (),
        operator.promote == "float",
        operator.identifier,
    )
