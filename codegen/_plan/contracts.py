"""Fit the contracts to the installed PyTorch's operators."""

from collections.abc import Mapping
from dataclasses import dataclass

from .._aten.catalog import Aten, Overload
from .._aten.signature import Signature
from .._errors import Problems
from .._schema.contracts import RULES, Contract, Roles, stated_contracts
from .._schema.kinds import keys_of
from .arguments import Arguments
from .kernels import Definitions, library_definitions
from .operators import contract_of, forms_of, identifiers_for, results_of
from .outputs import Rule, output_rules

# The keys of a contract whose values are names of arguments.
_NAMING_KEYS = ("operands", "same_dtype", "mutates", *keys_of(Roles))


@dataclass(frozen=True)
class PlannedContract:
    stated: Contract
    group: tuple[Overload, ...]
    identifier: str
    signature: Signature
    output: tuple[Rule, ...]


def plan_contracts(aten: Aten, problems: Problems) -> Mapping[str, PlannedContract]:
    """The contracts by ATen group key. One that does not fit its operator is reported, not kept."""
    stated = stated_contracts().by_name
    identifiers = identifiers_for(list(stated))
    modules = {path.stem: library_definitions(path, problems) for path in RULES.glob("[!_]*.py")}
    planned = {}
    for name, contract in stated.items():
        before = len(problems)
        if aten.group_key(name, contract.where_key(), problems) is None:
            continue
        group = aten.group(name)
        if contract_of(group) is not contract:
            problems.add(
                contract.where_key(), f"a second contract for {group[0].name}", "Keep one."
            )
        forms, signature = forms_of(group)
        arguments = Arguments(signature, problems)
        for key in _NAMING_KEYS:
            arguments.find_all(getattr(contract, key) or (), contract, key)
        output = output_rules(contract, arguments, results_of(signature, forms), problems)
        _check_functions(contract, signature, modules, problems)
        if len(problems) == before:
            planned[group[0].name] = PlannedContract(
                contract, group, identifiers[name], signature, output
            )
    return planned


def _check_functions(
    contract: Contract,
    signature: Signature,
    modules: Mapping[str, Definitions | None],
    problems: Problems,
) -> None:
    for key, path in contract.functions.items():
        module, function = path.split(".")
        arity = (modules.get(module) or {}).get(function)
        if not (arity and arity[0] <= len(signature.arguments) <= arity[1]):
            what = f"rules/{module}.py has no function {function} that takes {signature}"
            problems.add(contract.where(key), what, "Define it there, or name another.")
