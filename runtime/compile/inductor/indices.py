"""Inductor's index expressions, in the C that all the kernel languages share."""

import functools
from collections.abc import Collection

import sympy
from sympy import Expr

from ...kernels.literals import literal
from .parameters import Parameters, python

_EXTREMES = {"Min": "lesser", "Max": "greater"}


def print_index(index: Expr, counters: Collection[sympy.Symbol], parameters: Parameters) -> str:
    """`counters` are the kernel's own variables. The host knows all the other symbols."""

    def tight(part: Expr) -> str:
        text = loose(part)
        return f"({text})" if " " in text or text.startswith("-") else text

    def divided(a: Expr, b: Expr, sign: str, function: str) -> str:
        # C rounds a quotient towards zero.
        if a.is_nonnegative and b.is_nonnegative:
            return f"({tight(a)} {sign} {tight(b)})"
        return f"{function}({loose(a)}, {loose(b)})"

    def loose(part: Expr) -> str:
        kind, args = type(part).__name__, part.args
        if part.is_Integer:
            return literal(int(part))
        if part in counters:
            return str(part)
        if part.free_symbols.isdisjoint(counters) and not _is_polynomial(part):
            return parameters.number(python(part), "Index")
        if part.is_Add:
            return " + ".join(map(loose, part.as_ordered_terms()))
        if part.is_Mul:
            return " * ".join(map(tight, part.as_ordered_factors()))
        if part.is_Pow and _is_polynomial(part):
            return " * ".join([tight(args[0])] * int(args[1]))
        if part.is_Relational:
            return f"({loose(args[0])} {part.rel_op} {loose(args[1])})"
        if kind in _EXTREMES:
            return functools.reduce(lambda a, b: f"{_EXTREMES[kind]}({a}, {b})", map(loose, args))
        match kind, args:
            case "Identity", (inner,):
                return tight(inner)
            case "FloorDiv" | "CleanDiv", (a, b):
                return divided(a, b, "/", "floor_quotient")
            case "Mod" | "PythonMod", (a, b):
                return divided(a, b, "%", "floor_rest")
            case "ModularIndexing", (a, b, size):
                quotient = tight(a) if b == 1 else divided(a, b, "/", "floor_quotient")
                if a.is_nonnegative:
                    return f"({quotient} % {tight(size)})"
                return f"floor_rest({quotient}, {loose(size)})"
            case "Where", (test, then, otherwise):
                return f"({loose(test)} ? {loose(then)} : {loose(otherwise)})"
        raise NotImplementedError(f"A fused kernel cannot compute the index {index}.")

    return loose(sympy.sympify(index))


def _is_polynomial(part: Expr) -> bool:
    """Whether the outermost operation is an integer sum, product or positive power.

    The kernel computes these itself, so that the host passes each size and not each stride.
    """
    if part.is_Pow:
        return bool(part.exp.is_Integer and part.exp > 0)
    is_whole = all(each.is_integer for each in part.args)
    return (part.is_Add or part.is_Mul) and is_whole
