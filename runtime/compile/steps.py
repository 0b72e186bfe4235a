"""Which graph nodes can call their NumPy kernel directly, and with what arguments.

A call qualifies only if the runtime would cast none of its operands, so a step gives the same bits
as the operator does in eager mode.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.fx import Node
from torch.fx.node import map_arg

from .. import compat
from ..config import config
from ..dtypes import name_of
from ..ops.linking import kernel_keywords
from ..ops.numpy_support import COMMON_DTYPES
from ..ops.operator import Operator
from ..ops.registration import OPERATORS
from ..ops.ways import NumpyKernel, first_accepting
from .operators import is_overridden, tensor_form

_WORKING_DTYPES = (torch.float32, torch.float64)


@dataclass(frozen=True)
class Step:
    node: Node
    kernel: Callable[..., Any]
    arguments: tuple[Any, ...]
    """Nodes, and constants as the kernel takes them."""
    takes_out: bool


def plan_step(node: Node) -> Step | None:
    if not isinstance(node.target, compat.OpOverload) or not _is_dense_on_device(
        node.meta.get("val")
    ):
        return None
    overload = tensor_form(node.target)
    operator = OPERATORS.get(overload.name())
    if operator is None or not _is_plain_pointwise(operator, overload):
        return None

    parameters = compat.schema_of(overload).arguments
    given = dict(zip(operator.arguments, node.args, strict=False)) | dict(node.kwargs)
    values = {each.name: given.get(each.name, each.default_value) for each in parameters}
    dtype = _working_dtype(node, operator, values)
    if dtype is None or not all(map(_is_supported, parameters, values.values())):
        return None
    # With no dtypes to test, a device kernel always accepts here, so it is never bypassed.
    way = first_accepting(operator.ways, name_of(dtype), {})
    if not isinstance(way, NumpyKernel) or "generator" in (
        keywords := kernel_keywords(way.function)
    ):
        return None
    if not _passes_argument_checks(node):
        return None
    arguments = tuple(
        _as_kernel_takes(each, values[each.name], each.name in operator.operands, dtype)
        for each in parameters
    )
    kernel = way.function
    if "result_dtype" in keywords:
        kernel = partial(kernel, result_dtype=COMMON_DTYPES[node.meta["val"].dtype])
    return Step(node, kernel, arguments, "out" in keywords)


def _is_dense_on_device(value: object) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and value.device.type == config.name
        and compat.is_dense(value)
    )


def _is_plain_pointwise(operator: Operator, overload: compat.OpOverload) -> bool:
    schema = compat.schema_of(overload)
    return (
        operator.pointwise
        and operator.promote != "none"
        and not (operator.output or operator.mutates or schema.is_mutable or overload.is_view)
        and operator.arguments == tuple(each.name for each in schema.arguments)
        and not is_overridden(operator)
    )


def _working_dtype(node: Node, operator: Operator, values: dict[str, Any]) -> torch.dtype | None:
    """The one dtype of the node's tensors, of which only masks and the result may be boolean."""
    result = node.meta["val"]
    dtypes = {result.dtype} - {torch.bool}
    has_tensor_operand = False
    for name, value in values.items():
        if not isinstance(value, Node):
            continue
        tensor = value.meta.get("val")
        if not isinstance(tensor, torch.Tensor) or tensor.device != result.device:
            return None
        has_tensor_operand |= name in operator.operands
        if name in operator.operands or tensor.dtype != torch.bool:
            dtypes.add(tensor.dtype)
    if not has_tensor_operand or len(dtypes) != 1:
        return None
    (dtype,) = dtypes
    return dtype if dtype in _WORKING_DTYPES else None


def _is_supported(parameter: torch.Argument, value: object) -> bool:
    kind = str(parameter.real_type).removeprefix("Optional[").removesuffix("]")
    if kind not in ("Tensor", "number", "float", "int", "bool", "str"):
        return False
    if isinstance(value, Node):
        return kind == "Tensor"
    return value is None or isinstance(value, int | float | str)


def _passes_argument_checks(node: Node) -> bool:
    """Try the node on empty tensors. One that fails is left to raise its own error when it runs."""

    def empty(argument: Node) -> Any:
        fake = argument.meta["val"]
        return torch.empty(0, dtype=fake.dtype, device=fake.device)

    call: Any = node.target
    with compat.unset_fake_temporarily(), compat.DisableAutocast():
        try:
            result = call(*map_arg(node.args, empty), **map_arg(node.kwargs, empty))
        except Exception:
            return False
    return result.dtype == node.meta["val"].dtype


def _as_kernel_takes(
    parameter: torch.Argument, value: Any, is_operand: bool, dtype: torch.dtype
) -> Any:
    if value is None or isinstance(value, Node):
        return value
    kind = str(parameter.real_type)
    if "Tensor" in kind:
        with np.errstate(over="ignore"):
            array = np.array(value).astype(COMMON_DTYPES[dtype]) if is_operand else np.array(value)
        array.flags.writeable = False
        return array
    return float(value) if is_operand or "float" in kind else value
