"""The installed PyTorch's operators, as torchgen groups them."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .._cache import cached
from .._errors import Location, Problems, quoted
from .._installation import package_folder
from . import signature
from .signature import Signature, Value, value_fields

_FORMS = ("functional", "mutable", "inplace", "out")


@dataclass(frozen=True)
class Overload:
    name: str
    """Qualified, such as ``aten::add_.Tensor``."""
    form: str
    """functional, inplace, out, or mutable: one that writes to arguments other than self."""
    signature: Signature
    dispatch_keys: frozenset[str]
    """The keys for which PyTorch has a kernel of its own."""
    tags: frozenset[str]
    structured: bool
    formula_needs: tuple[str, ...] | None
    """None, unless this is a CompositeImplicitAutograd operator that also has derivative formulas.

    Those formulas apply once a device has a kernel for the operator. This lists the operators that
    the formulas call and that have no CPU kernel.
    """

    @property
    def is_generated(self) -> bool:
        return "generated" in self.tags

    @property
    def is_composite(self) -> bool:
        return any(
            key.startswith("Composite") and not key.endswith("NestedTensor")
            for key in self.dispatch_keys
        )

    @property
    def is_implicit(self) -> bool:
        return "CompositeImplicitAutograd" in self.dispatch_keys


class Aten:
    def __init__(self, groups: dict[str, list[Any]]) -> None:
        self._groups = groups
        self._keys = {row[0]: key for key, rows in groups.items() for row in rows}

    def __contains__(self, name: str) -> bool:
        return name.removeprefix("aten::") in self._keys

    def keys(self) -> list[str]:
        """The qualified key of every group."""
        return [f"aten::{key}" for key in self._groups]

    def group(self, name: str) -> tuple[Overload, ...]:
        """The overloads that are forms of the same operator as `name`, functional first."""
        return tuple(map(_overload, self._groups[self._keys[name.removeprefix("aten::")]]))

    def group_key(self, written: str, location: Location, problems: Problems) -> str | None:
        name = written.strip().removeprefix("aten::").removesuffix(".default")
        if name in self._keys:
            return f"aten::{self._keys[name]}"
        base = name.partition(".")[0]
        overloads = {
            key: None for each, key in self._keys.items() if each.partition(".")[0] == base
        }
        if overloads:
            what = "has no default overload" if name == base else "has no such overload"
            fix = f"Name one of: {', '.join(overloads)}."
            problems.add(location, f"{quoted(base)} {what}", fix)
        else:
            nearest = problems.nearest(name, self._groups)
            fix = f"{nearest} To define a new operator, give it a signature."
            problems.add(location, f"unknown operator {quoted(name)}", fix.strip())
        return None


def _overload(row: list[Any]) -> Overload:
    name, form, text, arguments, returns, keys, tags, structured, needs = row
    parsed = Signature(
        text, tuple(Value(*each) for each in arguments), tuple(Value(*each) for each in returns)
    )
    needs = None if needs is None else tuple(f"aten::{each}" for each in needs)
    return Overload(
        f"aten::{name}", form, parsed, frozenset(keys), frozenset(tags), structured, needs
    )


@cache
def installed_aten() -> Aten:
    folder = package_folder("torchgen") / "packaged"
    sources = (
        folder / "ATen" / "native" / "native_functions.yaml",
        folder / "ATen" / "native" / "tags.yaml",
        folder / "autograd" / "derivatives.yaml",
    )
    code = (Path(__file__), Path(signature.__file__))
    return Aten(cached("aten", (*sources, *code), lambda: _parse_groups(*sources)))


def _parse_groups(functions: Path, tags: Path, derivatives: Path) -> dict[str, list[Any]]:
    from torchgen.gen import parse_native_yaml
    from torchgen.native_function_generation import pre_group_native_functions

    parsed = parse_native_yaml(str(functions), str(tags))
    dispatch_keys: dict[Any, list[str]] = {}
    for key, index in parsed.backend_indices.items():
        for name in index.index:
            dispatch_keys.setdefault(name, []).append(str(key))
    on_cpu = re.compile("CPU|Composite.*Autograd(NonFunctional)?")
    absent = {
        str(name) for name, keys in dispatch_keys.items() if not any(map(on_cpu.fullmatch, keys))
    } - {str(each.func.name) for each in parsed.native_functions if each.structured_delegate}
    called = _called_by_formulas(derivatives)
    groups = {}
    for group in pre_group_native_functions(parsed.native_functions).values():
        rows = [_row(each, dispatch_keys.get(each.func.name, [])) for each in group.values()]
        for row in rows:
            has_both = "CompositeImplicitAutograd" in row[5] and row[0] in called
            row.append(sorted(called[row[0]] & absent) if has_both else None)
        rows.sort(key=lambda row: _FORMS.index(row[1]))
        groups[rows[0][0]] = rows
    return groups


def _called_by_formulas(derivatives: Path) -> dict[str, set[str]]:
    """The functions that each overload's derivative formulas call, if those serve all devices."""
    import yaml
    from torchgen.yaml_utils import YamlLoader

    return {
        entry.pop("name").partition("(")[0]: set(re.findall(r"(\w+)\(", str(entry)))
        for entry in yaml.load(derivatives.read_bytes(), YamlLoader)
        if "dispatch" not in entry
    }


def _row(function: Any, dispatch_keys: list[str]) -> list[Any]:
    schema = function.func
    arguments = [value_fields(each) for each in schema.arguments.flat_positional]
    arguments += [value_fields(each, True) for each in schema.arguments.flat_kwarg_only]
    return [
        str(schema.name),
        schema.kind().name,
        str(schema).removeprefix(str(schema.name)),
        arguments,
        [value_fields(each) for each in schema.returns],
        dispatch_keys,
        sorted(function.tags),
        function.structured,
    ]
