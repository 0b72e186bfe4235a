"""Print a formula as the body of a NumPy kernel."""

import ast
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import reduce

from .functions import FLOATING, POWER, limits
from .python import Printer, fill
from .tree import Apply, Argument, Choice, Constant, Limit, Logic, Node, Not, is_truth


class NumpyPrinter(Printer):
    """Prints for one dtype. `type_name` is a variable that holds the type to compute in."""

    module = "np"

    def __init__(self, dtype: str, type_name: str, promoted: Collection[str]) -> None:
        """`promoted` names the arguments that the runtime has already cast to that type."""
        super().__init__()
        self.may_raise = False
        self._dtype = dtype
        self._type = ast.Name(type_name)
        self._promoted = promoted
        self._conditions: list[Node] = []
        self._checks_divisors = True

    def _typed(self, plain: ast.expr, node: Node) -> ast.expr:
        return fill("np.bool_(x)", plain) if is_truth(node) else self._as_number(plain)

    def _as_number(self, truth: ast.expr) -> ast.expr:
        return fill("x(y)", self._type, truth)

    def _is_plain(self, node: Node) -> bool:
        # For an integer or bool dtype, a Python number may be out of range or be a float. So every
        # value but a constant is cast to the dtype.
        is_cast = self._dtype not in FLOATING and not is_truth(node)
        if is_cast and not isinstance(node, Constant | Limit):
            return False
        return super()._is_plain(node)

    def _argument(self, argument: Argument) -> ast.expr:
        name, is_promoted = (
            ast.Name(argument.value.identifier),
            argument.value.name in self._promoted,
        )
        if argument.is_truth:
            return fill("x.astype(bool, copy=False)", name)
        if argument.value.is_tensor:
            return name if is_promoted else fill("_integers.cast(x, y)", name, self._type)
        if self._dtype in FLOATING:
            return name
        return (
            self._as_number(name)
            if is_promoted
            else fill("_integers.wrapped(x, y)", name, self._type)
        )

    def _constant(self, value: bool | int | float) -> ast.expr:
        return super()._constant(bool(value) if self._dtype == "bool" else value)

    def _limit(self, limit: Limit) -> ast.expr:
        return self._constant(limits(self._dtype)[limit.end == "highest"])

    def _apply(self, node: Apply) -> ast.expr:
        function = node.function
        integers = None if self._dtype in FLOATING else function.integers
        if function is POWER and isinstance(exponent := node.operands[1], Constant):
            if exponent.value == 3 and isinstance(node.operands[0], Argument):
                # np.power is many times slower.
                return fill("x * x * x", self._print(node.operands[0], typed=True))
            integers = integers if exponent.value < 0 else None
        spelling = (integers and integers.numpy) or function.numpy
        operands = self._operands(node, spelling)
        if integers and integers.divides and self._checks_divisors:
            operands[1] = self._checked(operands[1], node.operands[1])
        return fill(spelling, *operands)

    def _checked(self, printed: ast.expr, divisor: Node) -> ast.expr:
        if isinstance(divisor, Constant) and divisor.value:
            return printed
        self.may_raise = True
        if not self._conditions:
            return fill("_integers.divisor(x)", printed)
        reached = reduce(lambda left, right: Logic("and", left, right), self._conditions)
        # A divisor inside a condition is checked where the condition itself is printed.
        self._checks_divisors = False
        where = self._print(reached)
        self._checks_divisors = True
        return fill("_integers.divisor(x, where=y)", printed, where)

    def _select(self, node: Choice) -> ast.expr:
        match node.condition:
            case Argument(value) if not value.is_optional:
                condition: ast.expr = ast.Name(value.identifier)
            case _:
                condition = self._print(node.condition)
        return fill("np.where(x, y, z)", condition, *self._branches(node))

    @contextmanager
    def _only_where(self, truth: Node, outcome: bool) -> Iterator[None]:
        self._conditions.append(truth if outcome else Not(truth))
        yield
        self._conditions.pop()
