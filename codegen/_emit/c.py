"""A device kernel's parameters, in C."""

from collections.abc import Iterable

from .._plan.prototypes import Kind, Parameter

_TYPES = {
    Kind.TENSOR: "BgTensor",
    Kind.TENSORS: "BgTensors",
    Kind.INT: "int64_t",
    Kind.INTS: "BgInts",
    Kind.FLOAT: "double",
    Kind.FLOATS: "BgFloats",
    Kind.BOOL: "bool",
    Kind.SCALAR: "BgScalar",
    Kind.DTYPE: "BgDType",
    Kind.TEXT: "char",
    Kind.SEED: "uint64_t",
}


def declarations(parameters: Iterable[Parameter]) -> list[str]:
    own = (f"{_type(each)} {each.name}" for each in parameters)
    return ["int32_t device", "BgStream stream", *own]


def unpacked(parameters: Iterable[Parameter]) -> list[str]:
    """A kernel's arguments in an invoker, where `arguments` holds a pointer for each position."""
    values = ["device", "stream"]
    for each in parameters:
        type_, pointer = _type(each), f"arguments[{each.position}]"
        values.append(pointer if type_.endswith("*") else f"*(const {type_}*){pointer}")
    return values


def _type(parameter: Parameter) -> str:
    assert parameter.type is not None
    name = _TYPES[parameter.type.kind]
    return f"const {name}*" if parameter.type.by_pointer else name
