"""The template context of `_derivatives.py`: a function per formula, and a row per operator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .._aten.signature import Value
from .._plan.autograd import Autograd, Backward, Derivatives, ElementWise, Forward, Linear
from .._plan.operators import ResolvedOperator
from .._plan.targets import Target, target_of, unique
from .python import Function, Parameter, call_arguments, fields, module_of, overload_path, returning


@dataclass(frozen=True)
class _Formula:
    function: Function
    targets: tuple[str, ...]


@dataclass(frozen=True)
class _Row:
    operator: ResolvedOperator
    name: str
    backward: list[_Formula]
    forward: list[_Formula]
    inputs: tuple[str, ...]
    options: list[str]
    """The row's remaining constructor arguments, as ``name=value``."""


def autograd_context(autograd: Autograd) -> dict[str, Any]:
    function_names: set[str] = set()
    rows = [_row(each, function_names) for each in autograd.derivatives]
    module = module_of(each.function for row in rows for each in row.backward + row.forward)
    return {
        "_derivatives": rows,
        "_derivative_uses": module.uses,
        "_without_formula": autograd.without_formula,
    }


def _row(derivatives: Derivatives, taken: set[str]) -> _Row:
    operator, target = derivatives.operator, target_of(derivatives.operator)
    backward = [_backward(operator, each, taken) for each in derivatives.backward]
    forward = [_forward(derivatives, each, backward, taken) for each in derivatives.forward]
    arguments = target.signature.arguments
    escaped = {each.identifier: each.name for each in arguments if each.identifier != each.name}
    options = fields(
        non_differentiable=(derivatives.non_differentiable, ()),
        results=(tuple(derivatives.results.values), ("result",)),
        non_differentiable_results=(derivatives.non_differentiable_results, ()),
        synonyms=(derivatives.results.synonyms | escaped, {}),
        missing=(derivatives.missing, "error"),
        computed_with=(derivatives.inputs if derivatives.is_derived else None, None),
    )
    return _Row(operator, target.name, backward, forward, derivatives.inputs, options)


def _backward(operator: ResolvedOperator, formula: Backward, taken: set[str]) -> _Formula:
    targets = tuple(each.name for each in formula.arguments)
    name = unique(f"{operator.identifier}_backward_{'_'.join(targets)}", taken)
    takes = _parameters(formula.parameters, formula.described)
    types = [each.torch_annotation.removesuffix(" | None") for each in formula.arguments]
    returns = returning(f"{each} | None" if len(types) > 1 else each for each in types)
    return _Formula(Function(operator, name, takes, returns, formula.expression.text), targets)


def _forward(
    derivatives: Derivatives, formula: Forward, backward: list[_Formula], taken: set[str]
) -> _Formula:
    operator, result = derivatives.operator, formula.result
    if isinstance(formula.rule, Linear):
        takes, body = _linear(formula.rule, target_of(operator))
    elif isinstance(formula.rule, ElementWise):
        takes, body = _element_wise(formula.rule, result, backward[0].function)
    else:
        takes, body = _parameters(formula.parameters), formula.rule.text
    name = unique(f"{operator.identifier}_forward_{result}", taken)
    returns = derivatives.results.values[result].torch_annotation
    return _Formula(Function(operator, name, takes, returns, body), (result,))


def _linear(rule: Linear, target: Target) -> tuple[list[Parameter], str]:
    parameters, values = {}, {}
    for each in target.signature.arguments:
        name = rule.parameter_of[each.name]
        parameters[name] = each
        values[each.name] = f"{name}.clone()" if each.is_mutated else name
    call = f"{overload_path(target)}({', '.join(call_arguments(target, values))})"
    return _parameters(parameters), call


def _element_wise(
    rule: ElementWise, result: str, backward: Function
) -> tuple[list[Parameter], str]:
    gradient = f"{rule.tangent}.conj()"
    given = {"grad": gradient, f"grad_{result}": gradient}
    given |= {"grads": f"[{gradient}]", "grad_input_mask": "[True]"}
    takes = {rule.tangent: Parameter(rule.tangent, "Tensor")}
    takes |= {each.name: each for each in backward.takes if each.name not in given}
    values = (given.get(each.name, each.name) for each in backward.takes)
    return list(takes.values()), f"{backward.name}({', '.join(values)}).conj()"


def _parameters(values: Mapping[str, Value], described: Collection[str] = ()) -> list[Parameter]:
    types = {name: value.torch_annotation for name, value in values.items()}
    types |= {name: types[name].replace("Tensor", "TensorInfo") for name in described}
    return [Parameter(name, annotation) for name, annotation in types.items()]
