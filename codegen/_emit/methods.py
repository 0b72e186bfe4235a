"""The template context of `ops.py`, `ops.pyi`, `_methods.py` and `nn.py`."""

import keyword
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._plan.definitions import Definition
from .._plan.methods import Methods, ModuleClass
from .._plan.operators import ResolvedOperator
from .._plan.targets import target_of
from .python import (
    Function,
    call_arguments,
    module_of,
    operator_returning,
    overload_path,
    packet_path,
    public_parameter,
)


@dataclass(frozen=True)
class _Class:
    operator: ResolvedOperator
    name: str
    options: tuple[str, ...]
    constructor: Function
    forward: Function
    callee: str
    call: list[str]


def ops_context(definitions: Sequence[Definition]) -> dict[str, Any]:
    custom = sorted((each.operator for each in definitions), key=lambda operator: operator.key)
    stubs = module_of(map(_stub, custom))
    counts = Counter(target_of(each).packet for each in custom)
    return {
        "_stubs": stubs,
        "_overloaded": [each.name for each in custom if counts[target_of(each).packet] > 1],
        "_packets": {
            each.name: packet_path(target_of(each.operator), "__ops") for each in stubs.functions
        },
    }


def _stub(operator: ResolvedOperator) -> Function:
    packet = target_of(operator).packet
    name = f"{packet}_" if keyword.iskeyword(packet) else packet
    takes = [public_parameter(each.identifier, each) for each in operator.arguments]
    return Function(operator, name, takes, operator_returning(operator.signature.returns))


def methods_context(methods: Methods) -> dict[str, Any]:
    classes = [_class(each) for each in methods.modules]
    functions = (function for each in classes for function in (each.constructor, each.forward))
    return {
        # Overloads that share a method leave the choice among them to PyTorch.
        "_methods": {
            name: packet_path(first) if others else overload_path(first)
            for name, (first, *others) in methods.of_tensor.items()
        },
        "_modules": classes,
        "_module_uses": module_of(functions).uses,
    }


def _class(module: ModuleClass) -> _Class:
    operator, target = module.operator, target_of(module.operator)
    parameters = [public_parameter(*each) for each in module.parameters.items()]
    options = [each for each in parameters if each.name in module.options]
    tensors = [each for each in parameters if each.name not in module.options]
    values = {
        argument.name: f"self.{name}" if name in module.options else name
        for name, argument in module.parameters.items()
    }
    return _Class(
        operator,
        module.name,
        module.options,
        Function(operator, "__init__", options, "None"),
        Function(operator, "forward", tensors, operator_returning(target.signature.returns)),
        overload_path(target),
        call_arguments(target, values),
    )
