"""The generated package's tables of contracts, one for each file in schemas/aten/."""

from dataclasses import dataclass
from typing import Any

from .._plan.backend import Backend
from .._plan.contracts import PlannedContract
from .._schema.contracts import Roles, stated_contracts
from .._schema.kinds import keys_of
from .outputs import OutputFunction, output_function, uses_of
from .python import fields
from .sources import place


@dataclass(frozen=True)
class _Row:
    place: str
    overloads: tuple[str, ...]
    options: list[str]


@dataclass(frozen=True)
class _Table:
    module: str
    rows: list[_Row]
    functions: list[OutputFunction]
    rule_modules: list[str]
    uses: frozenset[str]


def contracts_context(backend: Backend) -> dict[str, Any]:
    by_file: dict[str, list[PlannedContract]] = {}
    for name, contract in backend.contracts.items():
        # The CPU fallback and autocast read these keys even for an operator that has no ways.
        stated = contract.stated
        is_read = stated.on_host or stated.mutates or stated.on_cpu or stated.unsafe_in_autocast
        if name in backend.served or is_read:
            by_file.setdefault(stated.where().source.path.stem, []).append(contract)
    tables = (_table(name, contracts) for name, contracts in by_file.items())
    return {
        "_contract_tables": [table for table in tables if table.rows],
        "_usual_contract": _roles(stated_contracts().usual),
    }


def _table(module: str, contracts: list[PlannedContract]) -> _Table:
    functions = {
        each.identifier: output_function(f"{each.identifier}_output", each.signature, each.output)
        for each in contracts
        if each.output
    }
    rows = [_row(each, functions.get(each.identifier)) for each in contracts]
    named = (path for each in contracts for path in each.stated.functions.values())
    return _Table(
        module,
        [row for row in rows if row.options],
        list(functions.values()),
        sorted({path.partition(".")[0] for path in named}),
        uses_of(functions.values()),
    )


def _row(contract: PlannedContract, output: OutputFunction | None) -> _Row:
    stated = contract.stated
    options = [f"{key}={path}" for key, path in stated.functions.items()]
    options += [f"output={output.name}"] if output else []
    options += fields(
        uses_pytorch_meta=(stated.meta is None, True),
        structured=(stated.structured, True),
        same_dtype=(stated.same_dtype, ()),
        mutates=(stated.mutates, ()),
        compares=(stated.compares, False),
        writes_expanded=(stated.writes_expanded, False),
        warns_if_expanded=(stated.warns_if_expanded, None),
        keeps_out_shape=(stated.keeps_out_shape, False),
        unsafe_in_autocast=(stated.unsafe_in_autocast, None),
    )
    where = stated.where_key()
    names = tuple(each.name for each in contract.group)
    return _Row(place(where, where.source.path), names, options + _roles(stated))


def _roles(roles: Roles) -> list[str]:
    return fields(**{name: (getattr(roles, name), ()) for name in keys_of(Roles)})
