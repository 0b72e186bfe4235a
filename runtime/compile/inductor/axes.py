"""The loops that the nodes of one kernel share."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy import Expr, Symbol

from ...compat import V


@dataclass(frozen=True)
class Axes:
    """A kernel's loops, each as its counter and its size, the outermost first.

    A kernel with a reduction has two kinds of node. Some loop over both the kept and the reduced
    axes. The others, such as those that use the reduction's results, loop over only the kept axes.
    """

    kept: dict[Symbol, Expr]
    reduced: dict[Symbol, Expr]

    def visits_all(self, node: Any) -> bool:
        return _count(_sizes_of(node)) != _count(self.kept.values())

    def indices_of(self, node: Any) -> list[list[Expr]]:
        """The node's own counters, in terms of the kernel's."""
        axes = [*self.kept.items(), *(self.reduced.items() if self.visits_all(node) else ())]
        remaining = iter(axes)

        def index(size: Expr) -> Expr:
            position, covered = sympy.S.Zero, sympy.S.One
            while _count([covered]) != _count([size]):
                counter, length = next(remaining)
                position, covered = position * length + counter, covered * length
            return sympy.expand(position)

        return [[index(size) for size in group] for group in node.get_ranges()]


def shared_axes(nodes: Sequence[Any]) -> Axes | None:
    """The fewest loops from which every node's loops can be composed, or None if none exist."""
    reductions = [node for node in nodes if node.is_reduction()]
    rows, length = map(_count, (reductions or nodes)[0].get_ranges())
    # A cut is the number of elements inside one of a node's loops. The shared loops lie between
    # consecutive cuts, so each cut must divide the next larger one.
    cuts = {sympy.S.One, length, _count([rows, length])}
    for node in nodes:
        sizes = _sizes_of(node)
        if node.is_reduction() and list(map(_count, node.get_ranges())) != [rows, length]:
            return None
        if _count(sizes) == rows:
            sizes.append(length)
        elif _count(sizes) != _count([rows, length]):
            return None
        cuts.update(_count(sizes[first:]) for first in range(len(sizes)))
    ordered = sorted(cuts, key=functools.cmp_to_key(lambda a, b: 1 if _divides(a, b) else -1))
    if not all(_divides(inner, outer) for outer, inner in itertools.pairwise(ordered)):
        return None
    sizes = [_count([outer / inner]) for outer, inner in itertools.pairwise(ordered)]
    split = ordered.index(length)
    return Axes(_counted("x", sizes[:split]), _counted("r", sizes[split:]))


def _counted(letter: str, sizes: list[Expr]) -> dict[Symbol, Expr]:
    names = (f"{letter}{index}" for index in itertools.count())
    return {Symbol(next(names), integer=True, nonnegative=True): size for size in sizes}


def _sizes_of(node: Any) -> list[Expr]:
    return [size for group in node.get_ranges() for size in group]


def _count(sizes: Any) -> Expr:
    """The product of `sizes`, factored so that equal counts compare equal and quotients cancel."""
    product = sympy.sympify(sympy.prod(map(V.graph.sizevars.simplify, map(sympy.sympify, sizes))))
    return sympy.factor(product) if product.has(sympy.Add) else product


def _divides(part: Expr, whole: Expr) -> bool:
    return sympy.denom(_count([whole / part])) == 1
