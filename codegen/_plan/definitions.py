"""Custom operators: whether PyTorch can define each, and how it traces it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._errors import Problems
from .._schema.expression import Expression
from .defaults import default_of
from .dispatch import EXPLICIT, IMPLICIT, is_composite, traced_key
from .operators import ResolvedOperator
from .targets import target_of

# What torch.ops.<namespace> and torch.ops.<namespace>.<name> already have as attributes.
_NAMESPACE_ATTRIBUTES = frozenset({"name", "_dir"})
_PACKET_ATTRIBUTES = frozenset({"default", "op", "overloads", "_dir", "_op", "_schemas"})
_PARSER_WORDS = (
    "Ellipsis False None NoneType True and as assert break class continue def del elif else for "
    "global if import in is not or pass raise return while with"
)
_NEVER_FROM_KERNELS = frozenset({"Generator", "Layout", "MemoryFormat", "ScalarType"})


@dataclass(frozen=True)
class Definition:
    operator: ResolvedOperator
    traced_key: str | None
    """The dispatch key whose expression serves fake tensors, in place of an `output` rule."""
    is_composite: bool
    computing_keys: tuple[str, ...]
    """The dispatch keys whose expressions compute the operator without using its ways."""

    @property
    def gives_promoted(self) -> bool:
        """Whether each result has the promoted dtype, unless its rule gives another."""
        operator = self.operator
        is_alone = not (operator.entry.expr or operator.entry.kernel)
        return bool(operator.formula) and is_alone and operator.promote != "none"

    @property
    def is_enforced(self) -> bool:
        """Whether the runtime makes each result exactly what the `output` rules say."""
        operator = self.operator
        if self.traced_key or self.computing_keys or operator.function or operator.pointwise:
            return False
        return all(result.type == "Tensor" for result in operator.results) and not any(
            isinstance(rule.memory_format, Expression) for rule in operator.output
        )


def plan_definitions(
    operators: Sequence[ResolvedOperator], problems: Problems
) -> tuple[Definition, ...]:
    custom = [operator for operator in operators if operator.is_custom]
    for operator in custom:
        _check_name(operator, problems)
        _check_signature(operator, problems)
        _check_output(operator, problems)
        if not operator.is_served and not operator.entry.dispatch:
            fix = "Give it 'formula', 'expr', 'kernel' or 'dispatch'."
            problems.add(operator.entry.where_key(), f"nothing computes {operator.name}", fix)
    return tuple(map(_definition, custom))


def uncallable_kernel_notices(operators: Sequence[ResolvedOperator]) -> tuple[str, ...]:
    """Warnings for kernels whose calls will fail.

    They are not errors, because release 0.1.0 generated such schemas, and their other operators
    work.
    """
    problems = Problems()
    for operator in operators:
        if operator.is_custom:
            _check_kernel_arguments(operator, problems)
            _check_kernel_results(operator, problems)
    return tuple(map(str, problems))


def _definition(operator: ResolvedOperator) -> Definition:
    computing = tuple(key for key in ("CPU", EXPLICIT, IMPLICIT) if key in operator.entry.dispatch)
    return Definition(operator, traced_key(operator), is_composite(operator), computing)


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
    marks = [argument.alias_name for argument in arguments if argument.alias]
    returned = {result.alias_name for result in returns}
    if len(set(marks)) < len(marks):
        refuse("two arguments have the same annotation", "Give each its own letter: a!, b!.")
    for result in returns:
        if result.alias and result.alias_name not in marks:
            fix = "Annotate the argument that it is, or is a view of, in the same way."
            refuse(f"no argument has the result's annotation ({result.alias})", fix)
    if any(result.is_mutated and result.type != "Tensor" for result in returns) or any(
        argument.type != "Tensor" and argument.is_mutated and argument.alias_name in returned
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


def _check_kernel_arguments(operator: ResolvedOperator, problems: Problems) -> None:
    for argument in operator.arguments if operator.is_served else ():
        if argument.base_type == "Tensor" and argument.type.count("[") > 1:
            what = f"a kernel cannot take '{argument.name}', a list of lists of tensors"
            fix = "Flatten it, or use a `dispatch` expression for CompositeImplicitAutograd."
            problems.add(operator.entry.where("signature"), what, fix)


def _check_kernel_results(operator: ResolvedOperator, problems: Problems) -> None:
    entry = operator.entry
    for result in operator.results if entry.expr or entry.kernel else ():
        if result.base_type in _NEVER_FROM_KERNELS:
            fix = "Return it from a `dispatch` expression for CompositeImplicitAutograd."
            what = f"a kernel cannot return a {result.type}, except as PyTorch's number for it"
            problems.add(entry.where("signature"), what, fix)
    own = {argument.identifier for argument in operator.arguments}
    if not entry.expr or "out" not in set(entry.expr.names) - own:
        return
    shaped = [rule.gives_shape and not rule.depends_on_data for rule in operator.output]
    if any(result.type not in ("Tensor", "Tensor?") or result.alias for result in operator.results):
        what = "there is no 'out' for a view, a list or a result that is not a tensor"
        problems.add(entry.where("expr"), what, "Return the result.")
    elif not operator.pointwise and sum(shaped) < len(operator.results):
        what = "'out' is made before the kernel runs, but its shape is not known then"
        problems.add(entry.where("expr"), what, "Add an 'output' rule, or return the result.")


def _check_output(operator: ResolvedOperator, problems: Problems) -> None:
    for rule, result in zip(operator.entry.output or (), operator.results, strict=False):
        if rule.like or rule.broadcast or result.alias or operator.pointwise:
            continue
        if rule.shape is not None and rule.dtype is None and not traced_key(operator):
            fix = "Add 'dtype', or 'like' to take an argument's."
            problems.add(rule.where_key("shape"), "the fake kernel needs a dtype too", fix)
