"""What several surfaces ask about an operator."""

import ast
import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .._aten.signature import Signature, Value
from .._emit.literals import python
from .._schema.expression import Expression
from .operators import ResolvedOperator

_NAMED_DEFAULTS = {
    ("int", "Mean"): "1",
    ("ScalarType", "float"): "torch.float32",
    ("ScalarType", "long"): "torch.int64",
    ("MemoryFormat", "contiguous_format"): "torch.contiguous_format",
    ("Layout", "strided"): "torch.strided",
}
_LITERAL_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "SymInt": (int,),
    "DeviceIndex": (int,),
    "float": (int, float),
    "Scalar": (int, float, complex, bool),
    "bool": (bool,),
    "SymBool": (bool,),
    "str": (str,),
}


@dataclass(frozen=True)
class Target:
    """The overload that autograd, autocast and methods attach to: ATen's functional form."""

    name: str
    signature: Signature

    @property
    def packet(self) -> str:
        """Its name without namespace and overload."""
        return self.name.partition("::")[2].partition(".")[0]

    @property
    def packet_path(self) -> str:
        return attribute(attribute("torch.ops", self.name.partition("::")[0]), self.packet)

    @property
    def path(self) -> str:
        """A Python expression for it."""
        return attribute(self.packet_path, self.name.partition(".")[2] or "default")

    @property
    def written(self) -> tuple[Value, ...]:
        return tuple(each for each in self.signature.arguments if each.is_mutated)

    @property
    def is_view(self) -> bool:
        return any(each.alias and not each.is_mutated for each in self.signature.returns)

    def call_arguments(self, values: Mapping[str, str]) -> list[str]:
        """The arguments of a call of it, from an expression for each."""
        return [
            _keyword_argument(each.name, values[each.name])
            if each.keyword_only
            else values[each.name]
            for each in self.signature.arguments
        ]


def target_of(operator: ResolvedOperator) -> Target:
    if operator.is_custom:
        return Target(operator.name, operator.signature)
    return Target(operator.overloads[0].name, operator.overloads[0].signature)


@dataclass(frozen=True)
class Function:
    """A function of tensors that returns one expression."""

    name: str
    parameters: Mapping[str, str]
    """Each one's annotation."""
    returns: str
    body: str
    modules: frozenset[str] = frozenset()

    @property
    def declarations(self) -> list[str]:
        return [f"{name}: {annotation}" for name, annotation in self.parameters.items()]


def imports_for(functions: Iterable[Function]) -> frozenset[str]:
    """The names that a module of these functions must provide."""
    names: set[str] = set()
    for function in functions:
        names |= function.modules | names_in([*function.parameters.values(), function.returns])
    return frozenset(names)


def names_in(sources: Iterable[str]) -> frozenset[str]:
    trees = (ast.parse(source) for source in sources)
    return frozenset(
        node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)
    )


def modules_in(expression: Expression) -> frozenset[str]:
    return frozenset(expression.names) & {"math", "torch"}


def unique(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def attribute(owner: str, name: str) -> str:
    return f"getattr({owner}, {python(name)})" if keyword.iskeyword(name) else f"{owner}.{name}"


def _keyword_argument(name: str, value: str) -> str:
    return f"**{{{python(name)}: {value}}}" if keyword.iskeyword(name) else f"{name}={value}"


def result_annotation(results: Iterable[Value]) -> str:
    types = [each.torch_annotation.replace("Sequence", "list") for each in results]
    return f"tuple[{', '.join(types)}]" if len(types) > 1 else types[0] if types else "None"


def default_source(argument: Value) -> str | None:
    """The argument's default in Python, or None if it has none that fits its type."""
    text = argument.default
    if text is None or text == "None":
        return text if argument.is_optional else None
    if not argument.is_list and (argument.base_type, text) in _NAMED_DEFAULTS:
        return _NAMED_DEFAULTS[argument.base_type, text]
    # PyTorch's parser refuses or misreads these, though Python takes them.
    is_text = argument.base_type == "str"
    if argument.is_list if is_text else re.search(r"(?<![eE])\+|_|0[xXoObB]", text):
        return None
    try:
        value = ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return None
    if argument.is_list and not isinstance(value, list):
        length = argument.type.partition("[")[2].partition("]")[0]
        if not length:
            return None
        value = [value] * int(length)
    items = value if argument.is_list else [value]
    if not all(type(item) in _LITERAL_TYPES.get(argument.base_type, ()) for item in items):
        return None
    if isinstance(value, complex):
        return text
    return python(tuple(value) if argument.is_list else value)
