"""Print a formula in the C that all the kernel languages share."""

from collections.abc import Mapping
from typing import NamedTuple

from .._runtime.kernels.literals import literal
from .functions import POWER
from .tree import Apply, Argument, AsNumber, Choice, Constant, Limit, Logic, Node, Not, Test

_ATOM, _UNARY, _PRODUCT, _SUM, _COMPARISON, _LOOSE = range(6)
# Every other binary operator is always parenthesised, since compilers warn when those are mixed
# without parentheses.
_LEVELS = {"*": _PRODUCT, "/": _PRODUCT, "+": _SUM, "-": _SUM}
_PRODUCTS = {2: "square", 3: "cube"}


class _Text(NamedTuple):
    text: str
    level: int = _ATOM

    def within(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"


class Printer:
    """Prints for floating or for non-floating dtypes, and collects the `macros` that it uses."""

    def __init__(self, names: Mapping[Argument | Test, str], *, floating: bool) -> None:
        self.macros: dict[str, None] = {}
        self._names = names
        self._floating = floating

    def text(self, node: Node) -> str:
        return self._print(node).text

    def _print(self, node: Node) -> _Text:
        match node:
            case Argument() | Test():
                return _Text(self._names[node])
            case Constant(bool(truth)):
                return _Text("true" if truth else "false")
            case Constant(value):
                return _Text(f"(T){literal(value)}", _UNARY)
            case Limit(end) if self._floating:
                self.macros["largest_finite"] = None
                return _Text(f"{'-' * (end == 'lowest')}largest_finite()", _UNARY)
            case Limit(end):
                return _Text(f"(T)T_{end.upper()}", _UNARY)
            case AsNumber(Apply(_, (_,)) as truth):
                # C's isnan, isinf, isfinite and signbit may return any nonzero integer for true.
                return _Text(f"(T)(bool){self.text(truth)}", _UNARY)
            case AsNumber(truth):
                return _Text(f"(T){self._print(truth).within(_UNARY)}", _UNARY)
            case Not(truth):
                return _Text(f"!{self._print(truth).within(_UNARY)}", _UNARY)
            case Logic(word, left, right):
                is_chain = isinstance(left, Logic) and left.word == word
                first = self._print(left).within(_LOOSE if is_chain else _COMPARISON)
                second = self._print(right).within(_COMPARISON)
                return _Text(f"{first} {'&&' if word == 'and' else '||'} {second}", _LOOSE)
            case Choice(condition, then, otherwise):
                test = self._print(condition).within(_COMPARISON)
                first = self._beside(then, otherwise).within(_COMPARISON)
                last = self._beside(otherwise, then)
                second = last.within(_LOOSE if isinstance(otherwise, Choice) else _COMPARISON)
                return _Text(f"{test} ? {first} : {second}", _LOOSE)
            case Apply(function, (base, Constant(power))) if (
                function is POWER and self._floating and power in _PRODUCTS
            ):
                name = _PRODUCTS[int(power)]
                self.macros[name] = None
                return _Text(f"{name}({self.text(base)})")
        assert isinstance(node, Apply)
        return self._apply(node)

    def _apply(self, node: Apply) -> _Text:
        function, operands = node.function, node.operands
        spelling, macros, extra = function.c or function.name, function.macros, []
        if function.integers and not self._floating:
            spelling, macros = function.integers.macro, (function.integers.macro,)
            extra = ["fault"] * function.integers.divides
        if spelling.isidentifier():
            text = _Text(f"{spelling}({', '.join([*map(self.text, operands), *extra])})")
        elif len(operands) == 1:
            text = _Text(f"{spelling}{self._print(operands[0]).within(_ATOM)}", _UNARY)
        else:
            left, right = self._beside(*operands), self._beside(*reversed(operands))
            level = _LEVELS.get(spelling, _COMPARISON if function.gives_truth else _LOOSE)
            widest = _UNARY if level == _LOOSE else min(level, _SUM)
            second = right.within(widest - (spelling in _LEVELS))
            text = _Text(f"{left.within(widest)} {spelling} {second}", level)
        self.macros |= dict.fromkeys(macros)
        return text

    def _beside(self, node: Node, other: Node) -> _Text:
        """Print an operand. A small integer gets no cast, as C converts it to `other`'s type."""
        match node:
            case Constant(int(value)) if abs(value) < 2**15 and not isinstance(other, Constant):
                return _Text(str(int(value)), _UNARY)
        return self._print(node)
