"""Cutting a long loop into several.

A processor overlaps the iterations of a loop only if they are short. An iteration with two costly
functions, of which the second needs the first, mostly stalls.
"""

import re
from collections.abc import Sequence

from .formulas import FUNCTIONS

_DECLARED = re.compile(r"(?:const )?(\w+) (v\d+) =")


def cut(statements: Sequence[str], place: str) -> tuple[dict[str, str], list[list[str]]]:
    """Split a loop's body after each costly statement but the last.

    Returns the type of each array that carries a value to a later loop, and each loop's statements.
    `place` is the C expression for an iteration's index in those arrays.
    """
    ends = [index + 1 for index, each in enumerate(statements) if _is_costly(each)][:-1]
    parts = [statements[a:b] for a, b in zip([0, *ends], [*ends, None], strict=True)]
    used = [set(re.findall(r"\bv\d+\b", " ".join(part))) for part in parts]
    carried: dict[str, str] = {}
    loops = []
    for index, part in enumerate(parts):
        fetched = [
            f"const {type_} {name} = {name}_kept[{place}];"
            for name, type_ in carried.items()
            if name in used[index]
        ]
        declared = (match.groups() for match in map(_DECLARED.match, part) if match)
        later = set().union(*used[index + 1 :])
        kept = {name: type_ for type_, name in declared if name in later}
        loops.append([*fetched, *part, *(f"{name}_kept[{place}] = {name};" for name in kept)])
        carried |= kept
    # Compilers do not vectorise an array of bool.
    return {f"{k}_kept": "int32" if v == "Bool" else v for k, v in carried.items()}, loops


def _is_costly(statement: str) -> bool:
    # An indented statement lies inside a masked block, which cannot be split.
    names = [] if statement.startswith(" ") else re.findall(r"\bop_\w+", statement)
    return any(FUNCTIONS[name].is_costly for name in names)
