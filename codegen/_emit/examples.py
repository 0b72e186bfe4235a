"""The examples in the generated tests."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .._plan.examples import Example, Examples, Sample
from .._plan.operators import ResolvedOperator
from .._plan.targets import target_of, unique
from .._schema.expression import Expression
from .python import constant, names_in, overload_path

_SAMPLES = {
    Sample.VALUES: "_sample()",
    Sample.INTEGERS: "torch.randint(1, 8, (3, 3))",
    Sample.INDEX: "torch.tensor([2, 0, 1])",
    Sample.MASK: "_sample() > 0",
}


@dataclass(frozen=True)
class _Row:
    operator: ResolvedOperator
    callee: str
    calls: dict[str, dict[str, str]]
    """Maps the name of each example's function to the source of its arguments, by name."""
    checks: tuple[str, ...]
    dtype: str


def examples_context(examples: Iterable[Examples]) -> dict[str, Any]:
    function_names: set[str] = set()
    rows = [_row(each, function_names) for each in examples]
    sources = (source for row in rows for call in row.calls.values() for source in call.values())
    return {"_examples": rows, "_example_uses": names_in(sources)}


def _row(examples: Examples, taken: set[str]) -> _Row:
    operator = examples.operator
    calls = {}
    for number, call in enumerate(examples.calls, start=1):
        function = unique(f"example_{number}_of_{operator.identifier}", taken)
        calls[function] = {name: _source(value) for name, value in call.items()}
    callee = overload_path(target_of(operator))
    return _Row(operator, callee, calls, examples.checks, f"torch.{examples.dtype}")


def _source(value: Example) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_source, value))}]"
    if isinstance(value, Sample):
        return _SAMPLES[value]
    return value.text if isinstance(value, Expression) else constant(value)
