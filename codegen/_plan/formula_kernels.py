"""The NumPy kernels of a `formula`. Dtypes for which it prints the same code share a kernel."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeGuard

from .._formula.functions import FLOATING
from .._formula.numpy import NumpyPrinter
from .._formula.tree import Case, Constant, is_truth
from .._runtime.ops import ways
from .._schema import dtypes
from .._schema.load import is_portable
from .operators import ResolvedOperator
from .targets import unique


@dataclass(frozen=True)
class FormulaKernel:
    name: str
    dtypes: tuple[str, ...]
    body: str


def is_from_formula(way: ways.Way) -> TypeGuard[ways.NumpyKernel]:
    return isinstance(way, ways.NumpyKernel) and isinstance(way.function, FormulaKernel)


def formula_kernels(operator: ResolvedOperator, taken: set[str]) -> Iterator[FormulaKernel]:
    """`taken` holds the function names in use, and the new kernels' names are added to it."""
    entry = operator.entry
    # A formula of the portable set gets no NumPy kernel. A call that its device kernel declines
    # goes to the CPU, which raises PyTorch's own error.
    if not operator.formula or entry.expr or entry.kernel or is_portable(entry.where("formula")):
        return
    by_body: dict[str, list[str]] = {}
    for case in operator.formula.cases:
        for dtype in case.dtypes:
            by_body.setdefault(_body(operator, case, dtype), []).append(dtype)
    for body, names in by_body.items():
        covered = dtypes.expand(tuple(names))
        name = operator.identifier
        if len(by_body) > 1:
            name = unique(f"{name}_for_{'_'.join(dtypes.abbreviate(covered))}", taken)
        yield FormulaKernel(name, covered, body)


def _body(operator: ResolvedOperator, case: Case, dtype: str) -> str:
    promoted = _promoted(operator)
    type_name = unique("T", {each.identifier for each in operator.arguments})
    printer = NumpyPrinter(dtype, type_name, promoted)
    body = f"return {printer.text(*case.results)}"
    if printer.may_raise:
        # An empty call divides nothing, so it must not raise for a zero divisor.
        sizes = [f"np.size({each.identifier})" for each in operator.arguments if each.is_tensor]
        blanks = printer.text(*(Constant(False if is_truth(each) else 0) for each in case.results))
        body = f"if 0 in [{', '.join(sizes)}]:\n    return {blanks}\n{body}"
    if not re.search(rf"\b{type_name}\b", body):
        return body
    tensors = (each for each in operator.arguments if each.type == "Tensor")
    if model := next((each for each in tensors if each.name in promoted), None):
        type_ = f"{model.identifier}.dtype.type"
    else:
        # The half types arrive as float32.
        type_ = "np.float32" if dtype in FLOATING - {"float64"} else f"np.{dtype}"
    return f"{type_name} = {type_}\n{body}"


def _promoted(operator: ResolvedOperator) -> tuple[str, ...]:
    """The arguments that arrive in the dtype that the formula computes in."""
    if operator.promote != "none" and operator.operands:
        return operator.operands
    first = next(each for each in operator.arguments if each.is_tensor)
    return () if first.is_optional else (first.name,)
