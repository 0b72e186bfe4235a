"""The known-failures file: cases that are expected not to be right, native or on the device."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from ..._runtime.ops.ways import Tolerance
from ..._schema.document import read_text
from .model import Case, Check, ConformError, Result, Status
from .selection import DTYPES, suggestion

_KEYS = ("op", "dtype", "check", "status", "message", "sometimes", "rtol", "atol", "reason")
_STATUSES = [s.value for s in Status if s.is_failure or s in (Status.STAGED, Status.FALLBACK)]


@dataclass(frozen=True)
class Known:
    place: str
    operators: tuple[str, ...]
    dtypes: tuple[str, ...]
    checks: tuple[str, ...]
    # Empty for a known failure that gives a tolerance instead.
    statuses: tuple[Status, ...]
    # If any are given, the message of each failure must contain one of them.
    messages: tuple[str, ...]
    tolerance: Tolerance | None
    reason: str
    # True if the case may also pass, as when the result depends on the processor.
    sometimes: bool = False

    def covers(self, case: Case) -> bool:
        return (
            (not self.dtypes or case.dtype in self.dtypes)
            and (not self.checks or case.check in self.checks)
            and any(fnmatchcase(case.operator, pattern) for pattern in self.operators)
        )

    def expects(self, result: Result) -> bool:
        return result.status in self.statuses and all(
            not self.messages or any(text in failure.message for text in self.messages)
            for failure in result.failures
        )


def default_path(package: str) -> Path | None:
    """known_failures.yaml in the folder that holds the package, if it is there."""
    spec = importlib.util.find_spec(package.partition(".")[0])
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin).parents[bool(spec.submodule_search_locations)] / "known_failures.yaml"
    return path if path.is_file() else None


def load_known(path: Path) -> tuple[Known, ...]:
    try:
        root = yaml.compose(read_text(path), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise ConformError(f"{_place(path, error.problem_mark)}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ConformError(f"{path}: {error}") from None
    if root is None:
        return ()
    if not isinstance(root, yaml.SequenceNode):
        raise _error(path, root, "expected a list of known failures, each starting with '- op:'")
    return tuple(_known_failure(path, node) for node in root.value)


def _known_failure(path: Path, node: yaml.Node) -> Known:
    if not isinstance(node, yaml.MappingNode):
        raise _error(path, node, "expected a known failure with the keys 'op' and 'reason'")
    fields: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = _word(path, key, "key", _KEYS)
        if name in fields:
            raise _error(path, key, f"{name!r} is given twice. Use a list, or a second item.")
        fields[name] = value
    for required in ("op", "reason"):
        if required not in fields:
            raise _error(path, node, f"this known failure has no {required!r}. Add one.")

    def words(key: str, choices: Sequence[str] = ()) -> tuple[str, ...]:
        if key not in fields:
            return ()
        value = fields[key]
        items = value.value if isinstance(value, yaml.SequenceNode) and value.value else [value]
        return tuple(_word(path, item, key, choices) for item in items)

    bounds = {key: _bound(path, fields[key], key) for key in ("rtol", "atol") if key in fields}
    for name in ("status", "message"):
        if bounds and name in fields:
            raise _error(path, fields[name], f"give either a {name} or a tolerance, not both")
    statuses = tuple(map(Status, words("status", _STATUSES))) or (Status.WRONG, Status.ERROR)
    return Known(
        place=_place(path, node.start_mark),
        operators=words("op"),
        dtypes=words("dtype", DTYPES),
        checks=words("check", [check.value for check in Check]),
        statuses=() if bounds else statuses,
        messages=words("message"),
        tolerance=Tolerance(**bounds) if bounds else None,
        reason=" ".join(_word(path, fields["reason"], "reason").split()),
        sometimes="sometimes" in fields
        and _word(path, fields["sometimes"], "value", ("true", "false")) == "true",
    )


def _word(path: Path, node: yaml.Node, what: str, choices: Sequence[str] = ()) -> str:
    if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
        raise _error(path, node, f"expected text for the {what}")
    if choices and node.value not in choices:
        hint = suggestion(node.value, choices) or f" Choose from {', '.join(choices)}."
        raise _error(path, node, f"unknown {what} {node.value!r}.{hint}")
    return node.value


def _bound(path: Path, node: yaml.Node, what: str) -> float:
    try:
        number = float(_word(path, node, what))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise _error(path, node, f"{what} must be a number that is not negative, such as 1e-4")
    return number


def _place(path: Path, mark: yaml.Mark | None) -> str:
    return f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else str(path)


def _error(path: Path, node: yaml.Node, message: str) -> ConformError:
    return ConformError(f"{_place(path, node.start_mark)}: {message}")
