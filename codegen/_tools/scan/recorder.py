"""A dispatch mode that records which operators a device would be asked for.

Each call runs as it would without the scan. Where the device would serve it with other operators,
those are found by running the composite, decomposition or expression as well, on copies.
"""

import contextlib
import functools
import math
import pkgutil
import runpy
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from ..._runtime import compat
from ..._runtime.compat import (
    OpOverload,
    TorchDispatchMode,
    decomposition_table,
    lookup_op,
    tree_leaves,
)
from ..._runtime.dtypes import name_of
from ..._runtime.ops import sparse, ways
from ..._runtime.ops.fusable import is_fusable
from .calls import Call, tensors_in
from .model import Need, Recording, TensorType, Usage, Way
from .operands import copied_by_the_bridge, copied_for_a_kernel, tensor_types
from .routes import Route, Routes

_COMPOSITE_KEYS = (
    torch.DispatchKey.CompositeExplicitAutogradNonFunctional,
    torch.DispatchKey.CompositeExplicitAutograd,
    torch.DispatchKey.CompositeImplicitAutograd,
)
_RULES = "backendgen._schemas.aten.rules"
Rehearse = Callable[[Call], Any]


class Recorder(TorchDispatchMode):
    def __init__(self, routes: Routes) -> None:
        super().__init__()
        self.recordings: dict[str, Recording] = defaultdict(Recording)
        """By the type of device that the calls ran on."""
        self.is_recording = False
        self.in_optimizer = False
        self._routes = routes
        self._expressions = _load(routes.expressions)
        modules = {"math": math, "torch": torch}
        self._fused = {
            name: ways.Fused(name, None, eval(route.condition, modules), route.has_gradient)
            for name, route in routes.fused.items()
        }
        self._is_muted = False
        self._callers: list[tuple[OpOverload, Usage]] = []
        self._probed: set[tuple[Any, ...]] = set()
        self._with_results: dict[tuple[Any, ...], set[TensorType]] = {}
        self._needs: set[Need] | None = None
        """While a decomposition is tried out, calls are added here and not to the recording."""

    def __torch_dispatch__(
        self, op: OpOverload, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        call = Call(op, args, kwargs or {})
        device = call.device.type
        if self._is_muted or device == "meta" or op.namespace in ("prim", "profiler"):
            return op(*args, **(kwargs or {}))
        if self.is_fused(call):
            return self.run_fused(call, op)
        route = self._routes.find(op.name())
        if call.sparse_key or op.name().partition(".")[0] in sparse.FROM_DENSE:
            return self._run_sparse(call, route)
        if lacking := self._lacking_dtypes(call, route):
            self.recordings[device].refused.update((route.key, each) for each in lacking)
            return call.run(op)
        dtype = call.dtype(route)
        chosen = self._choose(call, route, dtype)
        way = self._way(call, route, chosen)
        recording = self.recordings[device]
        usage = Usage(route.key, way)
        if self._needs is not None:
            self._needs.add(Need(route.key, dtype, way))
        elif op.namespace == "prims" and self._callers:
            # A `prims` operator is only a step inside a decomposition, so it counts as its caller.
            usage = self._callers[-1][1]
        else:
            usage = recording.usages.setdefault((route.key, way), usage)
            usage.calls[self._phase()] += 1
            usage.dtypes.add(dtype)
            if self._callers and self._callers[-1][1] is not usage:
                self._callers[-1][1].uses.add(route.key)

        if way.uses_others:
            if error := self._follow(call, usage, self._inner(op, route, way)):
                recording.untraced.setdefault(route.key, error)
            return call.run(op)
        if way is Way.FALLBACK and self._needs is None:
            self._try_decomposition(call, route, recording)
        returned = call.run(_timed(op, usage, call.device))
        types = tensor_types(call, route, dtype, returned)
        usage.tensors |= types
        if self._needs is not None:
            self._needs.add(Need(route.key, dtype, way, frozenset(types)))
            return returned
        if way is Way.BRIDGE:
            copied = copied_by_the_bridge(call, route, returned)
        else:
            # The fragment gives a new kernel the default, which is contiguous tensors.
            contiguous = not isinstance(chosen, ways.DeviceKernel) or chosen.contiguous
            copied = copied_for_a_kernel(call, route, types, returned, contiguous=contiguous)
        if copied:
            recording.copies[copied] += 1
        return returned

    def is_fused(self, call: Call) -> bool:
        fused = self._fused.get(call.op.name())
        if fused is None or self._is_muted:
            return False
        values = call.inputs()
        arguments = dict(zip((each.name for each in call.declared), values, strict=True))
        return is_fusable(fused, arguments, tensors_in(values))

    def run_fused(self, call: Call, composite: Callable[..., Any]) -> Any:
        """Record the operators that `fused.call` names, and run `composite` without recording."""
        name, usages = call.op.name(), self.recordings[call.device.type].usages
        dtype = call.dtype(Route(name))
        fused = usages.setdefault((name, Way.FUSED), Usage(name, Way.FUSED))
        recorded = [fused]
        for route in map(self._routes.find, self._routes.fused[name].called):
            types = [TensorType(each.name, dtype, dtype) for each in route.arguments[:1]]
            way = Way(route.way(dtype, types).kind) if route.ways else Way.COMPOSITE
            recorded.append(usages.setdefault((route.key, way), Usage(route.key, way)))
            fused.uses.add(route.key)
        for usage in recorded:
            usage.calls[self._phase()] += 1
            usage.dtypes.add(dtype)
        self._is_muted = True
        try:
            return call.run(_timed(composite, recorded[-1], call.device))
        finally:
            self._is_muted = False

    def _run_sparse(self, call: Call, route: Route) -> Any:
        """Run a sparse call. No entry serves it, but entries may serve the dense calls inside."""
        op, key, recording = call.op, call.sparse_key, self.recordings[call.device.type]
        is_shared = op.name().partition(".")[0] in sparse.ON_ONE_DEVICE | sparse.ACROSS_DEVICES
        if key and not compat.has_kernel_for_key(op.name(), key):
            key = next(iter(_composite_keys(op)), None)
        elif not is_shared:
            recording.sparse[op.name()] += 1
            key = None
        if key and not route.by_bridge:
            keyed = functools.partial(compat.keyed_call_of(op), key)
            usage = self._callers[-1][1] if self._callers else Usage(route.key, Way.COMPOSITE)
            self._follow(call, usage, lambda copy: copy.run(keyed))
        return call.run(op)

    def _lacking_dtypes(self, call: Call, route: Route) -> set[str]:
        # A composite is not checked itself, since the operators that it calls are.
        is_checked = self._routes.dtypes.own and (route.ways or route.by_bridge)
        if self._needs is not None or not is_checked:
            return set()
        # Any device can make a tensor of no bytes, as PyTorch does inside batch norm.
        if call.given.get("dtype") is torch.uint8 and 0 in call.given.get("size", ()):
            return set()
        given = [*tree_leaves(call.given), call.functional_dtype(route)]
        dtypes = [each for each in given if isinstance(each, torch.dtype)]
        dtypes += [each.dtype for each in tensors_in(given) if each.dim()]
        return {name for name in map(name_of, dtypes) if not self._routes.dtypes.has(name)}

    def _choose(self, call: Call, route: Route, dtype: str) -> ways.Way | None:
        if not route.ways:
            return None
        types, judged = tensor_types(call, route, dtype), dtype if call.tensors else None
        way = route.way(judged, types)
        if not isinstance(way, ways.DeviceKernel):
            return way
        # A device kernel must accept the results' dtypes too, which only running the call reveals.
        variant = (call.op, *types, *call.variant())
        if variant not in self._with_results:
            with call.rehearsal() as copy:
                self._with_results[variant] = tensor_types(call, route, dtype, copy.run(call.op))
        return route.way(judged, self._with_results[variant])

    def _way(self, call: Call, route: Route, chosen: ways.Way | None) -> Way:
        if route.by_bridge:
            return Way.BRIDGE
        if chosen:
            way = Way(chosen.kind)
        else:
            way = Way.COMPOSITE if _composite_keys(call.op) else Way.FALLBACK
        # An operator whose expansion calls the operator itself cannot be served by that expansion.
        is_circular = sum(op is call.op for op, _ in self._callers) > 1
        return Way.FALLBACK if way.uses_others and is_circular else way

    def _phase(self) -> str:
        if compat.current_graph_task() >= 0:
            return "backward"
        return "optimizer" if self.in_optimizer else "forward"

    def _inner(self, op: OpOverload, route: Route, way: Way) -> Rehearse:
        if way is Way.EXPRESSION:
            return lambda call: self._expressions[route.identifier](*call.inputs())
        if way is Way.DECOMPOSITION:
            return lambda call: call.run(decomposition_table[lookup_op(route.key)], with_out=False)
        if route.ways and isinstance(last := route.ways[-1], ways.Composite):
            function = pkgutil.resolve_name(f"{_RULES}.{last.function}")
            return lambda call: function(*call.inputs())
        if route.key == "aten::scalar_tensor":
            return _fill_a_scalar
        key = _composite_keys(op)[0]
        return lambda call: call.run(
            lambda *args, **kwargs: compat.keyed_call_of(op)(key, *args, **kwargs)
        )

    def _follow(self, call: Call, usage: Usage, inner: Rehearse) -> str | None:
        """Record the calls that `inner` makes. Returns the error, if it fails."""
        self._callers.append((call.op, usage))
        try:
            with call.rehearsal() as copy, self:
                inner(copy)
        except Exception as error:
            return f"{type(error).__name__}: {error}".partition("\n")[0]
        finally:
            self._callers.pop()
        return None

    def _try_decomposition(self, call: Call, route: Route, recording: Recording) -> None:
        variant = (call.device.type, route.key, *call.variant())
        if variant in self._probed or lookup_op(route.key) not in decomposition_table:
            return
        self._probed.add(variant)
        inner = self._inner(call.op, route, Way.DECOMPOSITION)
        untraced = dict(recording.untraced)
        with self._collecting() as needs:
            failed = self._follow(call, Usage(route.key, Way.DECOMPOSITION), inner)
        recording.untraced = untraced
        earlier = recording.decompositions.get(route.key, set())
        recording.decompositions[route.key] = None if failed or earlier is None else earlier | needs

    @contextlib.contextmanager
    def _collecting(self) -> Iterator[set[Need]]:
        self._needs = set()
        try:
            yield self._needs
        finally:
            self._needs = None


def _composite_keys(op: OpOverload) -> list[torch.DispatchKey]:
    if not compat.has_kernel(op.name()):
        return []
    has_kernel = compat.has_kernel_for_key
    return [key for key in _COMPOSITE_KEYS if has_kernel(op.name(), key)]


def _fill_a_scalar(call: Call) -> Any:
    """What scalar_tensor does on a device. On the CPU it writes the value itself."""
    empty = torch.empty((), dtype=call.given.get("dtype"), device=call.device)
    return empty.fill_(call.given["s"])


def _timed(op: Callable[..., Any], usage: Usage, device: torch.device) -> Callable[..., Any]:
    # On the CPU, the calling thread does its share of the work, and its CPU time is not inflated by
    # other programs.
    clock = time.thread_time if device.type == "cpu" else time.perf_counter

    def timed(*args: Any, **kwargs: Any) -> Any:
        start = clock()
        result = op(*args, **kwargs)
        if device.type != "cpu":
            torch.accelerator.synchronize(device)
        usage.seconds += clock() - start
        return result

    return timed


def _load(source: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "_device_functions.py")
        path.write_text(source, encoding="utf-8")
        return runpy.run_path(str(path))
