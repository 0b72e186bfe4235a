"""The tree of a formula whose names and types have been checked. A "truth" is a boolean value."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from .._aten.signature import Value
from .functions import Function

_MOST_NODES = 5_000
# Python's parser allows 200 levels of parentheses, and printing one node can add three.
_DEEPEST = 64


@dataclass(frozen=True)
class Argument:
    """An element of a tensor, or a number that the call passes."""

    value: Value
    is_truth: bool = False


@dataclass(frozen=True)
class Constant:
    """A literal. A `bool` value is a truth, and any other is a number."""

    value: bool | int | float


@dataclass(frozen=True)
class Limit:
    """A finite value at one end of the dtype's range."""

    end: Literal["lowest", "highest"]


@dataclass(frozen=True)
class Test:
    """Whether a non-tensor argument equals `expected`. The host evaluates it once for a call."""

    value: Value
    expected: str | bool | None


@dataclass(frozen=True)
class Apply:
    """A call of a function or an operator. Its operands are numbers, never truths."""

    function: Function
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class AsNumber:
    """A truth as 0 or 1."""

    truth: "Node"


@dataclass(frozen=True)
class Not:
    truth: "Node"


@dataclass(frozen=True)
class Logic:
    """`and` or `or`, with short-circuit evaluation of `right`."""

    word: Literal["and", "or"]
    left: "Node"
    right: "Node"


@dataclass(frozen=True)
class Choice:
    """A conditional. Both branches have one type, and only the one that is taken is computed."""

    condition: "Node"
    then: "Node"
    otherwise: "Node"


Node = Argument | Constant | Limit | Test | Apply | AsNumber | Not | Logic | Choice


@dataclass(frozen=True)
class Case:
    dtypes: tuple[str, ...]
    results: tuple[Node, ...]


@dataclass(frozen=True)
class Formula:
    cases: tuple[Case, ...]
    """No two cases share a dtype, and a result has the same type in every case."""

    @property
    def dtypes(self) -> frozenset[str]:
        return frozenset(name for case in self.cases for name in case.dtypes)

    @property
    def nodes(self) -> Iterator[Node]:
        return walk(*(result for case in self.cases for result in case.results))

    @property
    def reads(self) -> frozenset[Argument]:
        return frozenset(node for node in self.nodes if isinstance(node, Argument))


def is_truth(node: Node) -> bool:
    match node:
        case Argument():
            return node.is_truth
        case Constant():
            return isinstance(node.value, bool)
        case Apply():
            return node.function.gives_truth
        case Choice():
            return is_truth(node.then)
    return isinstance(node, Test | Not | Logic)


def as_number(node: Node) -> Node:
    if not is_truth(node):
        return node
    return Constant(int(node.value)) if isinstance(node, Constant) else AsNumber(node)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Apply():
            return node.operands
        case AsNumber() | Not():
            return (node.truth,)
        case Logic():
            return node.left, node.right
        case Choice():
            return node.condition, node.then, node.otherwise
    return ()


def walk(*nodes: Node) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from walk(*children(node))


def is_too_large(tree: Node) -> bool:
    """Whether a tree is too deep or has too many nodes to print.

    Short text can give a huge tree: `a < b < c` holds the subtree `b` twice.
    """
    level, count = [tree], 0
    for _ in range(_DEEPEST):
        count += len(level)
        level = [child for node in level for child in children(node)]
        if not level or count > _MOST_NODES:
            return count > _MOST_NODES
    return True


def shown_present(truth: Node, outcome: bool) -> frozenset[str]:
    """The optional arguments that are not None if `truth` has this outcome."""
    match truth:
        case Test(value, None) if not outcome:
            return frozenset({value.identifier})
        case Not(inner):
            return shown_present(inner, not outcome)
        case Logic(word, left, right):
            sides = shown_present(left, outcome), shown_present(right, outcome)
            return sides[0] | sides[1] if outcome == (word == "and") else sides[0] & sides[1]
    return frozenset()
