"""Custom operators: whether PyTorch can define each, and how it traces it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._aten.signature import Value
from .._errors import Problems
from .defaults import default_of
from .dispatch import is_composite, traced_key
from .operators import ResolvedOperator
from .targets import target_of

# What torch.ops.<namespace> and torch.ops.<namespace>.<name> already have as attributes.
_NAMESPACE_ATTRIBUTES = frozenset({"name", "_dir"})
_PACKET_ATTRIBUTES = frozenset({"default", "op", "overloads", "_dir", "_op", "_schemas"})
_PARSER_WORDS = (
    "Ellipsis False None NoneType True and as assert break class continue def del elif else for "
    "global if import in is not or pass raise return while with"
)


@dataclass(frozen=True)
class Definition:
    operator: ResolvedOperator
    traced_key: str | None
    """The dispatch key whose expression serves fake tensors, in place of an `output` rule."""
    is_composite: bool


def plan_definitions(
    operators: Sequence[ResolvedOperator], problems: Problems
) -> tuple[Definition, ...]:
    custom = [operator for operator in operators if operator.is_custom]
    for operator in custom:
        _check_name(operator, problems)
        _check_signature(operator, problems)
        _check_output(operator, problems)
        if not operator.is_served and not operator.entry.dispatch:
            fix = "Give it 'expr', 'kernel' or 'dispatch'."
            problems.add(operator.entry.where_key(), f"nothing computes {operator.name}", fix)
    return tuple(Definition(each, traced_key(each), is_composite(each)) for each in custom)


def _check_name(operator: ResolvedOperator, problems: Problems) -> None:
    name, _, overload = operator.key.partition(".")
    for word, taken in ((name, _NAMESPACE_ATTRIBUTES), (overload, _PACKET_ATTRIBUTES)):
        if word in taken or word.startswith("__"):
            what = f"torch.ops uses the name '{word}' itself"
            problems.add(operator.entry.where_key(), what, "Choose another.")
    values = (*operator.arguments, *operator.signature.returns)
    for word in (name, overload, *(value.name for value in values)):
        if word in _PARSER_WORDS.split():
            what = f"PyTorch's schema language reserves the word '{word}'"
            problems.add(
                operator.entry.where("signature"), what, f"Write '{word}_', or another name."
            )


def _check_signature(operator: ResolvedOperator, problems: Problems) -> None:
    def refuse(what: str, fix: str) -> None:
        problems.add(operator.entry.where("signature"), what, fix)

    arguments, returns = operator.arguments, operator.signature.returns
    for argument in arguments:
        if argument.default is not None and default_of(argument) is None:
            fix = "Write a plain value of that type. For None, make it optional with '?'."
            refuse(f"{argument.default} is no default for {argument.type} {argument.name}", fix)
    for value in (*arguments, *returns):
        if value.alias and not value.is_tensor:
            refuse(f"{value.type} cannot have the annotation ({value.alias})", "Remove it.")
    marks = [_mark(argument) for argument in arguments if argument.alias]
    if len(set(marks)) < len(marks):
        refuse("two arguments have the same annotation", "Give each its own letter: a!, b!.")
    for result in returns:
        if result.alias and _mark(result) not in marks:
            fix = "Annotate the argument that it is, or is a view of, in the same way."
            refuse(f"no argument has the result's annotation ({result.alias})", fix)
    if any(result.is_mutated and result.type != "Tensor" for result in returns) or any(
        argument.type != "Tensor" and argument.is_mutated and _mark(argument) in map(_mark, returns)
        for argument in arguments
    ):
        refuse("only a plain Tensor can be written and returned", "Leave it out of the results.")

    if len({result.is_mutated for result in returns}) > 1:
        what = (
            "PyTorch cannot trace an operator that returns both a written argument and new results"
        )
        refuse(what, "Leave the written argument out of the results.")

    viewed = [argument for argument in arguments if argument.alias and not argument.is_mutated]
    if viewed or target_of(operator).is_view:
        is_plain_view = (
            viewed == list(arguments[:1])
            and len(marks) == len(returns) == 1
            and arguments[0].type == "Tensor"
            and bool(returns[0].alias)
        )
        if not is_plain_view and not is_composite(operator):
            refuse(
                "PyTorch tracks a view only of the first argument, as the only result",
                "Write (Tensor(a) x, ...) -> Tensor(a), or for several views "
                "(Tensor(a -> *) x, ...) -> Tensor(a)[].",
            )
    if operator.entry.mutates:
        fix = "Say it in the signature, as Tensor(a!), so that autograd and tracing know."
        problems.add(operator.entry.where_key("mutates"), "'mutates' is for ATen's operators", fix)


def _mark(value: Value) -> str:
    return (value.alias or "").partition("->")[0].strip()


def _check_output(operator: ResolvedOperator, problems: Problems) -> None:
    for rule, result in zip(operator.entry.output or (), operator.results, strict=False):
        if rule.like or rule.broadcast or result.alias or operator.pointwise:
            continue
        if rule.shape is not None and rule.dtype is None and not traced_key(operator):
            fix = "Add 'dtype', or 'like' to take an argument's."
            problems.add(rule.where_key("shape"), "the fake kernel needs a dtype too", fix)
