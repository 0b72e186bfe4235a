"""The device kernel of each `formula`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._formula.functions import FLOATING
from .._formula.tree import Apply, Argument, Formula, Limit, Test, walk
from .._runtime.ops import ways
from .._schema import dtypes
from .operators import ResolvedOperator


@dataclass(frozen=True)
class PlannedFormula:
    operator: ResolvedOperator
    formula: Formula
    tensors: tuple[Argument, ...]
    """The tensors that the formula reads. Like `numbers`, they are in the signature's order."""
    numbers: tuple[Argument, ...]
    tests: tuple[Test, ...]

    @property
    def identifier(self) -> str:
        return self.operator.identifier

    @property
    def dtypes(self) -> tuple[str, ...]:
        return dtypes.expand(tuple(self.formula.dtypes))

    @property
    def faults(self) -> bool:
        """Whether the kernel divides integers, and so can fault on a zero divisor."""
        return any(
            isinstance(node, Apply) and node.function.integers and node.function.integers.divides
            for case in self.formula.cases
            if set(case.dtypes) - FLOATING
            for node in walk(*case.results)
        )

    @property
    def widens(self) -> bool:
        return all(
            "float32" in case.dtypes and not any(isinstance(n, Limit) for n in walk(*case.results))
            for case in self.formula.cases
            if {"float16", "bfloat16"}.intersection(case.dtypes)
        )

    def way(self, **stated: Any) -> ways.Formula:
        return ways.Formula(
            f"formulas/{self.identifier}.map",
            self.dtypes,
            tuple(each.value.name for each in self.tensors),
            tuple(each.value.name for each in self.numbers),
            tuple((each.value.name, each.expected) for each in self.tests),
            self.widens,
            **stated,
        )


def plan_formulas(operators: Sequence[ResolvedOperator]) -> Mapping[str, PlannedFormula]:
    """The planned formulas, by qualified operator name."""
    return {each.name: _planned(each, each.formula) for each in operators if each.formula}


def _planned(operator: ResolvedOperator, formula: Formula) -> PlannedFormula:
    reads = sorted(formula.reads, key=lambda each: operator.arguments.index(each.value))
    return PlannedFormula(
        operator,
        formula,
        tuple(each for each in reads if each.value.is_tensor),
        tuple(each for each in reads if not each.value.is_tensor),
        tuple(dict.fromkeys(node for node in formula.nodes if isinstance(node, Test))),
    )
