"""The schema's keys. Reading, validation and the JSON Schema all follow from these classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import dtypes
from .expression import Expression
from .kinds import (
    EMPTY,
    Boolean,
    ByShape,
    ByteSize,
    Cases,
    Choice,
    Code,
    Data,
    EitherFunction,
    FunctionPath,
    Integer,
    ListOf,
    MapOf,
    Name,
    Record,
    RecordOf,
    ShortRecord,
    Text,
    Tolerance,
    key,
)

SCHEMA_VERSION = 1

_NAMES = ListOf(Name())
_MODES = ("allow", "warn", "error")
_FALLBACK = Choice("fallback mode", *_MODES)
_STAGING = Choice("staging mode", *_MODES)
_AUTOGRAD_FALLBACK = Choice("autograd fallback", "warn", "error")
_DTYPE = Choice("dtype", *dtypes.DTYPES, aliases=dtypes.SPELLINGS)
_DTYPES = ListOf(Choice("dtype", *dtypes.GROUPS, *dtypes.DTYPES, aliases=dtypes.SPELLINGS))
_IN_DRIVERS_FOLDER = "a file in the driver's folder, and a name in it: sdk.start"
_OWNERS = FunctionPath(_IN_DRIVERS_FOLDER)
_C_OR_PYTHON = EitherFunction(_IN_DRIVERS_FOLDER)


@dataclass(frozen=True, kw_only=True)
class Backend(Record):
    name: str = key(Text(), "The device's name, such as acme.", required=True)
    # PyTorch keeps a device's index in a signed byte.
    devices: int = key(Integer(1, 127), "How many devices there are.", 1)
    capacity: int | None = key(ByteSize(), "The memory of each device, such as 2GiB.")
    dtypes: tuple[str, ...] | None = key(_DTYPES, "The chip's dtypes. Any other is refused.")
    narrow: Mapping[str, str] = key(MapOf(_DTYPE), "{int64: int32} holds int64 as int32.", EMPTY)
    autocast_dtype: str | None = key(_DTYPE, "What torch.autocast casts to by default.")

    @property
    def package(self) -> str:
        return f"torch_{self.name}"


@dataclass(frozen=True, kw_only=True)
class Driver(Record):
    sources: tuple[str, ...] = key(ListOf(Text()), "The C or C++ files to compile.", ())
    copy_from: str | None = key(Text(), "The folder of the sources, if it is outside the project.")
    compile_flags: tuple[str, ...] = key(
        ListOf(Text()), "Compiler flags, such as -I$SDK/include.", ()
    )
    link_flags: tuple[str, ...] = key(ListOf(Text()), "Linker flags, such as -lOpenCL.", ())
    library: str | None = key(Text(), "A shared library that is already built.")
    python: str | None = key(_OWNERS, "A driver that is a Python class, as module.Class.")
    language: str | None = key(Name(), "Generate kernels in c, opencl, or your own language.")


@dataclass(frozen=True, kw_only=True)
class Accuracy(Record):
    rtol: float = key(Tolerance(), "The error allowed, relative to the right value.", 0.0)
    atol: float = key(Tolerance(), "The absolute error allowed.", 0.0)


@dataclass(frozen=True, kw_only=True)
class Layout(Record):
    nbytes: str = key(_C_OR_PYTHON, "Gives the size of a packed tensor.", "", required=True)
    pack: str = key(_C_OR_PYTHON, "Packs a dense tensor.", "", required=True)
    unpack: str = key(_C_OR_PYTHON, "Gives a packed tensor's values back.", "", required=True)
    contiguous: bool = key(Boolean(), "False if these functions accept any strides.", True)


@dataclass(frozen=True, kw_only=True)
class Hooks(Record):
    before_driver: str | None = key(_OWNERS, "A function to call before the driver is loaded.")
    device_module: str | None = key(Name(), "A module whose public names join torch.<name>.")
    compile: str | None = key(_OWNERS, "A function that compiles graphs for torch.compile.")


@dataclass(frozen=True, kw_only=True)
class DeviceFunction(Record):
    function: str = key(Name(), "The name of the C function.", "")
    python: str = key(_OWNERS, "A Python module.function, in place of a C function.", "")
    dtypes: tuple[str, ...] = key(
        _DTYPES, "The dtypes that its tensors may have.", (), required=True
    )


_COLLECTIVE = ListOf(RecordOf(DeviceFunction))


@dataclass(frozen=True, kw_only=True)
class Collectives(Record):
    connect: str | None = key(_OWNERS, "Returns the `group` argument of the collectives.")
    all_reduce: tuple[DeviceFunction, ...] = key(_COLLECTIVE, "Combines all ranks' tensors.", ())
    broadcast: tuple[DeviceFunction, ...] = key(_COLLECTIVE, "Copies one rank's tensor to all.", ())
    all_gather: tuple[DeviceFunction, ...] = key(_COLLECTIVE, "Joins all ranks' tensors.", ())
    reduce_scatter: tuple[DeviceFunction, ...] = key(_COLLECTIVE, "Combines, and scatters.", ())
    all_to_all: tuple[DeviceFunction, ...] = key(_COLLECTIVE, "Sends each rank an equal part.", ())


@dataclass(frozen=True, kw_only=True)
class DeviceKernel(DeviceFunction):
    dtypes_of: Mapping[str, tuple[str, ...]] = key(
        MapOf(_DTYPES), "Other dtypes for single tensors, by their names in the prototype.", EMPTY
    )
    contiguous: bool = key(Boolean(), "False if the kernel accepts any strides.", True)
    inplace_safe: bool = key(Boolean(), "A result may be the first tensor's own memory.", False)
    layouts: Mapping[str, str] = key(MapOf(Name()), "The layout of each packed argument.", EMPTY)
    metadata: Mapping[str, tuple[str, ...]] = key(
        MapOf(_NAMES), "The fields of tensor_metadata that it takes, for each argument.", EMPTY
    )
    accuracy: Accuracy | None = key(RecordOf(Accuracy), "How exact this function's results are.")
    deterministic: bool | None = key(Boolean(), "False if its results can differ between runs.")


@dataclass(frozen=True, kw_only=True)
class Launcher(Record):
    function: str = key(FunctionPath(), "module.function under kernels/.", "", required=True)
    dtypes: tuple[str, ...] | None = key(_DTYPES, "The dtypes that it accepts.")
    contiguous: bool = key(Boolean(), "True if its tensors must be contiguous.", False)
    inplace_safe: bool = key(Boolean(), "A result may be the first tensor's own memory.", False)
    when_empty: bool = key(Boolean(), "True if it is called for an empty result too.", False)
    accuracy: Accuracy | None = key(RecordOf(Accuracy), "How exact its results are.")
    deterministic: bool | None = key(Boolean(), "False if its results can differ between runs.")


@dataclass(frozen=True, kw_only=True)
class Fused(Record):
    call: Expression | None = key(
        Code(), "A torch expression that gives the result.", required=True
    )
    when: Expression | None = key(Code(), "A torch expression: whether `call` serves a call.")


@dataclass(frozen=True, kw_only=True)
class OutputRule(Record):
    like: str | None = key(Name(), "The argument whose shape, dtype and stride order it has.")
    broadcast: tuple[str, ...] | None = key(_NAMES, "The arguments that broadcast to it.")
    shape: Expression | tuple[Expression, ...] | None = key(
        ByShape(Code(), ListOf(Code())), "A torch expression for the shape, or one for each size."
    )
    dtype: Expression | None = key(Code(), "A dtype, an argument or a torch expression.")
    memory_format: Expression | tuple[str, ...] | None = key(
        ByShape(Code(), _NAMES), "Channels-last if any of these arguments is; or an expression."
    )


@dataclass(frozen=True, kw_only=True)
class Facts(Record):
    """The keys that an entry shares with a contract."""

    output: tuple[OutputRule, ...] | None = key(
        ListOf(RecordOf(OutputRule)), "The result's shape and dtype; a list for several results."
    )
    pointwise: bool | None = key(Boolean(), "The operands broadcast to the result's shape.")
    promote: str | None = key(
        Choice("promotion", "common", "float", "none"), "How the operands are cast first."
    )
    operands: tuple[str, ...] | None = key(_NAMES, "The arguments that take part in promotion.")
    same_dtype: tuple[str, ...] = key(_NAMES, "Tensors that must share a dtype.", ())
    mutates: tuple[str, ...] = key(_NAMES, "Tensors written though the signature is silent.", ())
    widen: bool | None = key(Boolean(), "Half types arrive as float32.")
    out_dtype: str | None = key(
        Choice("out_dtype", "exact", "cast", "any"), "What dtype an out= tensor may have."
    )


@dataclass(frozen=True, kw_only=True)
class Entry(Facts):
    formula: Expression | Mapping[str, Expression] | None = key(
        ByShape(Code(), Cases(Code())),
        "An expression for one element of the result, or one for each group of dtypes.",
    )
    expr: Expression | None = key(Code(), "The kernel, as a NumPy expression of the arguments.")
    kernel: str | None = key(FunctionPath(), "The kernel, as module.function under kernels/.")
    device_kernel: tuple[DeviceKernel, ...] = key(
        ListOf(RecordOf(DeviceKernel)), "Hand-written functions, tried before the kernel.", ()
    )
    launcher: Launcher | None = key(
        ShortRecord(Launcher, "function"), "A Python function that launches generated kernels."
    )
    fused: Fused | None = key(
        ShortRecord(Fused, "call"), "Routes one of PyTorch's composites to the chip's operator."
    )
    signature: str | None = key(Text(), "Defines a new operator, such as (Tensor x) -> Tensor.")
    description: str | None = key(Text(), "What the operator does; becomes its docstring.")
    decompose: bool = key(Boolean(), "Serve it with PyTorch's decomposition.", False)
    dispatch: Mapping[str, Expression] = key(
        MapOf(Code()), "A torch expression for each dispatch key.", EMPTY
    )
    fallback: str | None = key(_FALLBACK, "This operator's CPU fallback mode.")

    dtypes: tuple[str, ...] | None = key(_DTYPES, "The dtypes that the kernel accepts.")
    inplace_safe: bool = key(Boolean(), "out may be the first tensor's own memory.", False)
    accuracy: Accuracy | None = key(RecordOf(Accuracy), "How exact its results are.")
    deterministic: bool = key(Boolean(), "False if its results can differ between runs.", True)

    derivatives: Mapping[str, Expression | tuple[bool, ...]] = key(
        MapOf(ByShape(Code(), ListOf(Boolean()))),
        "A torch expression for the gradient of each argument, or the tangent of a result.",
        EMPTY,
    )
    gradcheck: bool = key(Boolean(), "False if the gradient is inexact on purpose.", True)
    examples: tuple[Mapping[str, Any], ...] = key(
        ListOf(MapOf(Data())), "Arguments with which the generated tests call it.", ()
    )
    autograd_fallback: str | None = key(
        _AUTOGRAD_FALLBACK, "What backward does if this operator has no formula."
    )
    autocast: str | None = key(
        Choice("autocast policy", "lower_precision", "fp32", "promote", "banned"),
        "How torch.autocast treats the operator.",
    )
    method: bool | str = key(Data(), "Add a Tensor method: true, or its name.", False)
    module: str | None = key(Name(), "The name of an nn.Module class that calls the operator.")

    vars: Mapping[str, Any] = key(MapOf(Data()), "Your own fields, for your templates.", EMPTY)


@dataclass(frozen=True, kw_only=True)
class MetadataField(Record):
    type: str = key(
        Choice("type", "str", "int", "float", "bool"),
        "One of str, int, float and bool.",
        "str",
        required=True,
    )
    default: Any = key(Data(), "The value that a new tensor has.")


@dataclass(frozen=True, kw_only=True)
class Schema(Record):
    """A schema with its bases merged in."""

    schema_version: int = key(Integer(1, SCHEMA_VERSION), "The version of this format: 1.", 1)
    backend: Backend = key(RecordOf(Backend), "Write 'backend: {name: acme}'.", required=True)
    extends: tuple[str, ...] = key(ListOf(Text()), "numpy, portable, or paths of schemas.", ())
    driver: Driver | None = key(RecordOf(Driver), "Your own driver, in place of host memory.")
    layouts: Mapping[str, Layout] = key(
        MapOf(RecordOf(Layout)), "The packed layouts that device kernels can ask for.", EMPTY
    )
    hooks: Hooks | None = key(RecordOf(Hooks), "Functions and modules of your own.")
    collectives: Collectives | None = key(RecordOf(Collectives), "The device's own collectives.")
    fallback: str = key(_FALLBACK, "What happens when an operator has no kernel.", "warn")
    staging: str = key(_STAGING, "What happens when work would be copied to the host.", "allow")
    autograd_fallback: str | None = key(
        _AUTOGRAD_FALLBACK, "What backward does at an operator that has no formula."
    )
    ops: Mapping[str, Entry] = key(MapOf(RecordOf(Entry)), "The operators, by name.", EMPTY)
    """After merging, an ATen entry's key is its group's qualified name: ``aten::add.Tensor``."""
    tensor_metadata: Mapping[str, MetadataField] = key(
        MapOf(RecordOf(MetadataField)), "Fields that each tensor carries.", EMPTY
    )
    autoload: bool = key(Boolean(), "Once installed, `import torch` loads the backend.", False)
    templates: tuple[str, ...] = key(ListOf(Text()), "Folders of your own templates.", ())
    vars: Mapping[str, Any] = key(MapOf(Data()), "Your own values, for your templates.", EMPTY)
