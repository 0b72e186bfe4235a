"""The C prototype of a device kernel, from its operator's signature."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .._aten.signature import Value
from .operators import ResolvedOperator

_WORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl complex concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum errno
    explicit export extern false float for friend goto I if inline int int32_t int64_t linux long
    mutable namespace new noexcept not not_eq NULL nullptr operator or or_eq private protected
    public register reinterpret_cast requires restrict return short signed size_t sizeof static
    static_assert static_cast struct switch template this thread_local throw true try typedef
    typeid typename typeof uint64_t union unix unsigned using virtual void volatile wchar_t while
    xor xor_eq
"""
_RESERVED = frozenset(_WORDS.split())

_C_TYPES = {
    "int": "int64_t",
    "SymInt": "int64_t",
    "DeviceIndex": "int64_t",
    "float": "double",
    "bool": "bool",
    "SymBool": "bool",
    "Scalar": "BgScalar",
    "ScalarType": "BgDType",
    "int[]": "BgInts",
    "SymInt[]": "BgInts",
    "bool[]": "BgInts",
    "float[]": "BgFloats",
    "Tensor[]": "BgTensors",
    "Tensor?[]": "BgTensors",
}
_TENSOR = "const BgTensor*"
_LEFT_OUT = ("Device", "Layout", "MemoryFormat")
"""The runtime has acted on these before a kernel is called."""


@dataclass(frozen=True)
class Parameter:
    name: str
    """In C."""
    type: str | None
    """None if C has no type for the value."""
    position: int
    """Among the operator's arguments, followed by its results."""
    value: Value

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def unpacked(self) -> str:
        """Its value in an invoker, where `arguments` holds a pointer for each position."""
        pointer = f"arguments[{self.position}]"
        return pointer if str(self.type).endswith("*") else f"*(const {self.type}*){pointer}"


def is_reserved(name: str) -> bool:
    """Whether C, C++ or driver.h has a use for the name."""
    return name in _RESERVED or bool(re.match(r"bg_|Bg[A-Z]|BG_", name))


def parameters_of(operator: ResolvedOperator) -> tuple[Parameter, ...]:
    """Those after `device` and `stream`: the arguments, then a tensor for each result."""
    results = operator.results
    unnamed = ["out"] if len(results) == 1 else [f"out{index}" for index in range(len(results))]
    wanted = [argument.name for argument in operator.arguments]
    wanted += [result.name or name for result, name in zip(results, unnamed, strict=True)]
    values = zip(_free_names(wanted), (*operator.arguments, *results), strict=True)
    return tuple(
        Parameter(name, _c_type(value), position, value)
        for position, (name, value) in enumerate(values)
        if value.base_type not in _LEFT_OUT or position >= len(operator.arguments)
    )


def _free_names(wanted: Iterable[str]) -> Iterator[str]:
    taken = {"device", "stream"}
    for name in wanted:
        free = f"_{name}" if is_reserved(name) and name not in _RESERVED else name
        while free in taken or free in _RESERVED:
            free += "_"
        taken.add(free)
        yield free


def _c_type(value: Value) -> str | None:
    spelled = re.sub(r"\[\d*\]", "[]", value.type).removesuffix("?")
    if special := {"Tensor": _TENSOR, "str": "const char*", "Generator": "uint64_t"}.get(spelled):
        return special
    plain = _C_TYPES.get(spelled)
    return f"const {plain}*" if plain and value.is_optional else plain
