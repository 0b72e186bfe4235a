"""Print a formula as a Python expression of NumPy arrays or of torch tensors.

Note [Plain numbers]
A constant, or a number that the call passes, is a *plain* Python value. Combined with an array, it
takes the array's dtype. On its own it would compute in double precision, raise on a division by
zero, or be refused by a function that takes only tensors. So wherever a plain value is not combined
with an array, it is made *typed*: converted to a scalar or a tensor of the dtype.
"""

import ast
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .functions import PARAMETERS
from .tree import (
    Apply,
    Argument,
    AsNumber,
    Choice,
    Constant,
    Limit,
    Logic,
    Node,
    Not,
    Test,
    children,
    is_truth,
    shown_present,
)

_NAMED_CONSTANTS = {math.pi: "pi", math.e: "e", math.inf: "inf"}


def fill(template: str, *parts: ast.expr) -> ast.expr:
    """Parse the expression `template`, and substitute `parts` for x, y and z."""
    given = dict(zip(PARAMETERS, parts, strict=False))

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return given.get(node.id, node)

    filled: ast.expr = Filler().visit(ast.parse(template, mode="eval").body)
    return filled


class Printer(ABC):
    """The base of the NumPy and torch printers. See Note [Plain numbers]."""

    module: str

    def __init__(self, present: Collection[str] = ()) -> None:
        self._present = frozenset(present)

    def text(self, *results: Node) -> str:
        return ", ".join(ast.unparse(self._print(each, typed=True)) for each in results)

    @abstractmethod
    def _typed(self, plain: ast.expr, node: Node) -> ast.expr:
        """Convert a plain value to the dtype. See Note [Plain numbers]."""

    @abstractmethod
    def _argument(self, argument: Argument) -> ast.expr: ...

    @abstractmethod
    def _limit(self, limit: Limit) -> ast.expr: ...

    @abstractmethod
    def _as_number(self, truth: ast.expr) -> ast.expr: ...

    @abstractmethod
    def _apply(self, node: Apply) -> ast.expr: ...

    @abstractmethod
    def _select(self, node: Choice) -> ast.expr:
        """A choice whose condition is an array."""

    def _is_plain(self, node: Node) -> bool:
        match node:
            case Argument(value):
                return not value.is_tensor
            case Apply():
                return False
        return all(map(self._is_plain, children(node)))

    def _print(self, node: Node, *, typed: bool = False) -> ast.expr:
        is_plain = self._is_plain(node)
        printed = self._convert(node, is_plain)
        return self._typed(printed, node) if typed and is_plain else printed

    def _convert(self, node: Node, is_plain: bool) -> ast.expr:
        match node:
            case Argument(value) if value.is_optional and value.identifier not in self._present:
                # np.where and torch.where compute both branches, so this one also runs when the
                # optional argument is None. Its value is then unused, and zero stands in.
                blank = self._print(Constant(False if node.is_truth else 0), typed=not is_plain)
                return fill(
                    "x if y is None else z", blank, ast.Name(value.identifier), self._argument(node)
                )
            case Argument():
                return self._argument(node)
            case Constant(value):
                return self._constant(value)
            case Limit():
                return self._limit(node)
            case Test() | Not(Test()):
                return _test(node)
            case Apply():
                return self._apply(node)
            case AsNumber(truth):
                return (
                    fill("int(x)", self._print(truth))
                    if is_plain
                    else self._as_number(self._print(truth))
                )
            case Not(truth):
                return fill("not x" if is_plain else "~x", self._print(truth))
            case Logic(word, left, right) if is_plain:
                with self._knowing(left, word == "and"):
                    second = self._print(right)
                return fill(f"x {word} y", self._print(left), second)
            case Logic(word, left, right):
                with self._only_where(left, word == "and"):
                    second = self._print(right)
                return fill("x & y" if word == "and" else "x | y", self._print(left), second)
            case Choice(Test(value, None), _, taken) | Choice(Not(Test(value, None)), taken, _) if (
                value.identifier in self._present
            ):
                return self._print(taken, typed=not is_plain)
            case Choice(condition, then, otherwise) if self._is_plain(condition):
                with self._knowing(condition, True):
                    first = self._print(then, typed=not is_plain)
                with self._knowing(condition, False):
                    second = self._print(otherwise, typed=not is_plain)
                return fill("x if y else z", first, self._print(condition), second)
        assert isinstance(node, Choice)
        return self._select(node)

    def _constant(self, value: bool | int | float) -> ast.expr:
        if math.copysign(1, value) < 0:
            return fill("-x", self._constant(-value))
        if name := "nan" if math.isnan(value) else _NAMED_CONSTANTS.get(value):
            return fill(f"{self.module}.{name}")
        return ast.Constant(value)

    def _operands(self, node: Apply, spelling: str) -> list[ast.expr]:
        mixes = re.fullmatch(r"x \S+ y|np\.\w+\(x, y\)", spelling)
        if not mixes:
            return [self._print(each, typed=True) for each in node.operands]
        left, right = node.operands
        return [self._print(left, typed=self._is_plain(right)), self._print(right)]

    def _branches(self, node: Choice) -> tuple[ast.expr, ast.expr]:
        with self._only_where(node.condition, True):
            then = self._print(node.then, typed=is_truth(node) or self._is_plain(node.otherwise))
        with self._only_where(node.condition, False):
            # torch.where does not take a Python bool as a branch.
            return then, self._print(node.otherwise, typed=is_truth(node))

    @contextmanager
    def _knowing(self, truth: Node, outcome: bool) -> Iterator[None]:
        """Wraps the printing of code that Python evaluates only if `truth` is `outcome`."""
        before = self._present
        self._present |= shown_present(truth, outcome)
        yield
        self._present = before

    @contextmanager
    def _only_where(self, truth: Node, outcome: bool) -> Iterator[None]:
        """Wraps the printing of array code whose value is used only where `truth` is `outcome`."""
        yield


def _test(node: Node) -> ast.expr:
    test = node.truth if isinstance(node, Not) else node
    assert isinstance(test, Test)
    if test.expected is True:
        templates = "x", "not x"
    else:
        templates = ("x is y", "x is not y") if test.expected is None else ("x == y", "x != y")
    parts = ast.Name(test.value.identifier), ast.Constant(test.expected)
    return fill(templates[isinstance(node, Not)], *parts)
