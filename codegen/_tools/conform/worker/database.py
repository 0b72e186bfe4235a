"""PyTorch's OpInfo and ModuleInfo databases: their items, samples and tolerances."""

from __future__ import annotations

import functools
import random
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.testing._internal import common_methods_invocations as operators
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.testing._internal.common_modules import ModuleInfo, module_db
from torch.testing._internal.opinfo.core import (
    BinaryUfuncInfo,
    DecorateInfo,
    ForeachFuncInfo,
    UnaryUfuncInfo,
)

from ...._runtime.ops.ways import Tolerance
from ..model import Case, Check
from ..selection import Selection

_OPERATORS = (
    *operators.op_db,
    *operators.foreach_unary_op_db,
    *operators.foreach_binary_op_db,
    *operators.foreach_pointwise_op_db,
    *operators.foreach_reduce_op_db,
    *operators.foreach_other_op_db,
)
INFOS: dict[str, Any] = {
    **{info.full_name: info for info in _OPERATORS},
    **{info.name: info for info in module_db},
}

_FOREACH_SUMS = ("_foreach_mm", "_foreach_norm", "_foreach_powsum")
# An override made for a compiler or for DTensor says nothing about an eager kernel.
_NOT_EAGER = ("Inductor", "Jit", "NNC", "Fusion", "DTensor")


def cases(selection: Selection) -> Iterator[Case]:
    for name in INFOS:
        if selection.admits_operator(name):
            for dtype, checks in selection.dtypes_and_checks().items():
                for check in checks:
                    if applies(case := Case(name, dtype, check)):
                        yield case


def applies(case: Case) -> bool:
    info, dtype, check = INFOS[case.operator], getattr(torch, case.dtype), case.check
    if isinstance(info, ModuleInfo):
        return check is Check.MODULE and dtype in info.supported_dtypes("cpu")
    if check is Check.ERRORS:
        # Error inputs choose their own dtypes, so they are run once, and listed under float32.
        return dtype is torch.float32 and info.error_inputs_func is not None
    if check is Check.MODULE or dtype not in info.supported_dtypes("cpu"):
        return False
    if check is Check.GRADIENT:
        return dtype in info.supported_backward_dtypes("cpu")
    if check is Check.INPLACE:
        return info.inplace_variant is not None
    if check is Check.OUT:
        return info.supports_out and not isinstance(info, ForeachFuncInfo)
    return True


def aten_name(name: str) -> str:
    """The OpInfo's name as ATen would spell it, without its variant."""
    info = INFOS[name]
    return info.name.removeprefix("nn.functional.").replace(".", "_")


def is_elementwise(name: str) -> bool:
    info = INFOS[name]
    if isinstance(info, ForeachFuncInfo):
        return name not in _FOREACH_SUMS
    if isinstance(info, UnaryUfuncInfo | BinaryUfuncInfo):
        return True
    packet = getattr(torch.ops.aten, aten_name(name), None)
    overloads = [getattr(packet, each) for each in packet.overloads()] if packet else []
    # `max` and `min` name both a reduction and a function of two elements.
    reduces = any(each.name == "keepdim" for op in overloads for each in op._schema.arguments)
    return not reduces and any(torch.Tag.pointwise in overload.tags for overload in overloads)


def leaves_values_undefined(name: str) -> bool:
    return getattr(INFOS[name], "has_nondeterministic_output", False)


def seed_samples() -> None:
    """Make samples the same in every process, and leave the device's generator alone."""
    torch.default_generator.manual_seed(0)
    random.seed(0)
    np.random.seed(0)


@functools.lru_cache(maxsize=2)
def samples(name: str, dtype: torch.dtype, requires_grad: bool) -> list[Any]:
    # OpInfo.sample_inputs would inspect the stack and seed every device for each sample.
    info = INFOS[name]
    seed_samples()
    return list(info.sample_inputs_func(info, "cpu", dtype, requires_grad))


def fixes_its_seed(function: Callable[..., Any]) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and "wrapper_set_seed" in code.co_names


def unseeded(function: Any) -> Callable[..., Any]:
    """A copy of an OpInfo's function that does not reseed, so that repeated calls differ."""
    if not fixes_its_seed(function):
        return function
    scope = {**function.__globals__, "wrapper_set_seed": lambda op, *a, **k: op(*a, **k)}
    return types.FunctionType(
        function.__code__, scope, None, function.__defaults__, function.__closure__
    )


def tolerance_override(case: Case, device: str) -> Tolerance:
    """The widest tolerance that the OpInfo declares for eager tests on the CPU or any device."""
    dtype = getattr(torch, case.dtype)
    widest = Tolerance()
    for decorator in _eager_decorators(INFOS[case.operator], dtype, device):
        if isinstance(decorator, toleranceOverride) and dtype in decorator.d:
            widest = widest.widened(Tolerance(decorator.d[dtype].rtol, decorator.d[dtype].atol))
        elif isinstance(decorator, precisionOverride) and dtype in decorator.d:
            widest = widest.widened(Tolerance(atol=decorator.d[dtype]))
    return widest


def _eager_decorators(info: Any, dtype: torch.dtype, device: str) -> Iterator[Any]:
    for decorator in info.decorators:
        if not isinstance(decorator, DecorateInfo):
            yield decorator
        elif (
            decorator.active_if
            and decorator.device_type in (None, "cpu", device)
            and (decorator.dtypes is None or dtype in decorator.dtypes)
            and not any(word in (decorator.cls_name or "") for word in _NOT_EAGER)
        ):
            yield from decorator.decorators
