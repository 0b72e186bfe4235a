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


def promises(kernel: ResolvedKernel) -> list[str]:
    """What the kernel can rely on, in sentences for its comment."""
    by_dtypes: dict[tuple[str, ...], list[str]] = {}
    accepted = (*kernel.argument_dtypes.values(), *kernel.result_dtypes.values())
    tensors = [each.name for each in kernel.parameters if each.value.is_tensor]
    for name, names in zip(tensors, accepted, strict=True):
        by_dtypes.setdefault(names, []).append(name)
    layout = "are contiguous" if kernel.entry.contiguous else "may have any strides"
    shape = ", and have the result's shape" if kernel.operator.pointwise else ""
    return [
        *(f"{', '.join(names)}: {' or '.join(kinds)}." for kinds, names in by_dtypes.items()),
        f"Tensors {layout}{shape}.",
    ]
