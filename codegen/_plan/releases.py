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

# With this PyTorch release, a built-in entry that does not fit is a bug in the built-in set, and
# stays an error.
WRITTEN_FOR = "2.13."
# Operators that a later supported PyTorch release has removed. An entry for one of them is no
# misspelling, so it is left out with a notice even in the user's own schema.
_REMOVED = frozenset({"cholesky", "cholesky.out", "qr", "qr.Q"})


class BuiltInFit:
    def __init__(self, aten: Aten) -> None:
        self._aten = aten
        self.is_lenient = not torch_version().startswith(WRITTEN_FOR)
        self._left_out: list[str] = []
        self._built_in_groups: set[tuple[Path, str]] = set()

    def group_key(self, name: str, location: Location, problems: Problems) -> str | None:
        """Like `Aten.group_key`, but leaves out an entry whose operator PyTorch has removed."""
        is_built_in = self._may_leave_out(location)
        short = name.strip().removeprefix("aten::").removesuffix(".default")
        if short not in self._aten and (is_built_in or short in _REMOVED):
            self._left_out.append(short)
            return None
        key = self._aten.group_key(name, location, problems)
        if key and is_built_in:
            # This PyTorch groups two built-in entries as forms of one operator. Keep the first.
            if (location.source.path, key) in self._built_in_groups:
                self._left_out.append(short)
                return None
            self._built_in_groups.add((location.source.path, key))
        return key

    def without_changed(self, schema: Schema, path: Path) -> Schema:
        """The schema without the built-in entries that do not fit this PyTorch's operators."""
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
        # Usually every entry fits, so check them all at once, and bisect only on a failure.
        problems = Problems()
        part = replace(schema, ops={name: schema.ops[name] for name in names})
        find_kernels(resolve_operators(part, self._aten, problems), path, problems)
        if not problems:
            return []
        if len(names) == 1:
            return names
        halves = names[: len(names) // 2], names[len(names) // 2 :]
        return [name for half in halves for name in self._misfits(half, schema, path)]
