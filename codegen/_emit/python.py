"""The parts of Python source that the generated modules are made of."""

import ast
import keyword
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from .._aten.signature import Value
from .._plan.defaults import TorchConstant, default_of
from .._plan.operators import ResolvedOperator
from .._plan.targets import Target
from .literals import python


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: str = ""
    keyword_only: bool = False


@dataclass(frozen=True)
class Function:
    """A function that returns one expression, or the stub of a function."""

    operator: ResolvedOperator
    name: str
    takes: Sequence[Parameter]
    returns: str
    body: str = ""

    @property
    def parameters(self) -> tuple[str, ...]:
        """The source text of each parameter, with a `*` before the keyword-only ones."""
        declared: list[str] = []
        for each in self.takes:
            if each.keyword_only and "*" not in declared:
                declared.append("*")
            default = f" = {each.default}" if each.default else ""
            declared.append(f"{each.name}: {each.annotation}{default}")
        return tuple(declared)

    @property
    def uses(self) -> frozenset[str]:
        """The names that its module must provide."""
        declared = (source for each in self.takes for source in (each.annotation, each.default))
        own = {each.name for each in self.takes}
        return names_in([*declared, self.returns]) | names_in([self.body]) - own


@dataclass(frozen=True)
class Module:
    functions: tuple[Function, ...]
    uses: frozenset[str]
    """The names that the module must import."""


def module_of(functions: Iterable[Function]) -> Module:
    listed = tuple(functions)
    return Module(listed, frozenset(name for function in listed for name in function.uses))


def names_in(sources: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(_names, sources))


@cache
def _names(source: str) -> frozenset[str]:
    nodes = ast.walk(ast.parse(source))
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name))


def returning(annotations: Iterable[str]) -> str:
    """The annotation of a function with these results."""
    types = list(annotations)
    return f"tuple[{', '.join(types)}]" if len(types) > 1 else types[0] if types else "None"


def operator_returning(results: Iterable[Value]) -> str:
    """The annotation of a call through PyTorch, which gives lists for sequences."""
    return returning(each.torch_annotation.replace("Sequence", "list") for each in results)


def torch_parameters(arguments: Iterable[Value]) -> list[Parameter]:
    """The parameters of a function that the runtime calls, with every argument by position."""
    return [Parameter(each.identifier, each.torch_annotation) for each in arguments]


def public_parameter(name: str, argument: Value) -> Parameter:
    """A parameter of a function that users call, with the signature's default."""
    return Parameter(name, argument.torch_annotation, _default(argument), argument.keyword_only)


def _default(argument: Value) -> str:
    default = default_of(argument)
    if default is None:
        return ""
    return str(argument.default) if isinstance(default.value, complex) else constant(default.value)


def constant(value: object) -> str:
    return f"torch.{value.name}" if isinstance(value, TorchConstant) else python(value)


def fields(**values_and_defaults: tuple[object, object]) -> list[str]:
    """``name=value`` for each value that is not the default."""
    return [
        f"{name}={python(value)}"
        for name, (value, default) in values_and_defaults.items()
        if value != default
    ]


def attribute(owner: str, name: str) -> str:
    return f"getattr({owner}, {python(name)})" if keyword.iskeyword(name) else f"{owner}.{name}"


def packet_path(target: Target, root: str = "torch.ops") -> str:
    return attribute(attribute(root, target.namespace), target.packet)


def overload_path(target: Target) -> str:
    return attribute(packet_path(target), target.overload)


def call_arguments(target: Target, values: Mapping[str, str]) -> list[str]:
    """The arguments of a call of an overload, from an expression for each."""
    return [
        _by_keyword(each.name, values[each.name]) if each.keyword_only else values[each.name]
        for each in target.signature.arguments
    ]


def _by_keyword(name: str, value: str) -> str:
    return f"**{{{python(name)}: {value}}}" if keyword.iskeyword(name) else f"{name}={value}"
