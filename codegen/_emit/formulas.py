"""The template context of a formula's device kernel."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .._formula.c import Printer
from .._formula.functions import BITS, FLOATING, FUNCTIONS, INTEGER, OPERATORS
from .._formula.reader import listed
from .._formula.tree import Argument, Test, is_truth
from .._plan.formulas import PlannedFormula
from .._plan.prototypes import is_reserved
from .._plan.targets import unique
from .._schema import dtypes
from .sources import place

# Names that an argument must not have, apart from C's keywords: the keywords of OpenCL C and CUDA,
# and the names that the kernels' prelude defines.
_WORDS = """
    constant cube dim3 fault formula generic global half kernel local pipe quad read_only read_write
    square uniform largest_finite math_errhandling raise_fault vec_step write_only
"""
_CALLED = {
    name
    for each in (*FUNCTIONS.values(), *OPERATORS.values())
    for name in (each.c or each.name, *each.macros, each.integers and each.integers.macro)
}
_TAKEN = frozenset({*_WORDS.split(), *_CALLED})
# More names to avoid. Macros and the prelude's types start with a capital, and `exp` is a macro for
# `real_exp` or `float_exp`. The remaining patterns match type names.
_RISKY = re.compile(
    r"([A-Z_]|real_|float_|cl_).*|.*_t|(u?(char|short|int|long)|bool|half|b?float|double)\d*"
)
_CONDITIONS = {FLOATING: "T_IS_FLOAT", BITS: "!T_IS_FLOAT", INTEGER: "!T_IS_FLOAT && !T_IS_BOOL"}


@dataclass(frozen=True)
class _Branch:
    condition: str
    """The `#if` condition that selects this branch's dtypes."""
    macros: tuple[str, ...]
    bodies: tuple[str, ...]
    """The expression of each result."""


@dataclass(frozen=True)
class _Source:
    """Templates see it as `formula`."""

    name: str
    place: str
    functions: list[str]
    """The name of each result's function."""
    parameters: list[str]
    branches: list[_Branch]
    results: list[str]
    """The C type of each result, T or bool. `tensors` has the same for each tensor argument."""
    tensors: list[str]
    numbers: int
    options: list[str]
    faults: bool
    dtypes: str


def formula_context(planned: PlannedFormula, root: Path) -> _Source:
    """`root` is the path of the backend's schema."""
    names = _names(planned)
    results = ["bool" if is_truth(each) else "T" for each in planned.formula.cases[0].results]
    types = {each: "bool" if each.is_truth else "T" for each in planned.tensors + planned.numbers}
    parameters = [f"{type_} {names[each]}" for each, type_ in types.items()]
    suffixes = range(len(results)) if len(results) > 1 else [""]
    return _Source(
        name=planned.operator.name,
        place=place(planned.operator.entry.where_key("formula"), root),
        functions=[f"formula{suffix}" for suffix in suffixes],
        parameters=parameters + ["Fault fault"] * planned.faults or ["void"],
        branches=list(_branches(planned, names)),
        results=results,
        tensors=[types[each] for each in planned.tensors],
        numbers=len(planned.numbers),
        options=[names[each] for each in planned.tests],
        faults=planned.faults,
        dtypes=listed(planned.dtypes),
    )


def _names(planned: PlannedFormula) -> dict[Argument | Test, str]:
    taken: set[str] = set()
    names: dict[Argument | Test, str] = {}
    for argument in planned.tensors + planned.numbers:
        name = argument.value.name
        if is_reserved(name) or name in _TAKEN or _RISKY.fullmatch(name):
            name = f"{name}_" if name.islower() and name[0] != "_" else f"arg_{name.lstrip('_')}"
        names[argument] = unique(name, taken)
    for index, test in enumerate(planned.tests):
        # The text that an argument is compared with is the user's, and stays out of the source.
        outcome = f"TEXT_{index}" if isinstance(test.expected, str) else str(test.expected).upper()
        subject = re.sub("^_+", "ARG_", test.value.name.upper())
        names[test] = unique(f"{subject}_IS_{outcome}", taken)
    return names


def _branches(planned: PlannedFormula, names: Mapping[Argument | Test, str]) -> Iterator[_Branch]:
    covered: dict[tuple[tuple[str, ...], tuple[str, ...]], frozenset[str]] = {}
    for case in planned.formula.cases:
        for family in (FLOATING, BITS):
            if chosen := family.intersection(case.dtypes):
                printer = Printer(names, floating=family is FLOATING)
                bodies = tuple(map(printer.text, case.results))
                key = tuple(printer.macros), bodies
                covered[key] = covered.get(key, frozenset()) | chosen
    for (macros, bodies), chosen in covered.items():
        each = (f"T_DTYPE == {name.upper()}" for name in dtypes.expand(tuple(chosen)))
        yield _Branch(_CONDITIONS.get(chosen) or " || ".join(each), macros, bodies)
