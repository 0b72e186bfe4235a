"""Print a gradient as an expression of torch tensors, which have one floating dtype."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._aten.signature import Value
from .functions import ADD, MULTIPLY, NEGATE, SUBTRACT
from .python import Printer, fill
from .tree import Apply, Argument, Choice, Constant, Limit, Node, is_truth, walk

_HARMLESS = (ADD, SUBTRACT, NEGATE)


@dataclass(frozen=True)
class Scope:
    """The variables that a printed gradient may use, apart from the operator's arguments."""

    gradient: Value
    """A tensor of the dtype to compute in, and of the result's shape."""
    result: str
    """The name of a tensor that has the dtype of the original call."""


class TorchPrinter(Printer):
    module = "math"

    def __init__(self, scope: Scope, present: Collection[str]) -> None:
        super().__init__(present)
        self._gradient = ast.Name(scope.gradient.identifier)
        self._result = ast.Name(scope.result)

    def by_dtype(self, cases: Sequence[tuple[Sequence[str], Node]]) -> str:
        """Print a choice among `cases` by dtype. The last case serves all remaining dtypes."""
        printed = self._print(cases[-1][1], typed=True)
        for dtypes, node in reversed(cases[:-1]):
            test = fill(f"x.dtype in ({''.join(f'torch.{n}, ' for n in dtypes)})", self._result)
            printed = fill("x if y else z", self._print(node, typed=True), test, printed)
        return ast.unparse(printed)

    def _typed(self, plain: ast.expr, node: Node) -> ast.expr:
        if is_truth(node):
            return fill("x.new_full((), y, dtype=torch.bool)", self._gradient, plain)
        # A gradient has to have the result's shape, also where it is zero.
        if ast.unparse(plain) == "0":
            return fill("torch.zeros_like(x)", self._gradient)
        return fill("x.new_full((), y)", self._gradient, plain)

    def _as_number(self, truth: ast.expr) -> ast.expr:
        return fill("x.to(y.dtype)", truth, self._gradient)

    def _is_plain(self, node: Node) -> bool:
        if isinstance(node, Apply) and _suits_python(node):
            return all(map(self._is_plain, node.operands))
        return super()._is_plain(node)

    def _argument(self, argument: Argument) -> ast.expr:
        return fill("x.bool()" if argument.is_truth else "x", ast.Name(argument.value.identifier))

    def _limit(self, limit: Limit) -> ast.expr:
        return fill(
            f"torch.finfo(x.dtype).{'min' if limit.end == 'lowest' else 'max'}", self._result
        )

    def _apply(self, node: Apply) -> ast.expr:
        spelling = node.function.torch
        if self._is_plain(node):
            return fill(spelling, *map(self._print, node.operands))
        return fill(spelling, *self._operands(node, spelling))

    def _select(self, node: Choice) -> ast.expr:
        condition, branches = self._print(node.condition), self._branches(node)
        if is_truth(node) or not any(map(self._may_not_be_finite, (node.then, node.otherwise))):
            return fill("torch.where(x, y, z)", condition, *branches)
        read = (each for each in walk(node.then, node.otherwise) if isinstance(each, Argument))
        tensors = dict.fromkeys(
            each.value.identifier for each in read if each.value.is_tensor and not each.is_truth
        )
        parameters = ast.arguments([], list(map(ast.arg, tensors)), None, [], [], None, [])
        functions = (
            printed if self._is_plain(branch) else ast.Lambda(parameters, printed)
            for branch, printed in zip((node.then, node.otherwise), branches, strict=True)
        )
        arguments = [condition, *functions, *map(ast.Name, tensors)]
        return ast.Call(ast.Name("_choose"), arguments, [])

    def _may_not_be_finite(self, branch: Node) -> bool:
        """Whether the branch's derivative may be infinite or NaN.

        The backward of torch.where multiplies it by 0 where the branch is not taken, giving NaN.
        """
        return any(
            isinstance(node, Apply)
            and not (
                node.function in _HARMLESS or node.function.gives_truth or self._is_plain(node)
            )
            and not (node.function is MULTIPLY and any(map(self._is_plain, node.operands)))
            for node in walk(branch)
        )


def _suits_python(node: Apply) -> bool:
    """Whether Python's own operator never raises, and gives what torch would."""
    if node.function.name == "/":
        return isinstance(node.operands[1], Constant) and bool(node.operands[1].value)
    is_comparison = node.function.gives_truth and node.function.arity == 2
    return is_comparison or node.function in (*_HARMLESS, MULTIPLY)
