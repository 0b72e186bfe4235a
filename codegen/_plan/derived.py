"""The gradients that follow from a custom operator's `formula`."""

from collections.abc import Mapping
from dataclasses import dataclass

from .._aten.signature import Value
from .._errors import Problems
from .._formula.derivative import UnknownDerivative, gradient
from .._formula.functions import FLOATING
from .._formula.torch import Scope, TorchPrinter
from .._formula.tree import Argument, Case, is_too_large, is_truth
from .._schema.expression import Expression, parse_expression
from .operators import ResolvedOperator


@dataclass(frozen=True)
class Derived:
    results: Mapping[str, Value]
    """The results by name. These names, and those in `gradients`, differ from every argument's."""
    truths: tuple[str, ...]
    """The names of the boolean results, which have no gradient."""
    gradients: Mapping[str, Value]
    expressions: Mapping[Value, Expression]
    """Each argument's gradient, unless it passes through a function with no known derivative."""
    selectors: tuple[str, ...]


def has_derived_gradient(operator: ResolvedOperator) -> bool:
    entry = operator.entry
    is_stated = entry.derivatives or {"Autograd", "AutogradPrivateUse1"} & entry.dispatch.keys()
    return operator.is_custom and not is_stated and bool(_floating_cases(operator))


def derive(operator: ResolvedOperator, problems: Problems) -> Derived:
    cases = _floating_cases(operator)
    taken = {each.identifier for each in operator.arguments}
    names = []
    for index in range(len(operator.results)):
        name = f"result{index}" if len(operator.results) > 1 else "result"
        while {name, f"grad_{name}"} & taken:
            name += "_"
        names.append(name)
    varying = {names[i]: i for i, node in enumerate(cases[0].results) if not is_truth(node)}
    is_plain = len(varying) == 1 and "grad" not in taken
    grads = {
        Argument(Value("grad" if is_plain else f"grad_{name}", "Tensor")): index
        for name, index in varying.items()
    }
    tensors = [each for each in operator.arguments if each.is_tensor]
    assert operator.formula
    selectors = [each.value for each in operator.formula.reads if each.is_truth]
    expressions = {}
    for tensor in (each for each in tensors if each not in selectors and varying):
        scope = Scope(next(iter(grads)).value, next(iter(varying)))
        try:
            expressions[tensor] = _expression(operator, tensor, grads, scope)
        except UnknownDerivative:
            continue
        except ValueError:
            what = f"the gradient of '{tensor.name}' is too large to write out"
            problems.add(operator.entry.where("formula"), what, "State it under 'derivatives'.")
    return Derived(
        results=dict(zip(names, operator.results, strict=True)),
        truths=tuple(name for name in names if name not in varying),
        gradients={each.value.name: each.value for each in grads},
        expressions=expressions,
        selectors=tuple(each.name for each in tensors if each in selectors),
    )


def _expression(
    operator: ResolvedOperator, tensor: Value, grads: Mapping[Argument, int], scope: Scope
) -> Expression:
    """The gradient of `tensor`. Raises ValueError if the expression is too large to print."""
    cases = []
    for case in _floating_cases(operator):
        results = {grad: case.results[index] for grad, index in grads.items()}
        cases.append((case.dtypes, tree := gradient(results, Argument(tensor))))
        if is_too_large(tree):
            raise ValueError
    # Autograd asks for the gradient of `tensor` only when it is not None.
    text = TorchPrinter(scope, [tensor.identifier]).by_dtype(cases)
    return parse_expression(text, operator.entry.where("formula"))


def _floating_cases(operator: ResolvedOperator) -> list[Case]:
    cases = operator.formula.cases if operator.formula else ()
    narrowed = (Case(tuple(n for n in c.dtypes if n in FLOATING), c.results) for c in cases)
    return [case for case in narrowed if case.dtypes]
