"""The parameters of a generated kernel.

The generator writes each kernel's declaration above it, as a comment that the runtime parses, so a
source file fully describes its kernels. The generator uses this module too, so it must not import
torch.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import product
from typing import NamedTuple

from ..dtypes import IN_KERNELS

VARIABLES = ("T", "U", "V", "Real")
BITS = "bits"
"""A choice of dtypes that means any dtype of 1, 2, 4 or 8 bytes, as an integer of that size."""
MOST_OPTIONS = 16
# OpenCL promises room for 1,024 bytes of arguments, and a tensor takes a pointer beside its word.
MOST_WORDS = 128
BUFFER_COUNTS = (2, 4, 8, 16, 32, 48)
"""How many buffers a kernel that torch.compile prints may take."""

_BITS_DTYPES = ("uint8", "int16", "int32", "int64")
_PARAMETER = re.compile(r"(const )?(\w+) ?(\*)? ?\b(\w+)(?:\[([1-9]\d*)\])?", re.ASCII)
_COMMENT = re.compile(r"^// kernel (\w+\(.*\))((?:; \w+ in [\w ]+)*)$", re.MULTILINE)


class Kind(IntEnum):
    """In the order of the bridge's `KernelParameter::Kind`."""

    TENSOR = 0
    INDEX = 1
    NUMBER = 2
    OPTION = 3
    FAULT = 4


_NAMED_KINDS = {"Index": Kind.INDEX, "option": Kind.OPTION, "Fault": Kind.FAULT}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    type: str
    is_written: bool
    count: int
    """The length of an array parameter, or else 0."""
    word: int
    """The index of its first 64-bit word in a launch. Word 0 is the number of work items."""
    buffer: int

    @property
    def variable(self) -> int | None:
        return VARIABLES.index(self.type) if self.type in VARIABLES else None

    @property
    def dtype(self) -> str | None:
        return self.type if self.type in IN_KERNELS else None


class Choice(NamedTuple):
    """The dtypes that a type variable may take."""

    dtypes: tuple[str, ...] = ()
    takes_bits: bool = False


class Variant(NamedTuple):
    dtypes: tuple[str | None, ...]
    """One for each of `VARIABLES`."""
    options: int
    """A bit for each option, the first one's lowest."""


@dataclass(frozen=True)
class Declaration:
    name: str
    signature: str
    parameters: tuple[Parameter, ...]
    variables: tuple[Choice, ...]
    """The choices for T, U and V."""
    word_count: int
    buffer_count: int

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.parameters if each.kind is Kind.OPTION)

    @property
    def comment(self) -> str:
        choices = (
            f"; {name} in {BITS if choice.takes_bits else ' '.join(choice.dtypes)}"
            for name, choice in zip(VARIABLES, self.variables, strict=False)
            if choice.dtypes
        )
        return f"// kernel {self.signature}{''.join(choices)}"

    def variants(self, held: Container[str] | None = None) -> Iterator[Variant]:
        """Every variant that a launch can ask for, on a device that has the dtypes `held`."""
        choices = [
            # An absent optional tensor gets the first dtype, even if the device lacks it.
            [*choice.dtypes[:1]]
            + [each for each in choice.dtypes[1:] if not held or choice.takes_bits or each in held]
            for choice in self.variables
        ]
        tensors = {each.type for each in self.parameters if each.kind is Kind.TENSOR}
        follows_variables = any("float64" in choice.dtypes for choice in self.variables)
        for dtypes in product(*(listed or (None,) for listed in choices)):
            reals = ["float64" if "float64" in (*dtypes, *tensors) else "float32"]
            if "Real" in tensors and not follows_variables and reals != ["float64"]:
                reals.append("float64")
            for real, options in product(reals, range(2 ** len(self.options))):
                yield Variant((*dtypes, real), options)


def declare(signature: str, dtypes: Mapping[str, Sequence[str]]) -> Declaration:
    """`dtypes` has the choices of each type variable. Raises `ValueError` with the reason."""
    signature = " ".join(signature.split())
    parts = re.fullmatch(r"([A-Za-z_]\w*) ?\((.*)\)", signature, re.ASCII)
    if parts is None:
        raise ValueError(f"{signature!r} does not read like fill(T* out, T value)")
    parameters: list[Parameter] = []
    words, buffers = 1, 0
    for text in parts[2].split(","):
        parameter = _parameter(text.strip(), words, buffers)
        parameters.append(parameter)
        words += 0 if parameter.kind is Kind.OPTION else parameter.count or 1
        buffers += parameter.kind in (Kind.TENSOR, Kind.FAULT)
    if missing := {each.type for each in parameters} & set(VARIABLES[:-1]) - dtypes.keys():
        raise ValueError(
            f'the kernel must say what {min(missing)} may be: {min(missing)}="floating"'
        )
    for name, listed in dtypes.items():
        if name not in VARIABLES[:-1]:
            raise ValueError(f"{name} is not one of the type variables T, U and V")
        if list(listed) != [BITS] and not (listed and set(listed) <= set(IN_KERNELS)):
            raise ValueError(f"{name} must be {BITS}, or some of {', '.join(IN_KERNELS)}")
    if words + buffers > MOST_WORDS:
        raise ValueError(f"the kernel's arguments take more than {MOST_WORDS} words")
    if sum(each.kind is Kind.OPTION for each in parameters) > MOST_OPTIONS:
        raise ValueError(f"the kernel has more than {MOST_OPTIONS} options")
    choices = tuple(
        Choice(_BITS_DTYPES, True) if BITS in listed else Choice(tuple(listed))
        for listed in (dtypes.get(name, ()) for name in VARIABLES[:-1])
    )
    signature = f"{parts[1]}({parts[2].strip()})"
    return Declaration(parts[1], signature, tuple(parameters), choices, words, buffers)


def _parameter(text: str, word: int, buffer: int) -> Parameter:
    if parts := _PARAMETER.fullmatch(text):
        is_const, type_, is_pointer, name, count = parts.groups()
        is_dtype = type_ in VARIABLES or type_ in IN_KERNELS
        kind = _NAMED_KINDS.get(type_, Kind.TENSOR if is_pointer else Kind.NUMBER)
        if type_ == "Scratch" and is_pointer and not count:
            return Parameter(name, Kind.TENSOR, type_, not is_const, 0, word, buffer)
        is_known = is_dtype or (type_ in _NAMED_KINDS and not is_pointer)
        if is_known and (not count or kind is Kind.INDEX):
            return Parameter(name, kind, type_, not is_const, int(count or 0), word, buffer)
    raise ValueError(
        f"{text!r} is no parameter of a kernel. They read like T* out, const int64* index, "
        "Index count, Index sizes[8], Real scale, option LOG and Fault fault"
    )


def declarations_in(source: str) -> dict[str, Declaration]:
    found = {}
    for signature, choices in _COMMENT.findall(source):
        listed = (choice.split() for choice in choices.split(";")[1:])
        declaration = declare(signature, {name: dtypes for name, _, *dtypes in listed})
        found[declaration.name] = declaration
    return found
