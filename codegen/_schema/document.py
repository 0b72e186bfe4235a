"""Read a YAML file into nodes that keep their place and leave scalars as text.

Scalars stay text because the key decides the type: `"2"` is a fine number of devices, and `no`
is a fine argument name.
"""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from .._errors import BackendgenError, InputError, Location, Problem, Problems, Source, quoted

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 1_000_000
MAX_EXPANDED_CHARACTERS = 4 * MAX_BYTES

QUOTE_IT = 'Put the whole expression in quotes, as in {expr: "np.hypot(self, other)"}.'

_TOO_DEEP = f"nested more than {MAX_DEPTH} deep", "Flatten it."
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool"))}


@dataclass(slots=True)
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    location: Location
    key_location: Location
    """The location of the mapping key whose value this node is, or else the node's own."""
    plain: bool = False
    """A scalar written without quotes."""
    in_braces: bool = False
    """Inside ``{}`` or ``[]``, where a comma ends a plain scalar."""
    damaged: bool = False
    """A problem with this node has been reported, so later steps skip it."""


def read_document(path: Path, problems: Problems) -> Node:
    """Raises if the file cannot be parsed at all. Other faults are added to `problems`."""
    text = read_text(path)
    source = Source(path, tuple(_LINE_BREAK.split(text)))
    if match := _UNPRINTABLE.search(text):
        raise _fatal(
            _end_of(text[: match.start()], source),
            f"control character U+{ord(match[0]):04X}",
            "Remove it, and save the file as UTF-8 text.",
        )
    builder = _Builder(source, problems)
    try:
        for event in yaml.parse(text, _Loader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_problem(error, source)) from None
    return builder.root or Node(None, Location(source), Location(source))


def read_text(path: Path) -> str:
    """Decode a file as an editor may have saved it: UTF-8, UTF-16 or UTF-32."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BackendgenError(f"{path}: cannot read it: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        what = f"the file is larger than {MAX_BYTES // 2**20} MiB"
        raise _fatal(Location(Source(path, ())), what, "Split it into smaller files.")
    try:
        return data.decode(json.detect_encoding(data)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        # error.start is an offset into error.object, from which the codec may have removed the byte
        # order mark.
        whole, before = (
            part.decode(error.encoding, "replace").lstrip("\ufeff")
            for part in (error.object, error.object[: error.start])
        )
        location = _end_of(before, Source(path, tuple(_LINE_BREAK.split(whole))))
        what = f"byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()} text"
        raise _fatal(location, what, "Save the file as UTF-8.") from None


def _end_of(text: str, source: Source) -> Location:
    lines = _LINE_BREAK.split(text)
    return Location(source, len(lines), len(lines[-1]) + 1)


def _fatal(location: Location, what: str, fix: str) -> InputError:
    return InputError(Problem(location, what, fix))


def _syntax_problem(error: yaml.MarkedYAMLError, source: Source) -> Problem:
    mark = error.problem_mark or error.context_mark
    unclosed = error.context_mark and re.search("flow|quoted|simple key", error.context or "")
    if unclosed and mark and error.context_mark and mark.line > error.context_mark.line:
        mark = error.context_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    line = min(line, len(source.lines) - 1)
    text = source.lines[line]
    if "nesting depth" in (error.problem or ""):
        # libyaml's scanner reads ahead of _Builder, and may reach its own depth limit first.
        return Problem(Location(source, line + 1, column + 1), *_TOO_DEEP)
    if tab := re.match(r"[ -]*\t", text):
        location = Location(source, line + 1, tab.end())
        return Problem(location, "a tab in the indentation", "Indent with spaces.")
    if text.startswith("```"):
        return Problem(Location(source, line + 1, 1, 3), "a Markdown fence", "Remove this line.")
    # YAML reads a key that is followed by a non-ASCII space as plain text, so the parser may fail
    # one line after the real mistake.
    for number in range(line, max(line - 2, -1), -1):
        if odd := re.search(r"(^ *|:)[^\S \t]", source.lines[number]):
            what = f"U+{ord(odd[0][-1]):04X} is not a space to YAML"
            return Problem(Location(source, number + 1, odd.end()), what, "Type a plain space.")
    if re.search(r":\s.*[(\[*@%`]|:\s[^{]*:\s", text):
        fix = f"YAML gives , : [ ] {{ }} and # a meaning of its own. {QUOTE_IT}"
    else:
        fix = "Check the indentation, and that every bracket and quote is closed."
    what = " ".join(filter(None, ("not valid YAML:", error.problem, error.context)))
    return Problem(Location(source, line + 1, column + 1), what, fix)


@dataclass(slots=True)
class _Extent:
    """The size of a node with its aliases expanded."""

    values: int = 1
    characters: int = 0
    depth: int = 0


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    node: Node
    anchor: str | None
    braces: bool
    extent: _Extent = field(default_factory=_Extent)
    key: Node | None = None
    merged: dict[str, Node] = field(default_factory=dict)


class _Builder:
    """Builds nodes from parser events, so that parsing stops as soon as a limit is exceeded."""

    def __init__(self, source: Source, problems: Problems) -> None:
        self.root: Node | None = None
        self._source = source
        self._problems = problems
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Node, _Extent]] = {}
        self._values = 0
        self._characters = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._scalar(event)
        elif isinstance(event, yaml.CollectionStartEvent):
            location = self._locate(event)
            self._count(_Extent(depth=1), location)
            node = Node({} if isinstance(event, yaml.MappingStartEvent) else [], location, location)
            self._open.append(_Open(node, event.anchor, bool(event.flow_style)))
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = self._open.pop()
            if closed.merged and isinstance(closed.node.value, dict):
                closed.node.value = closed.merged | closed.node.value
            closed.extent.depth += 1
            self._place(closed.node, closed.extent, closed.anchor)
        elif isinstance(event, yaml.AliasEvent):
            self._alias(event)

    def _locate(self, event: Any) -> Location:
        start, end = event.start_mark, event.end_mark
        width = end.column - start.column if end.line == start.line else 1
        return Location(self._source, start.line + 1, start.column + 1, width)

    def _scalar(self, event: Any) -> None:
        location = self._locate(event)
        plain = not event.style and event.tag != "tag:yaml.org,2002:str"
        parent = self._open[-1] if self._open else None
        node = Node(event.value, location, location, plain, bool(parent and parent.braces))
        is_key = parent and parent.key is None and isinstance(parent.node.value, dict)
        if plain and event.value in _NULLS and not is_key:
            node.value = None
        if event.tag not in _TAGS:
            node.damaged = True
            self._problems.add(location, f"YAML tag {quoted(event.tag)}", "Remove the tag.")
        if plain and parent and parent.braces and event.value.count("(") > event.value.count(")"):
            parent.node.damaged = True
            self._problems.add(location, "YAML cut this text at a comma or colon", QUOTE_IT)
        extent = _Extent(characters=len(event.value))
        self._count(extent, location)
        self._place(node, extent, event.anchor)

    def _alias(self, event: Any) -> None:
        location = self._locate(event)
        if event.anchor not in self._anchors:
            fix = f"Define &{event.anchor} above, outside of this value. If this is text, quote it."
            raise _fatal(location, f"unknown anchor {quoted(event.anchor)}", fix)
        node, extent = self._anchors[event.anchor]
        self._count(extent, location)
        self._place(replace(node, key_location=location), extent, None)

    def _count(self, extent: _Extent, location: Location) -> None:
        self._values += extent.values
        self._characters += extent.characters
        if len(self._open) + extent.depth > MAX_DEPTH:
            raise _fatal(location, *_TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_EXPANDED_CHARACTERS:
            what = (
                f"more than {MAX_VALUES:,} values or {MAX_EXPANDED_CHARACTERS:,} characters, "
                "with aliases expanded"
            )
            raise _fatal(location, what, "Use fewer aliases of aliases, or split the file.")

    def _place(self, node: Node, extent: _Extent, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = node, extent
        if not self._open:
            self._finish_document(node)
            return
        parent = self._open[-1]
        parent.extent.values += extent.values
        parent.extent.characters += extent.characters
        parent.extent.depth = max(parent.extent.depth, extent.depth)
        if isinstance(parent.node.value, list):
            parent.node.value.append(node)
        elif parent.key is None:
            parent.key = node
        else:
            key, parent.key = parent.key, None
            if not parent.node.damaged:
                self._assign(parent, key, node)

    def _finish_document(self, node: Node) -> None:
        if node.value is None:
            return
        if self.root is not None:
            raise _fatal(node.location, "a second YAML document", "Remove the '---' above it.")
        self.root = node

    def _assign(self, parent: _Open, key: Node, node: Node) -> None:
        mapping = parent.node.value
        assert isinstance(mapping, dict)
        if not isinstance(key.value, str):
            self._problems.add(key.location, "a key must be text", "Put it in quotes.")
        elif key.plain and key.value == "<<":
            for base in node.value if isinstance(node.value, list) else [node]:
                if isinstance(base.value, dict):
                    parent.merged = base.value | parent.merged
                else:
                    self._problems.add(base.location, "'<<' merges mappings", "Write '<<: *name'.")
        elif key.value in mapping:
            line = mapping[key.value].key_location.line
            fix = f"It is also on line {line}. Keep one of them."
            self._problems.add(key.location, f"duplicate key {quoted(key.value)}", fix)
        else:
            node.key_location = key.location
            if node.value is None:
                node.location = key.location
            mapping[key.value] = node
