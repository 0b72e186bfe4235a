"""The functions that serve an operator: its expressions and kernel stubs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from .._plan.formula_kernels import is_from_formula
from .._plan.operators import KERNEL_KEYWORDS, ResolvedOperator
from .._plan.ways import Served
from .python import Function, Parameter, returning, torch_parameters

_KEYWORD_TYPES = {"generator": "Generator", "result_dtype": "DType | None", "metadata": "Any"}


def kernel_function(operator: ResolvedOperator, name: str) -> Function:
    """A function of NumPy arrays, with the keyword-only parameters that its `expr` uses."""
    expr = operator.entry.expr
    takes = [Parameter(each.identifier, each.kernel_annotation) for each in operator.arguments]
    returns = returning(each.kernel_annotation for each in operator.results)
    asked = set(expr.names if expr else ()) - {each.name for each in takes}
    takes += [
        Parameter(keyword, _KEYWORD_TYPES.get(keyword, returns), keyword_only=True)
        for keyword in KERNEL_KEYWORDS
        if keyword in asked
    ]
    return Function(operator, name, takes, returns, expr.text if expr else "")


def formula_functions(served: Iterable[Served]) -> Iterator[Function]:
    """The NumPy kernels of formulas. Their `body` is statements, and not one expression."""
    for each in served:
        for way in filter(is_from_formula, each.ways):
            function = kernel_function(each.operator, way.function.name)
            yield replace(function, body=way.function.body)


def torch_function(operator: ResolvedOperator, body: str) -> Function:
    """A function of tensors that takes every argument by position."""
    returns = returning(each.torch_annotation for each in operator.results)
    takes = torch_parameters(operator.arguments)
    return Function(operator, operator.identifier, takes, returns, body)
