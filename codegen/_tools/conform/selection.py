"""Which cases a command line asks for."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from .model import Case, Check, ConformError

EXACT_DTYPES = ("float32", "float64", "int64", "bool")
NARROW_DTYPES = ("float16", "bfloat16", "complex64")
TABLE_DTYPES = EXACT_DTYPES + NARROW_DTYPES
DTYPES = (*TABLE_DTYPES, "complex128", "complex32", "int32", "int16", "int8", "uint8")


def suggestion(word: str, choices: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(choices), n=3)
    return f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""


def names_operator(pattern: str, operator: str) -> bool:
    """Match a glob against an OpInfo's name, with or without its usual prefix or its variant."""
    names = (operator, operator.removeprefix("nn.functional."))
    return any(fnmatchcase(name, pattern) or name.startswith(f"{pattern}.") for name in names)


def _usual_checks(dtype: str) -> Sequence[Check]:
    if dtype == "float32":
        return tuple(Check)
    return (Check.FORWARD, Check.STRIDED) if dtype in EXACT_DTYPES else (Check.FORWARD,)


@dataclass(frozen=True)
class Selection:
    """An empty field stands for the default: every operator, float32, a dtype's usual checks."""

    operators: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()

    def dtypes_and_checks(self) -> dict[str, Sequence[Check]]:
        return {dtype: self.checks or _usual_checks(dtype) for dtype in self.dtypes or ("float32",)}

    def within(self, held: Sequence[str] | None) -> Selection:
        """Restrict the selection to a device's dtypes, `held`. `--dtype all` means all of those."""
        if held is None:
            return self
        if self.dtypes == TABLE_DTYPES:
            return replace(self, dtypes=tuple(name for name in DTYPES if name in held))
        usual = [name for name in ("float32", *NARROW_DTYPES, *DTYPES) if name in held][:1]
        wanted = self.dtypes or usual
        if lacking := [name for name in wanted if name not in held]:
            raise ConformError(
                f"The device has no {' or '.join(lacking)}. With --dtype, choose from "
                f"{', '.join(held)}, or write all."
            )
        return replace(self, dtypes=tuple(wanted))

    def admits_operator(self, operator: str) -> bool:
        patterns = self.operators
        return not patterns or any(names_operator(pattern, operator) for pattern in patterns)

    def admits(self, case: Case) -> bool:
        """Apply only the filters that were given, with no defaults."""
        return (
            self.admits_operator(case.operator)
            and (not self.dtypes or case.dtype in self.dtypes)
            and (not self.checks or case.check in self.checks)
        )

    def require_operators(self, operators: Sequence[str]) -> None:
        for pattern in self.operators:
            if not any(names_operator(pattern, operator) for operator in operators):
                short = [operator.removeprefix("nn.functional.") for operator in operators]
                raise ConformError(
                    f"--op {pattern!r} matches no OpInfo or ModuleInfo in PyTorch's database."
                    + (suggestion(pattern, short) or " Try a glob, such as '*conv*'.")
                )
