"""A call's tensors as a device kernel would get them, and the copies that it takes to get there."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..._plan.prototypes import Parameter
from ..._runtime import compat
from ..._runtime.compat import tree_leaves
from ..._runtime.dtypes import name_of
from .calls import Call, tensors_in
from .model import TensorType
from .routes import Route

_HALVES = ("float16", "bfloat16")


def tensor_types(call: Call, route: Route, dtype: str, returned: Any = None) -> set[TensorType]:
    """The types of the tensor arguments, and of the results if `returned` is given."""
    working = "float32" if _loses_a_number(call, route, dtype) else dtype
    found = []
    for parameter, value in _arguments(call, route):
        if _is_promoted(parameter, route):
            found.append((parameter.name, working))
        elif isinstance(value, Tensor):
            found.append((parameter.name, name_of(value.dtype)))
    results = [returned] if len(compat.schema_of(call.op).returns) == 1 else returned or ()
    for parameter, result in zip(route.results, results, strict=False):
        if isinstance(result, Tensor):
            own = _computed_dtype(call, route, dtype, result)
            found.append((parameter.name, working if own == dtype else own))
    wide = _saved_statistics(route.key) if dtype in _HALVES else ()
    return {TensorType(name, "float32" if name in wide else own, working) for name, own in found}


def copied_for_a_kernel(
    call: Call, route: Route, types: set[TensorType], returned: Any, *, contiguous: bool
) -> frozenset[str]:
    """The dtypes of the operands that the runtime would cast, broadcast or repack."""
    wanted = {each.name: each.call for each in types}
    results = tensors_in(returned)
    copied = {name_of(each.dtype) for each in results if contiguous and not each.is_contiguous()}
    for parameter, value in _arguments(call, route):
        is_tensor = isinstance(value, Tensor)
        if parameter.name not in wanted:
            continue
        own = name_of(value.dtype) if is_tensor else wanted[parameter.name]
        needed = wanted[parameter.name] if _is_promoted(parameter, route) else own
        is_broadcast = route.pointwise and any(
            each.numel() > (value.numel() if is_tensor else 1) for each in results
        )
        is_strided = is_tensor and not value.is_contiguous()
        if own != needed or (contiguous and (is_broadcast or is_strided)):
            copied |= {own, needed}
    return frozenset(copied)


def copied_by_the_bridge(call: Call, route: Route, returned: Any) -> frozenset[str]:
    """The dtypes of a copy within a device that is more than one run of bytes."""
    if route.key not in ("aten::copy", "aten::copy_", "aten::_to_copy", "aten::clone"):
        return frozenset()
    source, destination = call.tensors.get("src", call.tensors["self"]), returned
    if source.device != destination.device or not destination.numel():
        return frozenset()
    is_dense = torch.empty_like(source, device="meta").stride() == source.stride()
    same_order = (source.is_contiguous() and destination.is_contiguous()) or (
        is_dense and source.stride() == destination.stride()
    )
    if same_order and (source.dtype, source.shape) == (destination.dtype, destination.shape):
        return frozenset()
    return frozenset(name_of(each.dtype) for each in (source, destination))


def _arguments(call: Call, route: Route) -> Iterator[tuple[Parameter, Any]]:
    """Each tensor operand, or number given for one. Matched by position, as forms' names differ."""
    given = [call.given.get(each.name) for each in call.declared if not each.is_out]
    for parameter in route.arguments:
        for value in tree_leaves(given[parameter.position : parameter.position + 1]):
            if value is not None:
                yield parameter, value


def _is_promoted(parameter: Parameter, route: Route) -> bool:
    return parameter.value.name in route.operands


def _computed_dtype(call: Call, route: Route, dtype: str, result: Tensor) -> str:
    """A pointwise kernel writes what the functional form would return, and the runtime casts it."""
    is_given = route.pointwise and any(each.is_write for each in call.declared)
    # A structured operator takes an output of the promoted dtype as it is, even for a comparison.
    is_kept = route.structured and name_of(result.dtype) == dtype
    functional = call.functional_dtype(route) if is_given and not is_kept else None
    return name_of(functional or result.dtype)


def _saved_statistics(key: str) -> tuple[str, ...]:
    """The norm statistics that a device keeps in float32, and the CPU in the input's half dtype."""
    if "layer_norm" not in key and "batch_norm" not in key:
        return ()
    in_backward = ("mean", "rstd", "save_mean", "save_invstd", "save_var")
    return in_backward if "backward" in key else ("out1", "out2")


def _loses_a_number(call: Call, route: Route, dtype: str) -> bool:
    """Whether a half type cannot hold an operand that would lie on the host."""
    if dtype not in _HALVES or route.compares:
        return False
    return any(
        torch.tensor(float(value), dtype=getattr(torch, dtype), device="cpu").item() != float(value)
        for parameter, value in _arguments(call, route)
        if _is_promoted(parameter, route)
        and (not isinstance(value, Tensor) or (value.is_cpu and value.dim() == 0))
    )
