"""Check `output` rules, and look up the arguments that they name."""

import ast
from dataclasses import dataclass

from .._aten.signature import Value
from .._errors import Problems
from .._schema import dtypes
from .._schema.expression import TORCH_MODULES, Expression
from .._schema.model import Facts, OutputRule
from .arguments import Arguments


@dataclass(frozen=True)
class Rule:
    """What is known of one result."""

    like: Value | None
    broadcast: tuple[Value, ...]
    shape: Expression | tuple[Expression, ...] | None
    dtype: Expression | Value | str | None
    """A `str` is a dtype's name."""
    memory_format: Expression | tuple[Value, ...] | None

    @property
    def gives_dtype(self) -> bool:
        return bool(self.like or self.broadcast or self.dtype)

    @property
    def gives_shape(self) -> bool:
        return bool(self.like or self.broadcast) or self.shape is not None

    @property
    def depends_on_data(self) -> bool:
        """Whether a size is written as None."""
        if isinstance(self.shape, tuple):
            sizes = [size.tree for size in self.shape]
        else:
            nodes = ast.walk(self.shape.tree) if self.shape else ()
            sizes = [size for node in nodes if isinstance(node, ast.List) for size in node.elts]
        return any(isinstance(size, ast.Constant) and size.value is None for size in sizes)


def output_rules(
    facts: Facts, arguments: Arguments, results: tuple[Value, ...], problems: Problems
) -> tuple[Rule, ...]:
    if facts.output is None:
        return ()
    if len(facts.output) != len(results):
        problems.add(
            facts.where_key("output"),
            f"{len(facts.output)} output rule(s) for {len(results)} result(s)",
            "Give a list with one rule for each result, and {} where there is none.",
        )
    return tuple(_rule(rule, arguments, problems) for rule in facts.output)


def _rule(rule: OutputRule, arguments: Arguments, problems: Problems) -> Rule:
    if rule.broadcast is not None and (rule.like or rule.shape is not None or not rule.broadcast):
        what = "'broadcast' needs arguments, and cannot go with 'like' or 'shape'"
        problems.add(rule.where_key("broadcast"), what, "Give the shape in one way.")
    for size in rule.shape if isinstance(rule.shape, tuple) else filter(None, [rule.shape]):
        _checked(size, arguments, problems)
    return Rule(
        like=arguments.find(rule.like, rule.where("like"), tensor=True) if rule.like else None,
        broadcast=tuple(arguments.find_all(rule.broadcast or (), rule, "broadcast", tensor=True)),
        shape=rule.shape,
        dtype=_dtype(rule.dtype, arguments, problems) if rule.dtype else None,
        memory_format=_memory_format(rule, arguments, problems),
    )


def _checked(expression: Expression, arguments: Arguments, problems: Problems) -> Expression:
    expression.check_names((*arguments.identifiers, *TORCH_MODULES), problems)
    return expression


def _dtype(
    expression: Expression, arguments: Arguments, problems: Problems
) -> Expression | Value | str:
    text = expression.text
    if argument := arguments.get(text):
        if (
            argument.type not in ("Tensor", "Tensor?", "Tensor[]")
            and argument.base_type != "ScalarType"
        ):
            what = f"'{argument.name}' is {argument.type}, which gives no dtype"
            fix = "Name a Tensor or ScalarType argument, or a dtype."
            problems.add(expression.location, what, fix)
        return argument
    if text in dtypes.SPELLINGS:
        return dtypes.SPELLINGS[text]
    if text.isidentifier():
        known = (*dtypes.DTYPES, *arguments.identifiers)
        problems.unknown(expression.location, "dtype or argument", text, known)
        return expression
    return _checked(expression, arguments, problems)


def _memory_format(
    rule: OutputRule, arguments: Arguments, problems: Problems
) -> Expression | tuple[Value, ...] | None:
    given = rule.memory_format
    if isinstance(given, tuple):
        return tuple(arguments.find_all(given, rule, "memory_format", tensor=True))
    if given is None:
        return None
    argument = arguments.get(given.text)
    return (argument,) if argument and argument.is_tensor else _checked(given, arguments, problems)
