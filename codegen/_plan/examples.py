"""The arguments with which the generated tests call an operator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias

from .._aten.signature import Value
from .._errors import Location, Problems
from .._formula.functions import FLOATING
from .._schema.expression import TORCH_MODULES, Expression, parse_expression
from .defaults import TorchConstant, default_of
from .device_dtypes import DeviceDTypes
from .dispatch import traced_key
from .operators import ResolvedOperator
from .outputs import Rule
from .targets import Target, target_of

_PLAIN_TYPES = ("int", "SymInt", "DeviceIndex", "float", "Scalar", "bool", "SymBool", "str")
# Not 0 or 1, with which a formula that forgets the argument would pass.
_ANY_NUMBER = 0.7


class Sample(Enum):
    """A tensor that the tests make up."""

    VALUES = auto()
    INTEGERS = auto()
    INDEX = auto()
    MASK = auto()


Example: TypeAlias = "Expression | Sample | TorchConstant | list[Example] | float | str | None"


@dataclass(frozen=True)
class Examples:
    operator: ResolvedOperator
    calls: tuple[Mapping[str, Example], ...]
    """The arguments of each call, by name."""
    checks: tuple[str, ...]
    """The parts of opcheck that apply."""
    dtype: str
    """The dtype to test in: float64 if both the kernel and the device have it, else float32."""


def plan_examples(
    operators: Sequence[ResolvedOperator], held: DeviceDTypes, problems: Problems
) -> tuple[Examples, ...]:
    found = []
    for operator in operators:
        entry, target = operator.entry, target_of(operator)
        calls = [_given(operator, index, problems) for index in range(len(entry.examples))]
        if not (operator.is_custom or entry.derivatives):
            continue
        calls = calls or _guessed(target, _values(operator))
        taken = operator.formula.dtypes if operator.formula else operator.dtypes
        is_narrow = operator.is_custom and "float64" not in (taken or ["float64"])
        dtype = "float32" if is_narrow or not held.has("float64") else "float64"
        found.append(Examples(operator, tuple(calls), _checks(operator), dtype))
    return tuple(found)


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
    entry = operator.entry
    formulas = (each for each in entry.derivatives.values() if isinstance(each, Expression))
    traced = (entry.dispatch[key] for key in entry.dispatch if key not in ("CPU", "PrivateUse1"))
    if any("get_metadata" in each.text for each in (*formulas, *traced)):
        return False
    if traced_key(operator) or target_of(operator).is_view:
        return True
    rules = operator.output or [None] * len(operator.results)
    return all(
        _is_described(operator, *each) for each in zip(operator.results, rules, strict=False)
    )


def _is_described(operator: ResolvedOperator, result: Value, rule: Rule | None) -> bool:
    """Whether the `output` rule gives the fake kernel all of a result's metadata."""
    if rule and "preserve_format" in str(rule.memory_format):
        return False
    is_list = bool(rule and rule.like and rule.like.is_list)
    has_shape = operator.pointwise or bool(rule and rule.gives_shape)
    return result.is_tensor and result.is_list == is_list and has_shape


def _given(operator: ResolvedOperator, index: int, problems: Problems) -> dict[str, Example]:
    entry = operator.entry
    arguments = {each.name: each for each in target_of(operator).signature.arguments}
    given = entry.examples[index]
    for name in given.keys() - arguments.keys():
        problems.unknown(entry.where_key("examples", index, name), "argument", name, arguments)
    call: dict[str, Example] = {}
    for name, argument in arguments.items():
        if name in given:
            location = entry.where("examples", index, name)
            call[name] = _read(argument, given[name], location, problems)
        elif argument.default is None and argument.is_optional:
            call[name] = None
        elif argument.default is None:
            what = f"the example has no value for '{name}'"
            problems.add(entry.where("examples", index), what, "Add one.")
    return call


def _read(argument: Value, value: Any, location: Location, problems: Problems) -> Example:
    if isinstance(value, tuple):
        return [_read(argument, item, location, problems) for item in value]
    if not isinstance(value, str) or argument.base_type == "str":
        return value
    try:
        expression = parse_expression(value, location)
    except ValueError as reason:
        fix = "Write a torch expression, in quotes if it has a comma: 'torch.randn(3, 4)'."
        problems.add(location, f"not a valid expression: {reason}", fix)
        return None
    expression.check_names(TORCH_MODULES, problems)
    return expression


def _values(operator: ResolvedOperator) -> Sample:
    """What a made-up tensor holds, unless its name says that it is an index or a mask."""
    taken = operator.formula.dtypes if operator.formula else FLOATING
    return (
        Sample.VALUES if taken & FLOATING else Sample.INTEGERS if taken - {"bool"} else Sample.MASK
    )


def _guessed(target: Target, values: Sample) -> list[dict[str, Example]]:
    arguments = target.signature.arguments
    full: dict[str, Example] = {}
    for each in arguments:
        guess = _guess(each, values)
        if guess is not None or (each.is_optional and not default_of(each)):
            full[each.name] = guess
    absent: dict[str, Example] = {each.name: None for each in arguments if each.type == "Tensor?"}
    return [full, full | absent] if absent else [full]


def _guess(argument: Value, values: Sample) -> Example:
    """A made-up value. None if the argument has a default, is optional, or has no obvious value."""
    kind = argument.base_type
    if argument.is_tensor:
        is_index = argument.name in ("index", "indices")
        is_mask = argument.name in ("mask", "condition")
        sample = Sample.INDEX if is_index else Sample.MASK if is_mask else values
        return [sample, sample] if argument.is_list else sample
    if argument.type in ("float", "Scalar"):
        return _ANY_NUMBER if values is Sample.VALUES else 2
    if default_of(argument) or argument.is_optional:
        return None
    if kind not in _PLAIN_TYPES or kind == "str":
        return TorchConstant("float64") if kind == "ScalarType" else None
    item = True if "ool" in kind else 0 if "dim" in argument.name else 2
    return [item] if argument.is_list else item
