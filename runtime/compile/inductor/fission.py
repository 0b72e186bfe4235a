"""Cutting a long loop into several.

A processor overlaps the turns of a loop only while they are short. A turn with two costly
functions, of which the second needs the first, mostly waits.
"""

import re
from collections.abc import Sequence

from .formulas import FUNCTIONS

_DECLARED = re.compile(r"(?:const )?(\w+) (v\d+) =")


def cut(statements: Sequence[str], place: str) -> tuple[dict[str, str], list[list[str]]]:
    """The type of each array that carries a value to later loops, and the loops' statements.

    `place` is the turn's position in those arrays.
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
    # One that is indented lies in a masked block.
    names = [] if statement.startswith(" ") else re.findall(r"\bop_\w+", statement)
    return any(FUNCTIONS[name].is_costly for name in names)
