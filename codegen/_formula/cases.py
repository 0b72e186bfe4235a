"""Read an entry's `formula`, which is one expression or one for each group of dtypes."""

from collections.abc import Iterator, Sequence

from .._errors import Location, Problems
from .._schema import dtypes
from .._schema.expression import Expression
from .._schema.model import Entry
from .functions import EVERY
from .reader import Reader, listed
from .tree import Argument, Case, Formula, as_number, is_truth


def read_formula(
    entry: Entry, arguments: Sequence[Argument], result_count: int, problems: Problems
) -> Formula | None:
    """None if the entry has no formula, or an invalid one."""
    cases = []
    is_valid = True
    for expression, wanted in _expressions(entry, problems):
        must_cover = wanted is not None
        reader = Reader(expression, arguments, wanted or EVERY, problems, must_cover=must_cover)
        results = reader.results()
        if results is not None and len(results) != result_count:
            what = f"the formula gives {len(results)} result(s), and the operator {result_count}"
            problems.add(expression.location, what, "Give one for each, with commas between.")
            results = None
        is_valid &= results is not None
        cases.append(Case(dtypes.expand(tuple(reader.dtypes)), results or ()))
    return Formula(tuple(_of_one_type(cases))) if cases and is_valid else None


def _expressions(
    entry: Entry, problems: Problems
) -> Iterator[tuple[Expression, frozenset[str] | None]]:
    if isinstance(entry.formula, Expression):
        yield entry.formula, None
        return
    left = EVERY
    for key, expression in (entry.formula or {}).items():
        location = entry.where_key("formula", key)
        named = _named(key, location, problems)
        if named & left:
            yield expression, named & left
        elif named:
            what = f"earlier keys have taken {listed(named)}"
            problems.add(location, what, "Put the narrower key first, or remove this one.")
        left -= named


def _named(key: str, location: Location, problems: Problems) -> frozenset[str]:
    words = [dtypes.SPELLINGS.get(word, word) for word in map(str.strip, key.split(","))]
    for word in words:
        if word not in dtypes.GROUPS and word not in dtypes.DTYPES:
            problems.unknown(location, "dtype", word, ("floating", "integer", *sorted(EVERY)))
            return frozenset()
    named = frozenset(dtypes.expand(tuple(words)))
    if named - EVERY:
        what = f"a formula cannot compute in {listed(named - EVERY)}"
        problems.add(location, what, f"It takes {listed(EVERY)}. Use 'expr' for the others.")
    return named & EVERY


def _of_one_type(cases: list[Case]) -> Iterator[Case]:
    """Give each result one type in all cases: boolean only if it is boolean in every case."""
    columns = zip(*(case.results for case in cases), strict=True)
    truths = [all(map(is_truth, column)) for column in columns]
    for case in cases:
        pairs = zip(case.results, truths, strict=True)
        yield Case(case.dtypes, tuple(node if truth else as_number(node) for node, truth in pairs))
