"""The keys `derivatives` and `autograd_fallback`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .._aten.signature import Value
from .._errors import Location, Problems
from .._schema.expression import TORCH_MODULES, Expression
from .._schema.model import Schema
from . import vocabulary
from .derived import derive, has_derived_gradient
from .dispatch import check_functional, is_composite
from .operators import ResolvedOperator
from .targets import target_of

_DIFFERENTIABILITY = "output_differentiability"
_AUTOMATIC = ("auto_linear", "auto_element_wise")


@dataclass(frozen=True)
class Backward:
    """One backward formula, which gives the gradients of `arguments`."""

    arguments: tuple[Value, ...]
    parameters: Mapping[str, Value]
    """The names that the expression reads. Only these are saved for backward."""
    described: frozenset[str]
    """The parameters of which the expression reads only the shape, dtype or device."""
    expression: Expression


@dataclass(frozen=True)
class Linear:
    """`auto_linear`: the operator itself, applied to the tangents."""

    parameter_of: Mapping[str, str]
    """For each argument, the name of its tangent, or the argument's own name if it has none."""


@dataclass(frozen=True)
class ElementWise:
    """`auto_element_wise`: the operator's one backward formula, with the tangent as `grad`."""

    tangent: str


@dataclass(frozen=True)
class Forward:
    """The tangent of a result."""

    result: str
    rule: Expression | Linear | ElementWise
    parameters: Mapping[str, Value]
    """The names that `rule` reads if it is an expression. Empty for an automatic rule."""


@dataclass(frozen=True)
class Derivatives:
    operator: ResolvedOperator
    backward: tuple[Backward, ...]
    forward: tuple[Forward, ...]
    non_differentiable: tuple[str, ...]
    results: vocabulary.Results
    non_differentiable_results: tuple[str, ...]
    missing: str
    """What backward does for an argument that has no formula."""
    is_derived: bool = False
    """Whether the gradients were derived from the entry's `formula`."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The tensor arguments that are not declared non-differentiable."""
        arguments = target_of(self.operator).signature.arguments
        tensors = (each.name for each in arguments if each.is_tensor)
        return tuple(name for name in tensors if name not in self.non_differentiable)


@dataclass(frozen=True)
class Autograd:
    derivatives: tuple[Derivatives, ...]
    without_formula: Mapping[str, str | None]
    """The `fallback_mode` of each operator that lacks a formula."""


def plan_autograd(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> Autograd:
    rows, missing = [], {}
    for operator in operators:
        entry = operator.entry
        if entry.derivatives:
            if check_functional(operator, problems, "derivatives"):
                reader = _Reader(operator, problems)
                rows.append(reader.read(entry.autograd_fallback or schema.autograd_fallback))
        elif has_derived_gradient(operator):
            rows.append(_derived(schema, operator, problems))
        elif lacks_formula(operator):
            missing[operator.name] = fallback_mode(schema, operator)
        elif entry.autograd_fallback and not operator.is_custom:
            what = f"PyTorch has an autograd kernel for {operator.name}, so no fallback is used"
            problems.add(entry.where_key("autograd_fallback"), what, "Remove the key.")
    return Autograd(tuple(rows), missing)


def lacks_formula(operator: ResolvedOperator) -> bool:
    entry = operator.entry
    has_one = entry.derivatives or "Autograd" in entry.dispatch or is_composite(operator)
    return operator.is_custom and not has_one and not has_derived_gradient(operator)


def fallback_mode(schema: Schema, operator: ResolvedOperator) -> str | None:
    """What backward does for an operator with no formula. None leaves it to PyTorch's fallback."""
    target = target_of(operator)
    # PyTorch's autograd fallback can silently pass a stale gradient through an in-place write or a
    # view, and does not look into lists of optional tensors. Such operators default to "warn".
    values = (*operator.arguments, *operator.signature.returns)
    is_overlooked = any(
        each.is_tensor and each.is_list and each.type != "Tensor[]" for each in values
    )
    default = "warn" if target.written or target.is_view or is_overlooked else None
    return operator.entry.autograd_fallback or schema.autograd_fallback or default


def _derived(schema: Schema, operator: ResolvedOperator, problems: Problems) -> Derivatives:
    derived = derive(operator, problems)
    results = vocabulary.Results(dict(derived.results), {})
    known = {**derived.gradients, **vocabulary.value_names(operator.signature, results)}
    backward = []
    for argument, expression in derived.expressions.items():
        parameters = {name: known[name] for name in known if name in expression.names}
        backward.append(_backward((argument,), expression, parameters, derived.gradients))
    return Derivatives(
        operator=operator,
        backward=tuple(backward),
        forward=(),
        non_differentiable=derived.selectors,
        results=results,
        non_differentiable_results=derived.truths,
        missing=operator.entry.autograd_fallback or schema.autograd_fallback or "error",
        is_derived=True,
    )


def _backward(
    arguments: tuple[Value, ...],
    expression: Expression,
    parameters: dict[str, Value],
    gradients: Mapping[str, Value],
) -> Backward:
    described = frozenset(
        name
        for name in vocabulary.only_described(expression) & parameters.keys() - gradients.keys()
        if parameters[name].type in ("Tensor", "Tensor?")
    )
    # A backward formula is never called for an optional argument that is None.
    if len(arguments) == 1 and (own := arguments[0].identifier) in parameters:
        parameters[own] = replace(parameters[own], type=parameters[own].type.removesuffix("?"))
    return Backward(arguments, parameters, described, expression)


class _Reader:
    """Reads and checks one entry's `derivatives`: backward formulas, tangents and flags."""

    def __init__(self, operator: ResolvedOperator, problems: Problems) -> None:
        self.operator = operator
        self.target = target_of(operator)
        self.signature = self.target.signature
        self.results = vocabulary.results_of(self.signature)
        self.values = vocabulary.value_names(self.signature, self.results)
        self.problems = problems
        self.backward: list[tuple[tuple[Value, ...], Expression]] = []
        self.forward: dict[str, Expression] = {}
        self.non_differentiable: list[str] = []
        self.flags: tuple[bool, ...] | None = None
        self._seen: set[str] = set()

    def read(self, fallback: str | None) -> Derivatives:
        for key, value in self.operator.entry.derivatives.items():
            self._sort(key, value)
        differentiable = self._differentiable_results()
        self._check_writes()
        names = vocabulary.gradient_names(self.results, differentiable)
        backward = [
            _backward(arguments, expression, self._parameters(expression, names), names)
            for arguments, expression in self.backward
        ]
        forward = [self._forward(name, backward, differentiable) for name in self.forward]
        if self.target.is_view and not forward and backward:
            # A view's tangent is the same view of its base's tangent.
            forward = [self._linear(differentiable[0])] if differentiable else []
        return Derivatives(
            operator=self.operator,
            backward=tuple(backward),
            forward=tuple(forward),
            non_differentiable=tuple(self.non_differentiable),
            results=self.results,
            non_differentiable_results=tuple(
                name for name in self.results.values if name not in differentiable
            ),
            missing=fallback or "error",
        )

    def _where(self, *key: str) -> Location:
        return self.operator.entry.where_key("derivatives", *key)

    def _sort(self, key: str, value: Expression | tuple[bool, ...]) -> None:
        if key == _DIFFERENTIABILITY:
            if isinstance(value, tuple) and len(value) == len(self.results.values):
                self.flags = value
            else:
                what = f"{key} needs true or false for each of {len(self.results.values)} result(s)"
                self.problems.add(self._where(key), what, "Write a list such as [true, false].")
        elif isinstance(value, tuple):
            self.problems.add(self._where(key), "expected a formula", "Put the list in quotes.")
        elif result := self.results.find(key.strip()):
            if self._is_first_mention(result, key):
                self.forward[result] = value
        elif arguments := self._arguments(key):
            if value.text == "non_differentiable":
                self.non_differentiable += [argument.name for argument in arguments]
            else:
                self.backward.append((arguments, value))

    def _arguments(self, key: str) -> tuple[Value, ...]:
        known = {
            name: each for each in self.signature.arguments for name in (each.name, each.identifier)
        }
        found = []
        names = [name.strip() for name in key.split(",")]
        for name in names:
            if name not in known:
                tensors = [each.name for each in self.signature.arguments if each.is_tensor]
                choices = (*tensors, *self.results.values, _DIFFERENTIABILITY)
                self.problems.unknown(self._where(key), "argument", name, choices)
            elif not known[name].is_tensor:
                what = f"'{name}' is {known[name].type}, and only a tensor has a gradient"
                self.problems.add(self._where(key), what, "Remove it, or make it a Tensor.")
            elif self._is_first_mention(known[name].name, key):
                found.append(known[name])
        return tuple(found) if len(found) == len(names) else ()

    def _is_first_mention(self, name: str, key: str) -> bool:
        if name in self._seen:
            self.problems.add(self._where(key), f"a second formula for '{name}'", "Keep one.")
            return False
        self._seen.add(name)
        return True

    def _differentiable_results(self) -> list[str]:
        values = self.results.values
        flags = self.flags or [True] * len(values)
        names = [name for name, flag in zip(values, flags, strict=True) if flag]
        refused = [name for name in self.forward if self.forward[name].text == "non_differentiable"]
        names = [name for name in names if values[name].is_tensor and name not in refused]
        for name in refused:
            del self.forward[name]
        if self.backward and not names:
            what = "there are formulas, but no differentiable result"
            self.problems.add(self._where(), what, "Return the tensor that they differentiate.")
        plain = [formula for _, formula in self.backward if "grad" in formula.names]
        if len(names) < 2 or not plain:
            return names
        others = {"grads", *(f"grad_{name}" for name in names)}
        if self.flags or any(others & set(formula.names) for _, formula in self.backward):
            what = f"'grad' is ambiguous with {len(names)} differentiable results"
            self.problems.add(plain[0].location, what, "Write grads[0], grads[1] and so on.")
            return names
        # As in derivatives.yaml, a plain `grad` says that only the first is differentiable.
        return names[:1]

    def _check_writes(self) -> None:
        returned = {result.alias for result in self.signature.returns}
        for argument in self.target.written:
            if argument.alias not in returned and argument.name not in self.non_differentiable:
                self.problems.add(
                    self._where(),
                    f"'{argument.name}' is written but not returned, so it has no gradient",
                    f"Return it, or add '{argument.name}: non_differentiable'.",
                )

    def _forward(self, result: str, backward: list[Backward], differentiable: list[str]) -> Forward:
        expression = self.forward[result]
        if result not in differentiable:
            what = f"'{result}' is not differentiable, so it has no tangent"
            fix = "Remove the formula, or use grads[...] in the backward formulas."
            self.problems.add(expression.location, what, fix)
        if expression.text in _AUTOMATIC:
            if len(self.results.values) == 1 and expression.text == "auto_linear":
                return self._linear(result)
            if len(self.results.values) == len(backward) == 1 and len(backward[0].arguments) == 1:
                return Forward(result, ElementWise(f"{backward[0].arguments[0].name}_t"), {})
            what = f"{expression.text} needs one result, and auto_element_wise one formula too"
            self.problems.add(expression.location, what, "Write the formula out, or remove it.")
            return self._linear(result)
        names = vocabulary.tangent_names(self.signature, self.non_differentiable)
        return Forward(result, expression, self._parameters(expression, names))

    def _linear(self, result: str) -> Forward:
        tangents = vocabulary.tangent_names(self.signature, self.non_differentiable)
        parameter_of = {
            each.name: f"{each.name}_t" if f"{each.name}_t" in tangents else each.identifier
            for each in self.signature.arguments
        }
        return Forward(result, Linear(parameter_of), {})

    def _parameters(self, expression: Expression, names: dict[str, Value]) -> dict[str, Value]:
        known = names | self.values
        expression.check_names((*known, *TORCH_MODULES), self.problems)
        reserved = {*names, *self.results.values, *self.results.synonyms}
        for argument in self.signature.arguments:
            if argument.name in reserved and argument.name in expression.names:
                what = f"'{argument.name}' is both an argument and a word of the formulas"
                self.problems.add(expression.location, what, "Rename the argument.")
        return {name: known[name] for name in known if name in expression.names}
