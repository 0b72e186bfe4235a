"""An operator's arguments and results, as plain data."""

import keyword
import re
from dataclasses import dataclass
from typing import Any

_SCALARS = {
    "int": "int",
    "SymInt": "int",
    "DeviceIndex": "int",
    "float": "float",
    "bool": "bool",
    "SymBool": "bool",
    "str": "str",
}
_IN_KERNELS = _SCALARS | {
    "Tensor": "Array",
    "Scalar": "Scalar",
    "ScalarType": "DType",
    "Generator": "Generator",
    "Device": "str",
    "Layout": "str",
    "MemoryFormat": "str",
}
_IN_TORCH = _SCALARS | {
    "Tensor": "Tensor",
    "Scalar": "Any",
    "ScalarType": "torch.dtype",
    "Generator": "torch.Generator",
    "Device": "torch.device",
    "Layout": "torch.layout",
    "MemoryFormat": "torch.memory_format",
}


@dataclass(frozen=True)
class Value:
    """An argument or a result."""

    name: str
    """Empty for a result that has no name."""
    type: str
    """In PyTorch's schema language, without alias marks: ``Tensor?``, ``int[2]``."""
    default: str | None = None
    """As the signature spells it."""
    keyword_only: bool = False
    alias: str | None = None
    """The mark in ``Tensor(a!)``, here ``a!``."""

    @property
    def identifier(self) -> str:
        """The name in Python, where a keyword gains an underscore."""
        return f"{self.name}_" if keyword.iskeyword(self.name) else self.name

    @property
    def base_type(self) -> str:
        return self.type.partition("[")[0].rstrip("?")

    @property
    def is_tensor(self) -> bool:
        """Whether it is a tensor, an optional one, or a list of either."""
        return self.base_type == "Tensor"

    @property
    def is_list(self) -> bool:
        return "[" in self.type

    @property
    def is_optional(self) -> bool:
        return self.type.endswith("?")

    @property
    def is_mutated(self) -> bool:
        return "!" in (self.alias or "")

    @property
    def kernel_annotation(self) -> str:
        """The Python type that a NumPy kernel sees."""
        if self.type == "Generator?":
            return "Generator"
        return _annotation(
            self.type, _IN_KERNELS, "list[{}]" if self.is_tensor else "tuple[{}, ...]"
        )

    @property
    def torch_annotation(self) -> str:
        """The Python type that a function of tensors sees."""
        return _annotation(self.type, _IN_TORCH, "Sequence[{}]")


@dataclass(frozen=True)
class Signature:
    text: str
    """Without the name: ``(Tensor self) -> Tensor``."""
    arguments: tuple[Value, ...]
    """All but the out= arguments of an ATen overload."""
    returns: tuple[Value, ...]

    def __str__(self) -> str:
        return self.text


def _annotation(type_: str, names: dict[str, str], sequence: str) -> str:
    if type_.endswith("?"):
        return f"{_annotation(type_[:-1], names, sequence)} | None"
    if type_.endswith("]"):
        return sequence.format(_annotation(type_.rpartition("[")[0], names, sequence))
    return names.get(type_, "Any")


def value_fields(parsed: Any, keyword_only: bool = False) -> tuple[Any, ...]:
    """The fields of a `Value`, from torchgen's `Argument` or `Return`."""
    alias = str(parsed.annotation) if parsed.annotation else None
    return (
        parsed.name or "",
        str(parsed.type),
        getattr(parsed, "default", None),
        keyword_only,
        alias,
    )


def parse_signature(text: str) -> Signature:
    """Read a custom operator's signature. Raises ValueError with the reason."""
    from torchgen.model import Argument, Return

    # FunctionSchema.parse also enforces ATen's house rules on spacing and on the names of
    # mutated arguments, which do not bind custom operators. So the parts are parsed one by one.
    match = re.fullmatch(r"\((.*)\)\s*->\s*(\S.*)", text.strip(), re.DOTALL)
    if not match:
        raise ValueError("it must read (arguments) -> results, with no name in front")
    results = match[2][1:-1] if match[2][0] == "(" and match[2][-1] == ")" else match[2]
    argument_texts, result_texts = _split(match[1]), _split(results)
    arguments = []
    for index, part in enumerate(argument_texts):
        if part != "*":
            arguments.append(_parse(Argument, part, "*" in argument_texts[:index]))
    returns = tuple(_parse(Return, part, False) for part in result_texts)
    _check_arguments(arguments, argument_texts.count("*"))
    written = ", ".join(result_texts)
    if len(returns) != 1 or returns[0].name:
        written = f"({written})"
    return Signature(f"({', '.join(argument_texts)}) -> {written}", tuple(arguments), returns)


_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\s+|.""", re.DOTALL)


def _split(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes, and give each part the usual spacing."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and depth == 0:
            parts.append("")
        elif token.isspace():
            parts[-1] += "" if parts[-1].endswith(("=", ",", "[")) else " "
        else:
            parts[-1] = (parts[-1].rstrip() if token in ("=", ",", "]") else parts[-1]) + token
    return [part.strip() for part in parts] if text.strip() else []


def _parse(parser: Any, text: str, keyword_only: bool) -> Value:
    declaration, equals, default = text.partition("=")
    try:
        name, type_, _, _, alias = value_fields(parser.parse(declaration))
    except (AssertionError, IndexError, RuntimeError, ValueError):
        raise ValueError(f"cannot read {text!r} as a type and a name") from None
    value = Value(name, type_, default if equals else None, keyword_only, alias)
    if value.base_type not in _IN_TORCH:
        raise ValueError(f"{text!r} has a type that kernels cannot take")
    if name and not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} is not a name")
    if equals and not _DEFAULT.fullmatch(default):
        raise ValueError(f"{default!r} is not a default value")
    return value


_DEFAULT = re.compile(r"""[-+\w.]+|\[[-+\w.,]*\]|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", re.ASCII)


def _check_arguments(arguments: list[Value], stars: int) -> None:
    if stars > 1:
        raise ValueError("it has more than one '*'")
    seen = set()
    defaulted = False
    for argument in arguments:
        if not argument.name:
            raise ValueError(f"the {argument.type} argument has no name")
        if argument.identifier in seen:
            raise ValueError(f"two arguments are called {argument.name!r}")
        if defaulted and argument.default is None and not argument.keyword_only:
            raise ValueError(f"{argument.name!r} has no default, but follows one that has")
        seen.add(argument.identifier)
        defaulted |= argument.default is not None
