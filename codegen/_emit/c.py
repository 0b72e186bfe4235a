"""A device kernel's parameters, in C."""

from collections.abc import Iterable

from .._plan.device_kernels import ResolvedKernel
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
    Kind.OPEN_RESULT: "BgResult",
}
_ON_A_STREAM = ("int32_t device", "BgStream stream")
_LAYOUT_FUNCTIONS = {
    "nbytes": ("size_t", ["const BgTensor* dense"]),
    "pack": ("BgStatus", [*_ON_A_STREAM, "const BgTensor* dense", "const BgTensor* packed"]),
    "unpack": ("BgStatus", [*_ON_A_STREAM, "const BgTensor* packed", "const BgTensor* dense"]),
}


def layout_function(role: str) -> tuple[str, list[str]]:
    """The return type and the parameters of a layout's `nbytes`, `pack` or `unpack`."""
    return _LAYOUT_FUNCTIONS[role]


def declarations(parameters: Iterable[Parameter]) -> list[str]:
    own = (f"{_type(each)} {each.name}" for each in parameters)
    return [*_ON_A_STREAM, *own]


def unpacked(parameters: Iterable[Parameter]) -> list[str]:
    """A kernel's arguments in an invoker, where `arguments` holds a pointer for each position."""
    values = ["device", "stream"]
    for each in parameters:
        type_, pointer = _type(each), f"arguments[{each.position}]"
        if each.type and each.type.is_written:
            pointer = f"({type_}){pointer}"
        values.append(pointer if type_.endswith("*") else f"*(const {type_}*){pointer}")
    return values


def _type(parameter: Parameter) -> str:
    assert parameter.type is not None
    name = _TYPES[parameter.type.kind]
    if parameter.type.is_written:
        return f"{name}*"
    return f"const {name}*" if parameter.type.by_pointer else name


def promises(kernel: ResolvedKernel) -> list[str]:
    """What the kernel can rely on, in sentences for its comment."""
    by_dtypes: dict[tuple[str, ...], list[str]] = {}
    accepted = (*kernel.argument_dtypes.values(), *filter(None, kernel.result_dtypes.values()))
    tensors = [each.name for each in kernel.parameters if each.value.is_tensor]
    for name, names in zip(tensors, accepted, strict=True):
        by_dtypes.setdefault(names, []).append(name)
    layout = "are contiguous" if kernel.entry.contiguous else "may have any strides"
    shape = ", and have the result's shape" if kernel.operator.pointwise else ""
    return [
        *(f"{', '.join(names)}: {' or '.join(kinds)}." for kinds, names in by_dtypes.items()),
        f"Tensors {layout}{shape}.",
        *(f"{name} is packed as '{packed}'." for name, packed in kernel.layouts.items()),
        *(
            f"Allocate {each.name} once you know its sizes."
            for each in kernel.parameters
            if each.type and each.type.kind is Kind.OPEN_RESULT
        ),
    ]
