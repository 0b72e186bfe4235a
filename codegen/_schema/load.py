"""Load a schema and everything that it extends."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .._errors import BackendgenError, InputError, Location, Problems, quoted
from .._installation import SCHEMAS
from .document import Node, read_document
from .kinds import INVALID, Integer, ListOf, RecordOf, Text
from .model import SCHEMA_VERSION, Schema

MAX_EXTENDS_DEPTH = 64
BUILT_IN = {name: SCHEMAS / name / "all.yaml" for name in ("numpy", "portable")}

GroupKey = Callable[[str, Location, Problems], str | None]
"""Maps an operator name to the qualified key of its ATen group, or reports it and gives None."""

_Fields = dict[str, Node]
_MERGED_BY_NAME = ("collectives", "hooks", "layouts", "tensor_metadata", "vars")
_KERNEL_FIELDS = ("expr", "kernel")
_GENERATED_FIELDS = ("formula", "launcher")
# These keys describe one particular kernel. A kernel that replaces an inherited one must not
# inherit them, or it could give wrong values.
_PROMISES = ("inplace_safe", "widen", "accuracy")


def is_built_in(location: Location) -> bool:
    return any(location.source.path.parent == each.parent for each in BUILT_IN.values())


def is_portable(location: Location) -> bool:
    return location.source.path.parent == BUILT_IN["portable"].parent


def load_schema(path: Path, group_key: GroupKey, problems: Problems) -> Schema:
    """Return what is valid in the schema, and report the rest."""
    loader = _Loader(group_key, problems)
    root = loader.read(path)
    if root is None:
        problems.raise_if_any()
    assert root is not None
    loader.add(root, (path,))
    return RecordOf(Schema).read(replace(root, value=loader.merged), problems)


def beside(location: Location, written: str) -> Path:
    """Resolve a path against the file in which it is written."""
    return location.source.path.parent / written.strip().replace("\\", "/")


class _Loader:
    def __init__(self, group_key: GroupKey, problems: Problems) -> None:
        self._group_key = group_key
        self._problems = problems
        self._added: set[str] = set()
        self.merged: _Fields = {}

    def read(self, path: Path) -> Node | None:
        try:
            root = read_document(path, self._problems)
        except InputError as error:
            self._problems.extend(error)
            return None
        if root.damaged:
            return None
        if not isinstance(root.value, dict):
            what = "the file is empty" if root.value is None else "a schema is a mapping of keys"
            fix = "Start with 'schema_version: 1', or let 'backendgen init NAME' write a schema."
            self._problems.add(root.location, what, fix)
            return None
        return root if self._is_readable_version(root.value, root.location) else None

    def _is_readable_version(self, fields: _Fields, start: Location) -> bool:
        node = fields.pop("schema_version", None)
        if node is None:
            fix = f"Add 'schema_version: {SCHEMA_VERSION}' at the top."
            if "supported" in fields or "cpp_namespace" in fields:
                fix = "This looks like input for gen_backend_stubs: use 'backendgen import'."
            self._problems.add(start, "missing key 'schema_version'", fix)
            return "backendgen import" not in fix
        version = Integer(1, 10**9).read(node, Problems())
        if version is INVALID:
            self._problems.add(node.location, "not a schema version", f"Write {SCHEMA_VERSION}.")
        elif version > SCHEMA_VERSION:
            what = f"schema version {version} is newer than {SCHEMA_VERSION}, the latest known here"
            self._problems.add(node.location, what, "Upgrade backendgen.")
            return False
        return True

    def add(self, root: Node, chain: tuple[Path, ...]) -> None:
        """Merge a file's bases, and then the file's own keys, into `self.merged`."""
        assert isinstance(root.value, dict)
        own = dict(root.value)
        for base in self._paths(own.pop("extends", None)):
            self._add_base(base, chain)
        if len(chain) > 1:
            own.pop("backend", None)
        if "ops" in own:
            own["ops"] = self._normalise_keys(own["ops"], self.merged.get("ops"))
        self._merge(self.merged, own)

    def _paths(self, node: Node | None) -> list[Node]:
        if node is None or node.value is None:
            return []
        if ListOf(Text()).read(node, self._problems) is INVALID:
            return []
        return node.value if isinstance(node.value, list) else [node]

    def _add_base(self, node: Node, chain: tuple[Path, ...]) -> None:
        name = str(node.value).strip()
        path = BUILT_IN.get(name) or beside(node.location, name)
        if not os.path.isfile(path):
            fix = self._problems.nearest(name, BUILT_IN) or (
                f"Write 'numpy' or 'portable', or a path from this file. Tried {path}."
            )
            self._problems.add(node.location, f"no schema {quoted(name)} to extend", fix)
        elif (identity := os.path.realpath(path)) in map(os.path.realpath, chain):
            cycle = " -> ".join(each.name for each in (*chain, path))
            self._problems.add(node.location, f"'extends' forms a cycle: {cycle}", "Remove one.")
        elif len(chain) > MAX_EXTENDS_DEPTH:
            what = f"'extends' is nested more than {MAX_EXTENDS_DEPTH} deep"
            self._problems.add(node.location, what, "List the bases in one file.")
        # A base that two files share is merged once. Merging it again would undo the first file's
        # overrides.
        elif identity not in self._added:
            self._added.add(identity)
            try:
                root = self.read(path)
            except BackendgenError as error:
                self._problems.add(node.location, str(error), "Check the file's permissions.")
                return
            if root is not None:
                self.add(root, (*chain, path))

    def _normalise_keys(self, ops: Node, inherited: Node | None) -> Node:
        if not isinstance(ops.value, dict):
            return ops
        known = inherited.value if inherited and isinstance(inherited.value, dict) else {}
        entries: _Fields = {}
        for name, entry in ops.value.items():
            if entry.damaged:
                continue
            is_custom = name in known or (
                isinstance(entry.value, dict) and "signature" in entry.value
            )
            if is_custom and not name.startswith("aten::"):
                key: str | None = name
            else:
                key = self._group_key(name, entry.key_location, self._problems)
            if key in entries:
                line = entries[key].key_location.line
                self._problems.add(
                    entry.key_location,
                    f"a second entry for {quoted(key)}",
                    f"The one on line {line} already gives the functional, in-place and out= "
                    "forms. Keep one of them.",
                )
            elif key is not None:
                entries[key] = entry
        return replace(ops, value=entries)

    def _merge(self, merged: _Fields, later: _Fields) -> None:
        for name, node in later.items():
            earlier = merged.get(name)
            if earlier is None:
                merged[name] = node
            elif name == "ops":
                # An empty 'ops:' adds no entries. It does not remove the inherited ones.
                if node.value is not None:
                    merged[name] = _overlay(earlier, node, _merge_entry)
            elif name in _MERGED_BY_NAME:
                merged[name] = _overlay(earlier, node, lambda _, value: value)
            elif name == "templates" and node.value is not None:
                merged[name] = replace(node, value=self._paths(earlier) + self._paths(node))
            else:
                merged[name] = node


def _overlay(earlier: Node, later: Node, combine: Callable[[Node, Node], Node]) -> Node:
    if not (isinstance(earlier.value, dict) and isinstance(later.value, dict)):
        return later
    items = dict(earlier.value)
    for name, node in later.value.items():
        items[name] = combine(items[name], node) if name in items else node
    return replace(later, value=items)


def _merge_entry(earlier: Node, later: Node) -> Node:
    if isinstance(earlier.value, dict) and isinstance(later.value, dict):
        replaced = _replaced_keys(earlier.value, later.value)
        kept = {name: node for name, node in earlier.value.items() if name not in replaced}
        earlier = replace(earlier, value=kept)
    return _overlay(earlier, later, lambda _, value: value)


def _replaced_keys(earlier: _Fields, later: _Fields) -> set[str]:
    """The inherited keys to drop, so that no inherited kernel hides one that `later` gives."""
    # The built-in sets `numpy` and `portable` compute the same results, so an entry keeps the
    # kernels of both.
    own = {name: node for name, node in later.items() if not is_built_in(node.key_location)}
    has_formula = "formula" in own and own["formula"].value is not None
    replaced: set[str] = set()
    if has_formula or later.keys() & _KERNEL_FIELDS:
        replaced.update(_KERNEL_FIELDS, _PROMISES)
    if later.keys() & _GENERATED_FIELDS or own.keys() & _KERNEL_FIELDS:
        replaced.update(_GENERATED_FIELDS)
    if has_formula or own.keys() & _KERNEL_FIELDS:
        replaced.update(name for name, node in earlier.items() if is_portable(node.key_location))
    return replaced
