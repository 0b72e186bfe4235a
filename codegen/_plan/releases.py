"""Fit the built-in operator set to a PyTorch release other than the one it was written for.

The user cannot mend a built-in entry whose operator has gone or changed. So it is left out with a
notice, and that operator alone goes to the fallback.
"""

from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from .._aten.catalog import Aten
from .._errors import Location, Problems
from .._installation import torch_version
from .._schema.load import is_built_in
from .._schema.model import Schema
from .kernels import find_kernels
from .operators import resolve_operators

# Under this release a misfit is a fault in the set itself, and stays an error.
WRITTEN_FOR = "2.13."
# Gone from a later supported release. In anyone's schema, these are known not to be misspellings.
_REMOVED = frozenset({"cholesky", "cholesky.out", "qr", "qr.Q"})


class BuiltInFit:
    def __init__(self, aten: Aten) -> None:
        self._aten = aten
        self.is_lenient = not torch_version().startswith(WRITTEN_FOR)
        self._left_out: list[str] = []
        self._built_in_groups: set[tuple[Path, str]] = set()

    def group_key(self, name: str, location: Location, problems: Problems) -> str | None:
        """`Aten.group_key`, but for passing over an entry whose operator has gone."""
        is_built_in = self._may_leave_out(location)
        short = name.strip().removeprefix("aten::").removesuffix(".default")
        if short not in self._aten and (is_built_in or short in _REMOVED):
            self._left_out.append(short)
            return None
        key = self._aten.group_key(name, location, problems)
        if key and is_built_in:
            # Two operators have become forms of one, whose entry is the first.
            if (location.source.path, key) in self._built_in_groups:
                self._left_out.append(short)
                return None
            self._built_in_groups.add((location.source.path, key))
        return key

    def without_changed(self, schema: Schema, path: Path) -> Schema:
        """The schema, less the built-in entries that no longer fit their operators."""
        suspects = [name for name, e in schema.ops.items() if self._may_leave_out(e.where_key())]
        changed = self._misfits(suspects, schema, path)
        self._left_out += (name.removeprefix("aten::") for name in changed)
        kept = {name: entry for name, entry in schema.ops.items() if name not in changed}
        return replace(schema, ops=MappingProxyType(kept))

    def notices(self) -> tuple[str, ...]:
        if not self._left_out:
            return ()
        return (
            f"PyTorch {torch_version()} has removed or changed these operators, so their entries "
            f"are left out: {', '.join(dict.fromkeys(self._left_out))}",
        )

    def _may_leave_out(self, location: Location) -> bool:
        return self.is_lenient and is_built_in(location)

    def _misfits(self, names: list[str], schema: Schema, path: Path) -> list[str]:
        # Nearly always all of them fit, so try them together and halve only on a failure.
        problems = Problems()
        part = replace(schema, ops={name: schema.ops[name] for name in names})
        find_kernels(resolve_operators(part, self._aten, problems), path, problems)
        if not problems:
            return []
        if len(names) == 1:
            return names
        halves = names[: len(names) // 2], names[len(names) // 2 :]
        return [name for half in halves for name in self._misfits(half, schema, path)]
