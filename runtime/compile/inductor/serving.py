"""How eager mode would serve a call. See Note [Fusion follows the ways]."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...compat import OpOverload
from ...config import config
from ...dispatch.fakes import promoted_dtype
from ...dtypes import name_of
from ...ops.operator import Operator
from ...ops.registration import OPERATORS, operator_of
from ...ops.signature import Arguments, signature_of, tensors_in
from ...ops.ways import Formula, Launcher, Way, first_accepting
from ..operators import is_overridden, tensor_form

# Each key has no kernel of its own. In eager mode it reaches the kernel of the operator beside it.
_REACHES = {
    "aten::_native_batch_norm_legit_functional": "aten::_native_batch_norm_legit",
    "aten::_native_batch_norm_legit_no_training": "aten::_native_batch_norm_legit",
    "aten::_unsafe_index.Tensor": "aten::index.Tensor",
    "aten::constant_pad_nd": "aten::fill.Scalar",
    "aten::embedding": "aten::index_select",
    "aten::full": "aten::fill.Scalar",
    "aten::mean": "aten::mean.dim",
    "aten::scalar_tensor": "aten::fill.Scalar",
    "aten::sum": "aten::sum.dim_IntList",
    "prims::inductor_random": "aten::uniform",
    "prims::iota": "aten::arange.start_step",
    "prims::rev": "aten::flip",
    "prims::sum": "aten::sum.dim_IntList",
}


@dataclass(frozen=True)
class Served:
    operator: Operator
    arguments: Arguments
    dtype: torch.dtype
    """The promoted dtype, or else the first tensor's."""
    way: Way | None
    """None if the program has overridden the operator."""

    @property
    def is_generated(self) -> bool:
        """Whether the way is a formula, or one of the built-in launchers."""
        if isinstance(self.way, Launcher):
            module = getattr(self.way.function, "__module__", "")
            return module.startswith(f"{config.package}._kernels.portable.")
        return isinstance(self.way, Formula)


def served(op: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Served | None:
    """None if PyTorch serves `op` with other operators. The tensors may be fake."""
    name = tensor_form(op).name()
    operator = OPERATORS.get(name) or operator_of(name) or OPERATORS.get(_REACHES.get(name, ""))
    if operator is None:
        return None
    arguments = signature_of(op.name()).bind(args, kwargs)
    operands = [each for each in operator.operands if each in arguments]
    if operator.promote == "none":
        operands = []
    dtype = promoted_dtype(arguments, operands, operator.promote == "float")
    dtype = dtype or arguments.get("dtype") or torch.get_default_dtype()
    tensors = {
        key: name_of(dtype if key in operands else value.dtype)
        for key, value in arguments.items()
        if isinstance(value, Tensor)
    }
    way = first_accepting(operator.ways, name_of(dtype), tensors)
    return Served(operator, arguments, dtype, None if is_overridden(operator) else way)


def touches_device(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    values = (*args, *kwargs.values())
    named = (each for each in values if isinstance(each, torch.device))
    return any(
        each.type == config.name for each in (*named, *(t.device for t in tensors_in(values)))
    )
