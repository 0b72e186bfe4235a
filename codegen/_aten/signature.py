"""An operator's arguments and results, as plain data."""

import keyword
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
TYPES = frozenset(_IN_TORCH)
"""The types of PyTorch's schema language that a kernel can take."""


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
    def alias_name(self) -> str:
        """The part of `alias` that a result shares with the argument it aliases: ``a``, ``a!``."""
        return (self.alias or "").partition("->")[0].strip()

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

    @property
    def returns_view(self) -> bool:
        return any(each.alias and not each.is_mutated for each in self.returns)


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
