"""`import`: turn the input of torchgen's gen_backend_stubs, or of Ascend's fork, into a schema."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .._aten.catalog import Aten, installed_aten
from .._aten.forms import aten_forms, why_no_kernel
from .._aten.names import why_refused
from .._errors import Location, Problems, quoted
from .._plan.operators import identifiers_for, served_by_contracts
from .._schema.document import Node, read_document
from .._schema.kinds import INVALID, ListOf, Text
from .drafts import refused_lines, unfinished

_CUSTOM_LISTS = ("custom", "custom_autograd")
_KERNEL_LISTS = ("supported", "full_codegen", "autograd")
_FALLBACK_LISTS = {"tocpu": "allow", "unsupported": "error"}
_LISTS = (*_CUSTOM_LISTS, *_KERNEL_LISTS, *_FALLBACK_LISTS)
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
    "quant": "the generated backend has no quantized tensors",
}
_FUNC = re.compile(r"\s*(?:aten::)?(?P<name>[\w.]{1,200})\s*(?P<signature>\(.*)?", re.A | re.S)


@dataclass
class Conversion:
    groups: dict[str, list[str]] = field(default_factory=dict)
    """For each ATen entry, the overloads that it stands for."""
    fallbacks: dict[str, str] = field(default_factory=dict)
    """The mode of each ATen entry that has no kernel."""
    signatures: dict[str, str] = field(default_factory=dict)
    """The signature of each custom operator."""
    methods: set[str] = field(default_factory=set)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """For each reason, what could not be carried over."""

    def leave(self, what: str, reason: str) -> None:
        if what not in self.left_out.setdefault(reason, []):
            self.left_out[reason].append(what)


@dataclass(frozen=True)
class _Item:
    name: str
    signature: str | None
    is_method: bool


def read_stubs(file: Path) -> tuple[str, Conversion]:
    """The backend's name in the file, and the file's content converted for a schema."""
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
        if key in _OTHER_KEYS:
            conversion.leave(f"the key {key}", _OTHER_KEYS[key])
        elif key not in ("backend", *_LISTS):
            problems.unknown(node.key_location, "key", key, (*_LISTS, *_OTHER_KEYS))
    # The order of _LISTS matters: `supported` may name a custom operator again, and a kernel wins
    # over a fallback mode.
    for listing in filter(fields.__contains__, _LISTS):
        for item in _items(fields[listing], conversion, problems):
            if listing in _CUSTOM_LISTS:
                _convert_custom(item, conversion)
            elif item.name in aten or item.name not in conversion.signatures:
                _convert_operator(item.name, listing, aten, conversion)
            if listing.endswith("autograd") and _has_kernel(item.name, aten, conversion):
                stand_in = (
                    "it has none" if item.name in conversion.signatures else "PyTorch's applies"
                )
                reason = f"its formula is in C++; {stand_in} until you write 'derivatives'"
                conversion.leave(f"the gradient of {item.name}", reason)
    return conversion


def _items(listing: Node, conversion: Conversion, problems: Problems) -> Iterator[_Item]:
    """An item is a name, or a mapping whose `func` is a name or a whole signature."""
    for node in listing.value if isinstance(listing.value, list) else [listing]:
        if node.value is None:
            continue
        options = node.value if isinstance(node.value, dict) else {"func": node}
        if "func" not in options:
            problems.add(
                node.location,
                "expected text, or a mapping with 'func'",
                "Write '- NAME' or '- func: NAME'.",
            )
        elif (func := Text().read(options["func"], problems)) is INVALID:
            pass
        elif match := _FUNC.fullmatch(func):
            for key in sorted(options.keys() - {"func", "variants"}):
                conversion.leave(f"the option {key}", "it directs a generator of C++")
            variants = options.get("variants")
            words = ListOf(Text()).read(variants, problems) if variants and variants.value else ()
            is_method = words is not INVALID and any("method" in word for word in words)
            yield _Item(match["name"], match["signature"], is_method)
        else:
            conversion.leave(quoted(func), "it is not the name of an operator")


def _has_kernel(name: str, aten: Aten, conversion: Conversion) -> bool:
    in_aten = name in aten and aten.group(name)[0].name in conversion.groups
    return in_aten or name in conversion.signatures


def _convert_custom(item: _Item, conversion: Conversion) -> None:
    if item.signature is None:
        conversion.leave(item.name, "a custom operator needs a signature")
    elif conversion.signatures.setdefault(item.name, item.signature) != item.signature:
        conversion.leave(f"a second {item.name}", "the first has another signature")
    elif item.is_method:
        conversion.methods.add(item.name)


def _convert_operator(name: str, listing: str, aten: Aten, conversion: Conversion) -> None:
    if name not in aten:
        conversion.leave(name, "the installed PyTorch has no such operator")
        return
    group = aten.group(name)
    if reason := why_no_kernel(group, aten_forms(group)[0], served_by_contracts()):
        conversion.leave(name, f"it {reason}")
        return
    key, mode = group[0].name, _FALLBACK_LISTS.get(listing)
    if key not in conversion.groups and mode:
        conversion.fallbacks[key] = mode
    if conversion.fallbacks.get(key) != mode:
        conversion.leave(
            f"{name} under {listing}", "it shares an entry with a form in another list"
        )
    elif name not in conversion.groups.setdefault(key, []):
        conversion.groups[key].append(name)


def usable_name(backend: str, conversion: Conversion) -> str:
    name = "".join(char for char in backend.lower() if "a" <= char <= "z" or char == "_")[:40]
    if reason := why_refused(name):
        name = f"my_{name or 'device'}"
        conversion.leave(f"the name {backend}: using {name} (choose one with --name)", reason)
    return name


def schema_text(name: str, conversion: Conversion) -> str:
    """The schema as YAML. An entry that would not generate is moved to `conversion.left_out`."""
    head = ["schema_version: 1", "ops:"]
    entries = _entries(conversion)
    comments: list[str] = []
    # One fault can hide another, so this goes on until nothing is refused.
    while refused := refused_lines([*head, *entries.values()], name):
        for index, problem in sorted(refused.items()):
            key = list(entries)[index - len(head)]
            if key in conversion.methods and "method" in problem.what:
                conversion.methods.remove(key)
                conversion.leave(f"the method of {key}", problem.what)
            else:
                conversion.signatures.pop(key, None)
                conversion.groups.pop(key, None)
                conversion.leave(f"{key}, left as a comment", problem.what)
                comments.append(unfinished(entries[key], problem))
        entries = _entries(conversion)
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
    return "\n".join([*lines, *entries.values(), *comments]) + "\n"


def _entries(conversion: Conversion) -> dict[str, str]:
    """The YAML line of each entry, by the operator's name."""
    identifiers = identifiers_for([*conversion.groups, *conversion.signatures])
    # Names that start with two underscores are Python's own.
    functions = {key: re.sub("^__", "op_", each) for key, each in identifiers.items()}
    entries = {}
    for key in sorted(conversion.groups):
        short, mode = key.removeprefix("aten::"), conversion.fallbacks.get(key)
        way = f"fallback: {mode}" if mode else f"kernel: aten.{functions[key]}"
        entries[key] = f"  {key if short in conversion.signatures else short}: {{{way}}}"
    for key, signature in sorted(conversion.signatures.items()):
        text = yaml.safe_dump(signature, default_style='"', width=math.inf).strip()
        method = ", method: true" * (key in conversion.methods)
        entries[key] = f"  {key}: {{signature: {text}, kernel: custom.{functions[key]}{method}}}"
    return entries
