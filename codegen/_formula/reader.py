"""Check the names and types of one expression, and give its tree."""

import ast
import math
from collections.abc import Iterable, Mapping
from functools import reduce

from .._aten.signature import Value
from .._errors import Problems, quoted
from .._schema import dtypes
from .._schema.expression import Expression
from .functions import EVERY, FLOATING, FUNCTIONS, INTEGER, OPERATORS, Function, limits
from .tree import (
    Apply,
    Argument,
    Choice,
    Constant,
    Limit,
    Logic,
    Node,
    Not,
    Test,
    as_number,
    is_too_large,
    is_truth,
    shown_present,
)

CONSTANTS: Mapping[str, Node] = {
    "pi": Constant(math.pi),
    "e": Constant(math.e),
    "inf": Constant(math.inf),
    "nan": Constant(math.nan),
    "lowest": Limit("lowest"),
    "highest": Limit("highest"),
}
_NUMBER_TYPES = ("Tensor", "Scalar", "int", "SymInt", "float")
_TRUTH_TYPES = ("bool", "SymBool")


class _Refused(Exception):
    """The problem has been reported."""


class Reader:
    """Reads an expression that is meant for the `wanted` dtypes.

    Some operations exist for only some dtypes. With `must_cover`, using one that lacks a wanted
    dtype is an error. Otherwise `self.dtypes` shrinks to the dtypes that every operation supports.
    """

    def __init__(
        self,
        expression: Expression,
        arguments: Iterable[Argument],
        wanted: frozenset[str],
        problems: Problems,
        *,
        must_cover: bool = False,
    ) -> None:
        self.dtypes = wanted
        self._expression = expression
        self._arguments = {each.value.identifier: each for each in arguments}
        self._problems = problems
        self._must_cover = must_cover

    def results(self) -> tuple[Node, ...] | None:
        """None if the expression is not valid."""
        tree = self._expression.tree
        if self._has_unknown_names():
            return None
        parts = tree.elts if isinstance(tree, ast.Tuple) else [tree]
        try:
            return tuple(self._read(part, frozenset()) for part in parts)
        except _Refused:
            return None

    def _has_unknown_names(self) -> bool:
        nodes = list(ast.walk(self._expression.tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        found = False
        for node in nodes:
            if not isinstance(node, ast.Name) or node in owners:
                continue
            known = FUNCTIONS if node in called else {**self._arguments, **CONSTANTS}
            if node.id not in known:
                found = True
                noun = "function" if node in called else "name"
                self._problems.unknown(self._expression.locate(node), noun, node.id, known)
        return found

    def _refuse(self, node: ast.expr, what: str, fix: str) -> _Refused:
        self._problems.add(self._expression.locate(node), what, fix)
        return _Refused()

    def _restrict(self, node: ast.expr, subject: str, domain: frozenset[str]) -> None:
        lacking = self.dtypes - domain
        if lacking == self.dtypes or (lacking and self._must_cover):
            fix = (
                "Leave that out of this key, or give it a formula of its own."
                if self._must_cover
                else "The rest of the formula allows no other dtype. Give one for each group."
            )
            raise self._refuse(node, f"{subject} is not defined for {listed(lacking)}", fix)
        self.dtypes -= lacking

    def _read(self, node: ast.expr, present: frozenset[str]) -> Node:
        """`present` has the optional arguments that cannot be None here."""
        tree = self._convert(node, present)
        if is_too_large(tree):
            raise self._refuse(node, "this is too large for a formula", "Use 'expr' or 'kernel'.")
        return tree

    def _convert(self, node: ast.expr, present: frozenset[str]) -> Node:
        match node:
            case ast.Constant(bool(value)):
                return Constant(value)
            case ast.Constant(int(value) | float(value)):
                return self._constant(node, value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
                return self._constant(node, -value)
            case ast.Name(name) if name in self._arguments:
                return self._argument(node, self._arguments[name], present)
            case ast.Name(name):
                if isinstance(CONSTANTS[name], Constant):
                    self._restrict(node, f"'{name}'", FLOATING)
                return CONSTANTS[name]
            case ast.UnaryOp(ast.UAdd(), operand):
                return as_number(self._read(operand, present))
            case ast.UnaryOp(ast.Not(), operand):
                return Not(self._truth(operand, present))
            case ast.UnaryOp(operator, operand):
                return self._operate(node, operator, self._read(operand, present))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                operands = self._read(left, present), self._read(right, present)
                return self._operate(node, operator, *operands)
            case ast.BoolOp():
                return self._logic(node, present)
            case ast.Compare():
                return self._host_test(node) or self._comparison(node, present)
            case ast.IfExp():
                return self._choice(node, present)
            case ast.Call(ast.Name(name)):
                return self._call(node, name, present)
            case ast.Call(ast.Attribute() as attribute) | (ast.Attribute() as attribute):
                known = (*FUNCTIONS, *CONSTANTS)
                fix = self._problems.nearest(attribute.attr, known) or "Use 'expr' for NumPy's own."
                raise self._refuse(attribute, "a formula has no modules or attributes", fix)
        fix = "It computes one element, from numbers, operators, functions and 'a if c else b'."
        raise self._refuse(node, f"a formula cannot hold {quoted(ast.unparse(node))}", fix)

    def _constant(self, node: ast.expr, value: int | float) -> Node:
        if isinstance(value, int) and abs(value) >= 2**64:
            raise self._refuse(node, "this integer fits no dtype", "Write it as a float: 1e20.")
        self._restrict(node, f"the number {value}", _holding(value))
        return Constant(value)

    def _argument(self, node: ast.expr, argument: Argument, present: frozenset[str]) -> Node:
        value = argument.value
        name = value.identifier
        if value.is_list or value.base_type not in (*_NUMBER_TYPES, *_TRUTH_TYPES):
            fix = f'Compare it: {name} == "text".' if value.base_type == "str" else "Use 'expr'."
            raise self._refuse(node, f"'{name}' is {value.type}, and not a number", fix)
        if value.is_optional and name not in present:
            fix = f"Write '... if {name} is not None else ...'."
            raise self._refuse(node, f"'{name}' may be None here", fix)
        if value.base_type == "float":
            self._restrict(node, f"the float '{name}'", FLOATING)
        return Test(value, True) if value.base_type in _TRUTH_TYPES else argument

    def _truth(self, node: ast.expr, present: frozenset[str]) -> Node:
        if not is_truth(truth := self._read(node, present)):
            raise self._refuse(node, "expected a Boolean, found a number", "Compare it: ... != 0.")
        return truth

    def _operate(self, node: ast.expr, operator: ast.AST, *operands: Node) -> Node:
        if all(map(is_truth, operands)):
            match operator:
                case ast.Invert():
                    return Not(*operands)
                case ast.BitAnd():
                    return Logic("and", *operands)
                case ast.BitOr():
                    return Logic("or", *operands)
                case ast.BitXor():
                    operator = ast.NotEq()
        return self._apply(node, OPERATORS[type(operator)], operands)

    def _apply(self, node: ast.expr, function: Function, operands: Iterable[Node]) -> Node:
        self._restrict(node, f"'{function.name}'", function.domain)
        return Apply(function, tuple(map(as_number, operands)))

    def _call(self, node: ast.Call, name: str, present: frozenset[str]) -> Node:
        function = FUNCTIONS[name]
        if node.keywords:
            what = f"'{name}' takes no keyword arguments"
            raise self._refuse(node, what, "Give its arguments by position.")
        if len(node.args) != function.arity:
            what = f"'{name}' takes {function.arity} argument(s), and is given {len(node.args)}"
            raise self._refuse(node, what, f"Write {name}({', '.join('xyz'[: function.arity])}).")
        return self._apply(node.func, function, [self._read(each, present) for each in node.args])

    def _logic(self, node: ast.BoolOp, present: frozenset[str]) -> Node:
        is_and = isinstance(node.op, ast.And)
        truths = []
        for part in node.values:
            truths.append(self._truth(part, present))
            present |= shown_present(truths[-1], is_and)
        return reduce(lambda left, right: Logic("and" if is_and else "or", left, right), truths)

    def _choice(self, node: ast.IfExp, present: frozenset[str]) -> Node:
        condition = self._truth(node.test, present)
        then = self._read(node.body, present | shown_present(condition, True))
        otherwise = self._read(node.orelse, present | shown_present(condition, False))
        if is_truth(then) != is_truth(otherwise):
            then, otherwise = as_number(then), as_number(otherwise)
        return Choice(condition, then, otherwise)

    def _comparison(self, node: ast.Compare, present: frozenset[str]) -> Node:
        if not all(type(operator) in OPERATORS for operator in node.ops):
            fix = "Use == != < <= > >=, or 'is None' on an optional argument."
            raise self._refuse(node, "a formula cannot make this comparison", fix)
        operands = [self._read(each, present) for each in (node.left, *node.comparators)]
        links = [
            self._operate(node, operator, *operands[index : index + 2])
            for index, operator in enumerate(node.ops)
        ]
        return reduce(lambda left, right: Logic("and", left, right), links)

    def _host_test(self, node: ast.Compare) -> Node | None:
        match node:
            case ast.Compare(ast.Name(name), [operator], [ast.Constant(None | str() as expected)]):
                value = self._tested(node, name, operator, expected)
            case ast.Compare(ast.Constant(str(expected)), [operator], [ast.Name(name)]):
                value = self._tested(node, name, operator, expected)
            case _:
                return None
        test = Test(value, expected)
        return Not(test) if isinstance(operator, ast.IsNot | ast.NotEq) else test

    def _tested(self, node: ast.expr, name: str, operator: ast.AST, expected: str | None) -> Value:
        value = self._arguments[name].value if name in self._arguments else Value(name, "a number")
        if expected is None and not value.is_optional:
            raise self._refuse(node, f"'{name}' is never None", "Remove the test.")
        if expected is not None and value.type not in ("str", "str?"):
            what = f"'{name}' is {value.type}, and not text"
            raise self._refuse(node, what, "Only a str argument can be compared with text.")
        if not isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            fix = "Use == or != for text, and 'is' or 'is not' for None."
            raise self._refuse(node, "a formula cannot make this comparison", fix)
        return value


def listed(names: Iterable[str]) -> str:
    return ", ".join(dtypes.abbreviate(dtypes.expand(tuple(names))))


def _holding(value: int | float) -> frozenset[str]:
    """The dtypes that can represent a constant."""
    if isinstance(value, float):
        return FLOATING
    if value in (0, 1):
        return EVERY
    return FLOATING | {name for name in INTEGER if limits(name)[0] <= value <= limits(name)[1]}
