"""The Python functions that are written out for expressions, output rules and stubs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .._plan.operators import KERNEL_KEYWORDS, ResolvedOperator

_KEYWORD_TYPES = {"generator": "Generator", "result_dtype": "DType | None"}
_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


@dataclass(frozen=True)
class Function:
    operator: ResolvedOperator
    name: str
    parameters: tuple[str, ...]
    returns: str
    uses: frozenset[str]
    """The names that its module must provide."""


def kernel_function(operator: ResolvedOperator, name: str) -> Function:
    """A function of NumPy arrays, with the keyword-only parameters that its `expr` uses."""
    used = operator.entry.expr.names if operator.entry.expr else ()
    types = {each.identifier: each.kernel_annotation for each in operator.arguments}
    returns = _returns([each.kernel_annotation for each in operator.results])
    extras = {
        keyword: _KEYWORD_TYPES.get(keyword, returns)
        for keyword in KERNEL_KEYWORDS
        if keyword in used and keyword not in types
    }
    parameters = _declare(types) + (("*", *_declare(extras)) if extras else ())
    uses = _words([*types.values(), *extras.values(), returns]) | set(used) - types.keys()
    return Function(operator, name, parameters, returns, uses)


def torch_function(operator: ResolvedOperator, used: Iterable[str], returns: str = "") -> Function:
    """A function of tensors that takes every argument by position, and reads the names `used`."""
    types = {each.identifier: each.torch_annotation for each in operator.arguments}
    returns = returns or _returns([each.torch_annotation for each in operator.results])
    uses = _words([*types.values(), returns]) | set(used) - types.keys()
    return Function(operator, operator.identifier, _declare(types), returns, uses)


def output_function(operator: ResolvedOperator) -> Function:
    used = _words(argument for call in operator.output for argument in call.arguments)
    return torch_function(operator, used | {"_rules"}, "tuple[Any, ...]")


@dataclass(frozen=True)
class Module:
    functions: tuple[Function, ...]
    uses: frozenset[str]


def module_of(functions: Iterable[Function]) -> Module:
    listed = tuple(functions)
    return Module(listed, frozenset(name for function in listed for name in function.uses))


def _returns(types: list[str]) -> str:
    return f"tuple[{', '.join(types)}]" if len(types) > 1 else types[0] if types else "None"


def _declare(types: dict[str, str]) -> tuple[str, ...]:
    return tuple(f"{name}: {annotation}" for name, annotation in types.items())


def _words(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(_WORD.findall(" ".join(texts)))
