"""Differentiate a formula, from the result to the arguments as autograd does.

Every condition is kept outside the product that it selects, so that an infinite factor in a
branch that is not taken gives 0, and not NaN.
"""

import operator
from collections.abc import Mapping
from functools import cache, reduce
from pathlib import Path

from .._aten.signature import Value
from .._errors import Location, Problems, Source
from .._schema.expression import parse_expression
from .functions import ADD, DIVIDE, FLOATING, MULTIPLY, NEGATE, PARAMETERS, POWER, SUBTRACT
from .reader import Reader
from .tree import Apply, Argument, AsNumber, Choice, Constant, Logic, Node, Not, as_number

_ZERO = Constant(0)
_PARAMETERS = tuple(Argument(Value(name, "Tensor")) for name in PARAMETERS)
_FOLDED = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "==": operator.eq,
    ">=": operator.ge,
}


class UnknownDerivative(Exception):
    """The gradient passes through a function for which functions.py has no derivative."""


def gradient(results: Mapping[Argument, Node], wanted: Argument) -> Node:
    """The gradient of `wanted`. `results` maps each incoming gradient to its result's tree."""
    return reduce(_sum, (_back(node, grad, wanted) for grad, node in results.items()))


def _back(node: Node, grad: Node, wanted: Argument) -> Node:
    """The contribution to the gradient of `wanted`, given the gradient `grad` of `node`."""
    match node:
        case Argument():
            return grad if node == wanted else _ZERO
        case Choice(condition, then, otherwise):
            return _choice(condition, _back(then, grad, wanted), _back(otherwise, grad, wanted))
        case Apply(function, operands):
            total: Node = _ZERO
            for index, operand in enumerate(operands):
                if not _varies(operand, wanted):
                    continue
                if function.derivatives is None:
                    raise UnknownDerivative
                slope = _substituted(_parsed(function.derivatives[index]), operands)
                total = _sum(total, _through(slope, operand, grad, wanted))
            return total
    return _ZERO


def _varies(node: Node, wanted: Argument) -> bool:
    match node:
        case Choice(_, then, otherwise):
            return _varies(then, wanted) or _varies(otherwise, wanted)
        case Apply(_, operands):
            return any(_varies(each, wanted) for each in operands)
    return node == wanted


def _through(slope: Node, operand: Node, grad: Node, wanted: Argument) -> Node:
    match slope:
        case Constant(0):
            return _ZERO
        case AsNumber(truth):
            return _choice(truth, _back(operand, grad, wanted), _ZERO)
        case Choice(condition, Constant(0), rest):
            return _choice(condition, _ZERO, _through(rest, operand, grad, wanted))
    return _back(operand, _product(grad, slope), wanted)


@cache
def _parsed(text: str) -> Node:
    problems = Problems()
    expression = parse_expression(text, Location(Source(Path("functions.py"), (text,))))
    results = Reader(expression, _PARAMETERS, FLOATING, problems).results()
    problems.raise_if_any()
    assert results
    return as_number(results[0])


def _substituted(node: Node, operands: tuple[Node, ...]) -> Node:
    """`node` with `operands` substituted for x, y and z, and constants folded."""

    def put(part: Node) -> Node:
        return _substituted(part, operands)

    match node:
        case Argument():
            return operands[_PARAMETERS.index(node)]
        case Apply(function, parts):
            return _folded(Apply(function, tuple(map(put, parts))))
        case AsNumber(truth):
            return as_number(put(truth))
        case Not(truth):
            inner = put(truth)
            return Constant(not inner.value) if isinstance(inner, Constant) else Not(inner)
        case Logic(word, left, right):
            first, second = put(left), put(right)
            if isinstance(first, Constant):
                return second if first.value == (word == "and") else first
            return Logic(word, first, second)
        case Choice(condition, then, otherwise):
            return _choice(put(condition), put(then), put(otherwise))
    return node


def _folded(node: Apply) -> Node:
    match node.operands:
        case (Constant(left), Constant(right)) if node.function.name in _FOLDED:
            value = _FOLDED[node.function.name](left, right)
            return Constant(value)
        case (base, Constant(1)) if node.function is POWER:
            return base
    return node


def _choice(condition: Node, then: Node, otherwise: Node) -> Node:
    if isinstance(condition, Constant):
        return then if condition.value else otherwise
    return then if then is otherwise else Choice(condition, then, otherwise)


def _negated(node: Node) -> Node | None:
    """x if `node` is written as -x or is a negative constant; otherwise None."""
    match node:
        case Apply(function, (inner,)) if function is NEGATE:
            return inner
        case Constant(value) if value < 0:
            return Constant(-value)
    return None


def _negative(node: Node) -> Node:
    return _negated(node) or Apply(NEGATE, (node,))


def _sum(left: Node, right: Node) -> Node:
    if left is _ZERO or right is _ZERO:
        return right if left is _ZERO else left
    if subtracted := _negated(right):
        return Apply(SUBTRACT, (left, subtracted))
    return Apply(ADD, (left, right))


def _product(grad: Node, slope: Node) -> Node:
    if positive := _negated(grad):
        return _negative(_product(positive, slope))
    if positive := _negated(slope):
        return _negative(_product(grad, positive))
    match slope:
        case Constant(1):
            return grad
        case Apply(function, (Constant(1), divisor)) if function is DIVIDE:
            return Apply(DIVIDE, (grad, divisor))
        case Apply(function, (first, second)) if function is MULTIPLY:
            return _product(_product(grad, first), second)
    return Apply(MULTIPLY, (grad, slope))
