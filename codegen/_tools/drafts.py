"""Helpers for `import` and `scan`, which write schemas and comment out the invalid entries."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._errors import InputError, Problem
from .._plan.backend import plan_backend


def refused_lines(
    lines: Sequence[str], name: str, base: Path | None = None, **settings: Mapping[str, object]
) -> dict[int, Problem]:
    """The problems in the schema `lines`, by line index, when it is merged on top of `base`."""
    with tempfile.TemporaryDirectory() as folder:
        draft, combined = Path(folder, "draft.yaml"), Path(folder, "combined.yaml")
        draft.write_text("\n".join(lines), encoding="utf-8")
        bases = [str(path.absolute()) for path in (base, draft) if path]
        fields = {"schema_version": 1, "backend": {"name": name}, "extends": bases, **settings}
        combined.write_text(json.dumps(fields, ensure_ascii=False), encoding="utf-8")
        try:
            plan_backend(combined)
        except InputError as error:
            found = [each for each in error.problems if each.location.source.path == draft]
            return {each.location.line - 1: each for each in reversed(found)}
    return {}


def unfinished(line: str, problem: Problem) -> str:
    """A refused entry as a comment, below the reason."""
    reason = " ".join(f"{problem.what}. {problem.fix}".split())
    return f"  # Unfinished: {reason}\n  # {line.strip()}"
