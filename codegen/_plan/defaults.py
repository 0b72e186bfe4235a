"""The value of an argument's default, which a signature gives as text."""

import ast
import cmath
import re
from dataclasses import dataclass

from .._aten.signature import Value


@dataclass(frozen=True)
class TorchConstant:
    """A dtype, layout or memory format, by its name in the module torch."""

    name: str


@dataclass(frozen=True)
class Default:
    value: TorchConstant | tuple[object, ...] | complex | str | None


_NAMED: dict[tuple[str, str], TorchConstant | int] = {
    ("int", "Mean"): 1,
    ("ScalarType", "float"): TorchConstant("float32"),
    ("ScalarType", "long"): TorchConstant("int64"),
    ("MemoryFormat", "contiguous_format"): TorchConstant("contiguous_format"),
    ("Layout", "strided"): TorchConstant("strided"),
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
_ESCAPE = re.compile(r"""\\([\\'"abfntv]|[01][0-7][0-7])""")
_LIST_WITH_DEFAULT = re.compile(
    r"(int|SymInt|DeviceIndex|float|bool|ScalarType|Layout|MemoryFormat)\[([1-9]\d*)?]"
)


def default_of(argument: Value) -> Default | None:
    """None if the argument has no default that fits its type."""
    text = argument.default
    if text is None or text == "None":
        return Default(None) if text and argument.is_optional else None
    if not argument.is_list and (argument.base_type, text) in _NAMED:
        return Default(_NAMED[argument.base_type, text])
    # Python accepts these spellings, but PyTorch's schema parser refuses or misreads them: other
    # escapes in a string; and elsewhere a leading +, underscores, 0x, 0o, 0b and a trailing comma.
    is_text = argument.base_type == "str"
    if "\\" in _ESCAPE.sub("", text) if is_text else re.search(r"(?<![eE])\+|_|0[xXoObB]|,]", text):
        return None
    # PyTorch reads a list as a default only for a list that is not optional.
    type_ = argument.type if text.startswith("[") else argument.type.removesuffix("?")
    if argument.type == "SymBool" or (argument.is_list and not _LIST_WITH_DEFAULT.fullmatch(type_)):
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
    if not all(_fits_64_bits(item, argument.type) for item in items):
        return None
    return Default(tuple(value) if argument.is_list else value)


def _fits_64_bits(value: complex | str, type_: str) -> bool:
    if isinstance(value, int):
        return abs(value) < 2**1023 if type_ == "float" else -(2**63) <= value < 2**63
    return isinstance(value, str) or cmath.isfinite(value)
