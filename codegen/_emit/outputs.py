"""Print `output` rules as functions that call the helpers in runtime/ops/outputs.py."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._aten.signature import Signature, Value
from .._plan.outputs import Rule
from .._schema.expression import Expression
from .python import names_in


@dataclass(frozen=True)
class _Call:
    function: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class OutputFunction:
    name: str
    parameters: tuple[str, ...]
    calls: tuple[_Call, ...]
    uses: frozenset[str]


def output_function(name: str, signature: Signature, rules: Iterable[Rule]) -> OutputFunction:
    calls = tuple(map(_call, rules))
    types = {each.identifier: each.torch_annotation for each in signature.arguments}
    read = names_in(f"_({', '.join(call.arguments)})" for call in calls) - types.keys()
    parameters = tuple(f"{name}: {annotation}" for name, annotation in types.items())
    return OutputFunction(name, parameters, calls, read | names_in(types.values()) | {"Any"})


def uses_of(functions: Iterable[OutputFunction]) -> frozenset[str]:
    return frozenset(name for function in functions for name in function.uses)


def _call(rule: Rule) -> _Call:
    options = []
    if isinstance(rule.shape, tuple):
        options.append(f"shape=[{', '.join(size.text for size in rule.shape)}]")
    elif rule.shape is not None:
        options.append(f"shape={rule.shape}")
    if rule.dtype is not None:
        options.append(f"dtype={_dtype(rule.dtype)}")
    if isinstance(rule.memory_format, tuple):
        options.append(f"layout=_rules.suggested_format({', '.join(_spread(rule.memory_format))})")
    elif rule.memory_format is not None:
        options.append(f"layout={rule.memory_format}")
    if rule.broadcast:
        return _Call("broadcast", (*_spread(rule.broadcast), *options))
    if rule.like:
        return _Call("like", (rule.like.identifier, *options))
    return _Call("Output", tuple(options))


def _spread(tensors: Sequence[Value]) -> list[str]:
    return ["*" * each.is_list + each.identifier for each in tensors]


def _dtype(dtype: Expression | Value | str) -> str:
    if not isinstance(dtype, Value):
        return f"torch.{dtype}" if isinstance(dtype, str) else dtype.text
    name = dtype.identifier
    return {
        "Tensor": f"{name}.dtype",
        "Tensor?": f"None if {name} is None else {name}.dtype",
        "Tensor[]": f"{name}[0].dtype",
    }.get(dtype.type, name)
