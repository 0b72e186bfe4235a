"""What a device kernel takes, from its operator's signature."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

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


class Kind(Enum):
    """The kinds of value that driver.h can pass."""

    TENSOR = auto()
    TENSORS = auto()
    INT = auto()
    INTS = auto()
    FLOAT = auto()
    FLOATS = auto()
    BOOL = auto()
    SCALAR = auto()
    DTYPE = auto()
    TEXT = auto()
    SEED = auto()
    OPEN_RESULT = auto()


@dataclass(frozen=True)
class Passed:
    kind: Kind
    by_pointer: bool
    is_written: bool = False
    """True for a result that the kernel writes through a pointer: a number, or an open result."""


_KINDS = {
    "Tensor": Kind.TENSOR,
    **dict.fromkeys(("Tensor[]", "Tensor?[]"), Kind.TENSORS),
    **dict.fromkeys(("int", "SymInt", "DeviceIndex"), Kind.INT),
    **dict.fromkeys(("int[]", "SymInt[]", "bool[]"), Kind.INTS),
    "float": Kind.FLOAT,
    "float[]": Kind.FLOATS,
    **dict.fromkeys(("bool", "SymBool"), Kind.BOOL),
    "Scalar": Kind.SCALAR,
    "ScalarType": Kind.DTYPE,
    "str": Kind.TEXT,
    "Generator": Kind.SEED,
}
_NUMBERS = (Kind.INT, Kind.FLOAT, Kind.BOOL, Kind.SCALAR)
_LEFT_OUT = ("Device", "Layout", "MemoryFormat")
"""Argument types that a kernel never gets, because the runtime has already applied them."""


@dataclass(frozen=True)
class Parameter:
    name: str
    """Unique in the prototype, and not reserved in C or C++. The key `dtypes_of` uses this name."""
    type: Passed | None
    """None if driver.h cannot pass the value."""
    position: int
    """Its index in the list of the operator's arguments, then its results, then metadata fields."""
    value: Value


def is_reserved(name: str) -> bool:
    """Whether C, C++ or driver.h has a use for the name."""
    return name in _RESERVED or bool(re.match(r"bg_|Bg[A-Z]|BG_", name))


def parameters_of(
    operator: ResolvedOperator, open_results: Container[int] = (), fields: Sequence[Value] = ()
) -> tuple[Parameter, ...]:
    """The parameters after `device` and `stream`: the arguments, the results and the `fields`."""
    results = operator.results
    unnamed = ["out"] if len(results) == 1 else [f"out{index}" for index in range(len(results))]
    wanted = [argument.name for argument in operator.arguments]
    wanted += [result.name or name for result, name in zip(results, unnamed, strict=True)]
    wanted += [field.name for field in fields]
    types = [
        *map(_passed, operator.arguments),
        *(_passed_result(result, index in open_results) for index, result in enumerate(results)),
        *map(_passed, fields),
    ]
    values = zip(_free_names(wanted), types, (*operator.arguments, *results, *fields), strict=True)
    return tuple(
        Parameter(name, type_, position, value)
        for position, (name, type_, value) in enumerate(values)
        if value.base_type not in _LEFT_OUT or position >= len(operator.arguments)
    )


def _passed_result(result: Value, is_open: bool) -> Passed | None:
    if result.type == "Tensor":
        return Passed(Kind.OPEN_RESULT, True, is_written=True) if is_open else _passed(result)
    kind = _KINDS.get(result.type)
    return Passed(kind, True, is_written=True) if kind in _NUMBERS else None


def _free_names(wanted: Iterable[str]) -> Iterator[str]:
    taken = {"device", "stream"}
    for name in wanted:
        free = f"_{name}" if is_reserved(name) and name not in _RESERVED else name
        while free in taken or free in _RESERVED:
            free += "_"
        taken.add(free)
        yield free


def _passed(value: Value) -> Passed | None:
    kind = _KINDS.get(re.sub(r"\[\d*\]", "[]", value.type).removesuffix("?"))
    if kind is None:
        return None
    # A call without a generator still gets a seed, from the device's default generator.
    may_be_absent = value.is_optional and kind is not Kind.SEED
    return Passed(kind, by_pointer=may_be_absent or kind in (Kind.TENSOR, Kind.TEXT))
