"""`import`: turn the input of torchgen's gen_backend_stubs into a schema."""

from dataclasses import dataclass, field
from pathlib import Path

from .._aten.catalog import Aten, installed_aten
from .._aten.forms import aten_forms, why_no_kernel
from .._aten.names import why_refused
from .._errors import Location, Problems
from .._plan.operators import identifiers_for
from .._schema.document import Node, read_document
from .._schema.kinds import INVALID, ListOf, Text

_OPERATOR_LISTS = ("supported", "full_codegen", "autograd")
_NO_CPP = "the generated backend has no C++ operator class"
_NO_IR = "the generated backend runs eagerly, and has no lazy-tensor IR"
_OTHER_KEYS = {
    "class_name": _NO_CPP,
    "cpp_namespace": _NO_CPP,
    "extra_headers": _NO_CPP,
    "device_guard": "the runtime always sets the device",
    "use_out_as_primary": "one kernel gives the functional, in-place and out= forms",
    "symint": "kernels receive plain integers",
    "ir_gen": _NO_IR,
    "non_native": _NO_IR,
}


@dataclass
class Conversion:
    groups: dict[str, list[str]] = field(default_factory=dict)
    """For each entry, the overloads that it stands for."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """For each reason, what could not be carried over."""

    def leave(self, what: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(what)


def read_stubs(file: Path) -> tuple[str, Conversion]:
    """The file's name for its backend, and what a schema can hold of the rest."""
    problems = Problems()
    fields = _read(file, problems)
    conversion = _convert(fields, installed_aten(), problems)
    problems.raise_if_any()
    return str(fields["backend"].value), conversion


def _read(file: Path, problems: Problems) -> dict[str, Node]:
    root = read_document(file, problems)
    fields = root.value if isinstance(root.value, dict) else {}
    if "backend" not in fields or not isinstance(fields["backend"].value, str):
        fix = "Such a file starts like 'backend: XLA', and lists operators under 'supported'."
        problems.add(Location(root.location.source), "not an input of gen_backend_stubs", fix)
        problems.raise_if_any()
    return fields


def _convert(fields: dict[str, Node], aten: Aten, problems: Problems) -> Conversion:
    conversion = Conversion()
    for key, node in fields.items():
        if key in _OPERATOR_LISTS:
            names = () if node.value is None else ListOf(Text()).read(node, problems)
            for name in () if names is INVALID else names:
                _convert_operator(name.strip().removeprefix("aten::"), key, aten, conversion)
        elif key in _OTHER_KEYS:
            conversion.leave(f"the key {key}", _OTHER_KEYS[key])
        elif key != "backend":
            problems.unknown(node.key_location, "key", key, (*_OPERATOR_LISTS, *_OTHER_KEYS))
    return conversion


def _convert_operator(name: str, listing: str, aten: Aten, conversion: Conversion) -> None:
    if name not in aten:
        conversion.leave(name, "the installed PyTorch has no such operator")
        return
    group = aten.group(name)
    if reason := why_no_kernel(group, aten_forms(group)[0]):
        conversion.leave(name, f"it {reason}")
        return
    overloads = conversion.groups.setdefault(group[0].name, [])
    if name not in overloads:
        overloads.append(name)
    if listing == "autograd":
        reason = "its formula is in C++; PyTorch's applies until you write 'derivatives'"
        conversion.leave(f"the gradient of {name}", reason)


def usable_name(backend: str, conversion: Conversion) -> str:
    name = "".join(char for char in backend.lower() if "a" <= char <= "z" or char == "_")[:40]
    if reason := why_refused(name):
        name = f"my_{name or 'device'}"
        conversion.leave(f"the name {backend}: using {name} (choose one with --name)", reason)
    return name


def schema_text(name: str, conversion: Conversion) -> str:
    identifiers = identifiers_for(list(conversion.groups))
    lines = [
        "schema_version: 1",
        "",
        "backend:",
        f'  name: "{name}"',
        "",
        "# With 'extends: numpy' here, an entry that you remove is served by the built-in kernel.",
        "",
        "ops:",
    ]
    for key in sorted(conversion.groups):
        # Names that start with two underscores are Python's own.
        function = identifiers[key]
        function = f"op{function[1:]}" if function.startswith("__") else function
        lines.append(f"  {key.removeprefix('aten::')}: {{kernel: aten.{function}}}")
    return "\n".join(lines) + "\n"
