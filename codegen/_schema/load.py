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
BUILT_IN = {"numpy": SCHEMAS / "numpy" / "all.yaml"}

GroupKey = Callable[[str, Location, Problems], str | None]
"""Gives the qualified key of the ATen group that a name belongs to, or reports why not."""

_Fields = dict[str, Node]
_MERGED_BY_NAME = ("tensor_metadata", "vars")
_KERNEL_FIELDS = ("expr", "kernel")


def load_schema(path: Path, group_key: GroupKey, problems: Problems) -> Schema:
    """Return what is valid in the schema, and report the rest."""
    loader = _Loader(group_key, problems)
    root = loader.read(path)
    if root is None:
        problems.raise_if_any()
    assert root is not None
    return RecordOf(Schema).read(replace(root, value=loader.flatten(root, (path,))), problems)


def beside(location: Location, written: str) -> Path:
    """Resolve a path against the file in which it is written."""
    return location.source.path.parent / written.strip().replace("\\", "/")


class _Loader:
    def __init__(self, group_key: GroupKey, problems: Problems) -> None:
        self._group_key = group_key
        self._problems = problems
        self._flattened: dict[str, _Fields] = {}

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

    def flatten(self, root: Node, chain: tuple[Path, ...]) -> _Fields:
        """The keys of a file, laid over those of its bases."""
        assert isinstance(root.value, dict)
        merged: _Fields = {}
        extends = root.value.pop("extends", None)
        for base in self._paths(extends):
            self._merge(merged, self._base(base, chain))
        own = dict(root.value)
        if "ops" in own:
            own["ops"] = self._normalise_keys(own["ops"], merged.get("ops"))
        self._merge(merged, own)
        return merged

    def _paths(self, node: Node | None) -> list[Node]:
        if node is None or node.value is None:
            return []
        if ListOf(Text()).read(node, self._problems) is INVALID:
            return []
        return node.value if isinstance(node.value, list) else [node]

    def _base(self, node: Node, chain: tuple[Path, ...]) -> _Fields:
        name = str(node.value).strip()
        path = BUILT_IN.get(name) or beside(node.location, name)
        if not os.path.isfile(path):
            fix = self._problems.nearest(name, BUILT_IN) or (
                f"Write 'numpy' for the built-in set, or a path from this file. Tried {path}."
            )
            self._problems.add(node.location, f"no schema {quoted(name)} to extend", fix)
            return {}
        identity = os.path.realpath(path)
        if identity in map(os.path.realpath, chain):
            cycle = " -> ".join(each.name for each in (*chain, path))
            self._problems.add(node.location, f"'extends' forms a cycle: {cycle}", "Remove one.")
            return {}
        if len(chain) > MAX_EXTENDS_DEPTH:
            what = f"'extends' is nested more than {MAX_EXTENDS_DEPTH} deep"
            self._problems.add(node.location, what, "List the bases in one file.")
            return {}
        if identity not in self._flattened:
            try:
                root = self.read(path)
            except BackendgenError as error:
                self._problems.add(node.location, str(error), "Check the file's permissions.")
                return {}
            fields = self.flatten(root, (*chain, path)) if root else {}
            fields.pop("backend", None)
            self._flattened[identity] = fields
        return self._flattened[identity]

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
                # An 'ops:' with nothing under it is an unfinished list, not a wish to drop all.
                if node.value is not None:
                    merged[name] = _overlay(earlier, node, _merge_entry)
            elif name in _MERGED_BY_NAME:
                merged[name] = _overlay(earlier, node, lambda _, value: value)
            elif name == "templates" and node.value is not None:
                folders = {id(path): path for path in self._paths(earlier) + self._paths(node)}
                merged[name] = replace(node, value=list(folders.values()))
            else:
                merged[name] = node


def _overlay(earlier: Node, later: Node, combine: Callable[[Node, Node], Node]) -> Node:
    # A null stays in the result, so that it still removes when this file is a later base.
    if not (isinstance(earlier.value, dict) and isinstance(later.value, dict)):
        return later
    items = dict(earlier.value)
    for name, node in later.value.items():
        items[name] = combine(items[name], node) if name in items else node
    return replace(later, value=items)


def _merge_entry(earlier: Node, later: Node) -> Node:
    if isinstance(earlier.value, dict) and isinstance(later.value, dict):
        replaced = _KERNEL_FIELDS if later.value.keys() & _KERNEL_FIELDS else ()
        kept = {name: node for name, node in earlier.value.items() if name not in replaced}
        earlier = replace(earlier, value=kept)
    return _overlay(earlier, later, lambda _, value: value)
