"""The contracts in schemas/aten/: what PyTorch fixes about its operators, whoever computes them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from .._errors import Problems
from .._installation import SCHEMAS
from .document import Node, read_document
from .kinds import EMPTY, Boolean, FunctionPath, ListOf, MapOf, Name, Record, RecordOf, Text, key
from .model import Facts

FOLDER = SCHEMAS / "aten"
RULES = FOLDER / "rules"

_NAMES = ListOf(Name())


class _Meta(FunctionPath):
    def convert(self, node: Node, problems: Problems) -> Any:
        return node.value if node.value == "none" else super().convert(node, problems)


@dataclass(frozen=True, kw_only=True)
class Roles(Record):
    """The keys that list argument names to give those arguments a role."""

    on_host: tuple[str, ...] = key(_NAMES, "Tensors that may lie on the CPU.", ())
    scalars_on_host: tuple[str, ...] = key(_NAMES, "Tensors that may lie on the CPU if 0-d.", ())
    wraps: tuple[str, ...] = key(_NAMES, "Numbers that wrap round in an integer dtype.", ())
    may_overlap: tuple[str, ...] = key(_NAMES, "Tensors that may lie in an output's memory.", ())
    apart: tuple[str, ...] = key(_NAMES, "Tensors that may not even be the output itself.", ())
    enables_writes: tuple[str, ...] = key(_NAMES, "Flags without which only outputs change.", ())


@dataclass(frozen=True, kw_only=True)
class Usual(Roles):
    """The roles that an argument has in every ATen operator, by its name alone."""

    scalar_operands: tuple[str, ...] = key(_NAMES, "Numbers that take part in promotion.", ())
    selectors: tuple[str, ...] = key(_NAMES, "Tensors that take no part in promotion.", ())


@dataclass(frozen=True, kw_only=True)
class Contract(Facts, Roles):
    check: str | None = key(FunctionPath(), "Raises for arguments that PyTorch refuses.")
    meta: str | None = key(_Meta(), "Gives the results, in place of PyTorch's meta function.")
    structured: bool = key(Boolean(), "False if its C++ meta function must not be used.", True)

    compares: bool = key(Boolean(), "A number is rounded to the operands' dtype first.", False)
    writes_expanded: bool = key(Boolean(), "Its output may be an expanded tensor.", False)
    warns_if_expanded: str | None = key(Name(), "Like writes_expanded, but warn with this name.")
    keeps_out_shape: bool = key(Boolean(), "An out= of the right count keeps its shape.", False)
    unsafe_in_autocast: str | None = key(Text(), "Autocast bans it; what to tell the user.")

    prologue: str | None = key(FunctionPath(), "Resizes arguments, or gives a sparse result.")
    unusable_composite: bool = key(Boolean(), "PyTorch's composite fails on this device.", False)
    composite: str | None = key(FunctionPath(), "Serves it with other operators.")
    on_cpu: str | None = key(FunctionPath(), "Computes it on the CPU, which lacks the operator.")
    reaches: str | None = key(Text(), "The operator that its composite only hands over to.")

    @property
    def functions(self) -> dict[str, str]:
        """The functions in schemas/aten/rules/ that this contract names, by contract key."""
        keys = ("check", "meta", "prologue", "composite", "on_cpu")
        named = {name: getattr(self, name) for name in keys}
        return {name: path for name, path in named.items() if path not in (None, "none")}


@dataclass(frozen=True, kw_only=True)
class _File(Record):
    usual: Usual | None = key(RecordOf(Usual), "What holds for every operator.")
    ops: Mapping[str, Contract] = key(MapOf(RecordOf(Contract)), "By any overload's name.", EMPTY)


@dataclass(frozen=True)
class Contracts:
    usual: Usual
    by_name: Mapping[str, Contract]
    """Keyed by the qualified overload name under which each contract is written."""

    def find(self, overloads: Iterable[str]) -> Contract | None:
        """The contract of the operator that has these overloads."""
        return next((self.by_name[name] for name in overloads if name in self.by_name), None)


@cache
def stated_contracts() -> Contracts:
    problems = Problems()
    paths = sorted(FOLDER.glob("*.yaml"))
    files = [RecordOf(_File).read(read_document(path, problems), problems) for path in paths]
    by_name: dict[str, Contract] = {}
    for name, contract in (item for file in files for item in file.ops.items()):
        if by_name.setdefault(f"aten::{name}", contract) is not contract:
            problems.add(contract.where_key(), f"a second contract for {name}", "Keep one.")
    problems.raise_if_any()
    return Contracts(next(file.usual for file in files if file.usual), by_name)
