"""The arguments with which the generated tests call an operator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._aten.signature import Value
from .._emit.literals import python
from .._errors import Location, Problems
from .._schema.expression import TORCH_MODULES, parse_expression
from .._schema.model import Schema
from .dispatch import traced_key
from .operators import ResolvedOperator
from .targets import Target, default_source, names_in, target_of, unique

_PLAIN_TYPES = ("int", "SymInt", "DeviceIndex", "float", "Scalar", "bool", "SymBool", "str")
# Not 0 or 1, with which a formula that forgets the argument would pass.
_ANY_NUMBER = "0.7"


@dataclass(frozen=True)
class Examples:
    operator: ResolvedOperator
    target: Target
    calls: Mapping[str, Mapping[str, str]]
    """An expression for each argument, by the name of the function that makes them."""
    checks: tuple[str, ...]
    """The parts of opcheck that apply."""
    dtype: str
    """The widest floating dtype that its kernel takes."""


def examples(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> Mapping[str, object]:
    found = []
    taken: set[str] = set()
    for operator in operators:
        entry, target = operator.entry, target_of(operator)
        calls = [_given(operator, index, problems) for index in range(len(entry.examples))]
        if not (operator.is_custom or entry.derivatives):
            continue
        named = {
            unique(f"example_{number}_of_{operator.identifier}", taken): call
            for number, call in enumerate(calls or _guessed(target), start=1)
        }
        is_narrow = operator.is_custom and "float64" not in (operator.dtypes or ["float64"])
        dtype = "torch.float32" if is_narrow else "torch.float64"
        found.append(Examples(operator, target, named, _checks(operator), dtype))
    every_call = (call for each in found for call in each.calls.values())
    return {
        "_examples": found,
        "_example_uses": names_in(source for call in every_call for source in call.values()),
    }


def _checks(operator: ResolvedOperator) -> tuple[str, ...]:
    # PyTorch cannot bind an argument that is named like a Python keyword, nor pass it by name.
    escaped = [each for each in operator.arguments if each.name != each.identifier]
    is_traceable = _is_traceable(operator)
    applies = {
        "test_schema": not escaped,
        "test_faketensor": is_traceable,
        "test_aot_dispatch_dynamic": is_traceable
        and not any(each.keyword_only for each in escaped),
    }
    return tuple(check for check in applies if applies[check])


def _is_traceable(operator: ResolvedOperator) -> bool:
    if traced_key(operator) or operator.pointwise or target_of(operator).is_view:
        return True
    rules = operator.entry.output or ()
    shaped = [rule for rule in rules if rule.like or rule.broadcast or rule.shape is not None]
    return len(shaped) == len(operator.results)


def _given(operator: ResolvedOperator, index: int, problems: Problems) -> dict[str, str]:
    entry = operator.entry
    arguments = {each.name: each for each in target_of(operator).signature.arguments}
    given = entry.examples[index]
    for name in given.keys() - arguments.keys():
        problems.unknown(entry.where_key("examples", index, name), "argument", name, arguments)
    call = {}
    for name, argument in arguments.items():
        if name in given:
            location = entry.where("examples", index, name)
            call[name] = _source(argument, given[name], location, problems)
        elif argument.default is None and argument.is_optional:
            call[name] = "None"
        elif argument.default is None:
            what = f"the example has no value for '{name}'"
            problems.add(entry.where("examples", index), what, "Add one.")
    return call


def _source(argument: Value, value: Any, location: Location, problems: Problems) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(_source(argument, item, location, problems) for item in value)}]"
    if not isinstance(value, str) or argument.base_type == "str":
        return python(value)
    try:
        expression = parse_expression(value, location)
    except ValueError as reason:
        fix = "Write a torch expression, in quotes if it has a comma: 'torch.randn(3, 4)'."
        problems.add(location, f"not a valid expression: {reason}", fix)
        return "None"
    expression.check_names(TORCH_MODULES, problems)
    return expression.text


def _guessed(target: Target) -> list[dict[str, str]]:
    arguments = target.signature.arguments
    full = {each.name: guess for each in arguments if (guess := _guess(each))}
    absent = {each.name: "None" for each in arguments if each.type == "Tensor?"}
    return [full, full | absent] if absent else [full]


def _guess(argument: Value) -> str | None:
    kind = argument.base_type
    if argument.is_tensor:
        is_index = argument.name in ("index", "indices")
        is_mask = argument.name in ("mask", "condition")
        item = (
            "torch.tensor([2, 0, 1])" if is_index else "_sample() > 0" if is_mask else "_sample()"
        )
        return f"[{item}, {item}]" if argument.is_list else item
    if argument.type in ("float", "Scalar"):
        return _ANY_NUMBER
    if default_source(argument):
        return None
    if argument.is_optional:
        return "None"
    if kind not in _PLAIN_TYPES or kind == "str":
        return "torch.float64" if kind == "ScalarType" else None
    item = "True" if "ool" in kind else "0" if "dim" in argument.name else "2"
    return f"[{item}]" if argument.is_list else item
