"""Turn `output` rules into calls of the runtime's vocabulary."""

from dataclasses import dataclass

from .._aten.signature import Value
from .._errors import Location, Problems
from .._schema import dtypes
from .._schema.expression import TORCH_MODULES, Expression
from .._schema.model import Entry, OutputRule
from .arguments import Arguments


@dataclass(frozen=True)
class Call:
    """A call of a function in the generated package's `_runtime/outputs.py`."""

    function: str
    arguments: tuple[str, ...]


def output_calls(
    entry: Entry, arguments: Arguments, results: tuple[Value, ...], problems: Problems
) -> tuple[Call, ...]:
    if entry.output is None:
        return ()
    if len(entry.output) != len(results):
        problems.add(
            entry.where_key("output"),
            f"{len(entry.output)} output rule(s) for {len(results)} result(s)",
            "Give a list with one rule for each result, and {} where there is none.",
        )
    return tuple(_call(rule, arguments, problems) for rule in entry.output)


def gives_shape(entry: Entry) -> bool:
    return any(rule.like or rule.broadcast or rule.shape is not None for rule in entry.output or ())


def _call(rule: OutputRule, arguments: Arguments, problems: Problems) -> Call:
    if rule.broadcast is not None and (rule.like or rule.shape is not None or not rule.broadcast):
        what = "'broadcast' needs arguments, and cannot go with 'like' or 'shape'"
        problems.add(rule.where_key("broadcast"), what, "Give the shape in one way.")
    options = []
    if isinstance(rule.shape, tuple):
        sizes = [_checked(size, arguments, problems) for size in rule.shape]
        options.append(f"shape=[{', '.join(sizes)}]")
    elif rule.shape is not None:
        options.append(f"shape={_checked(rule.shape, arguments, problems)}")
    if rule.dtype is not None:
        options.append(f"dtype={_dtype(rule.dtype, arguments, problems)}")
    if isinstance(rule.memory_format, tuple):
        sources = _tensors(rule, "memory_format", rule.memory_format, arguments)
        options.append(f"layout=_rules.suggested_format({', '.join(sources)})")
    elif rule.memory_format is not None:
        options.append(f"layout={_layout(rule.memory_format, arguments, problems)}")

    if rule.broadcast:
        return Call(
            "broadcast", (*_tensors(rule, "broadcast", rule.broadcast, arguments), *options)
        )
    if rule.like:
        source = arguments.find(rule.like, rule.where("like"), tensor=True)
        return Call("like", (source.identifier if source else "None", *options))
    return Call("Output", tuple(options))


def _tensors(rule: OutputRule, key: str, names: tuple[str, ...], arguments: Arguments) -> list[str]:
    found = arguments.find_all(names, rule, key, tensor=True)
    return [f"*{each.identifier}" if each.is_list else each.identifier for each in found]


def _checked(expression: Expression, arguments: Arguments, problems: Problems) -> str:
    expression.check_names((*arguments.identifiers, *TORCH_MODULES), problems)
    return expression.text


def _dtype(expression: Expression, arguments: Arguments, problems: Problems) -> str:
    text = expression.text
    if argument := arguments.get(text):
        return _dtype_of(argument, expression.location, problems)
    if text in dtypes.SPELLINGS:
        return f"torch.{dtypes.SPELLINGS[text]}"
    if text.isidentifier():
        known = (*dtypes.DTYPES, *arguments.identifiers)
        problems.unknown(expression.location, "dtype or argument", text, known)
        return text
    return _checked(expression, arguments, problems)


def _dtype_of(argument: Value, location: Location, problems: Problems) -> str:
    name = argument.identifier
    if argument.type == "Tensor?":
        return f"None if {name} is None else {name}.dtype"
    if argument.type in ("Tensor", "Tensor[]"):
        return f"{name}[0].dtype" if argument.is_list else f"{name}.dtype"
    if argument.base_type != "ScalarType":
        what = f"'{argument.name}' is {argument.type}, which gives no dtype"
        problems.add(location, what, "Name a Tensor or ScalarType argument, or a dtype.")
    return name


def _layout(expression: Expression, arguments: Arguments, problems: Problems) -> str:
    argument = arguments.get(expression.text)
    if argument and argument.is_tensor:
        return f"_rules.suggested_format({'*' * argument.is_list}{argument.identifier})"
    return _checked(expression, arguments, problems)
