"""The kinds of value that a schema key can hold. Each reads a node and gives its JSON Schema."""

import dataclasses
import keyword
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Self

from .._errors import Location, Problems, quoted
from .document import QUOTE_IT, Node
from .expression import parse_expression

INVALID: Any = object()
"""What `Kind.read` returns after it has reported a problem."""

EMPTY: Mapping[str, Any] = MappingProxyType({})

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?\d{1,30}(_\d{1,30}){0,9}(\.0*)?", re.ASCII)
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Kind(ABC):
    expected: str
    """Completes the sentence "expected ..."."""

    def read(self, node: Node, problems: Problems) -> Any:
        if node.damaged:
            return INVALID
        try:
            return self.convert(node, problems)
        except Mismatch as mismatch:
            what = f"expected {self.expected}, found {_describe(node)}"
            problems.add(node.location, what, str(mismatch) or f"Write {self.expected} here.")
            return INVALID

    @abstractmethod
    def convert(self, node: Node, problems: Problems) -> Any:
        """Return the value, or raise `Mismatch`, or report a problem and return `INVALID`."""

    @abstractmethod
    def json_schema(self) -> dict[str, Any]: ...


class Mismatch(Exception):
    """A node is not of the expected kind. The message, if any, is the fix."""


def text_of(node: Node) -> str:
    if not isinstance(node.value, str):
        raise Mismatch("" if node.value is None else "If this is meant as text, put it in quotes.")
    return node.value


def _describe(node: Node) -> str:
    if isinstance(node.value, str):
        return quoted(node.value)
    if node.value is None:
        return "nothing"
    return "a list" if isinstance(node.value, list) else "a mapping"


class Text(Kind):
    expected = "text"

    def convert(self, node: Node, problems: Problems) -> Any:
        return text_of(node)

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string"}


class Name(Text):
    expected = "a name of letters, digits and underscores"

    def convert(self, node: Node, problems: Problems) -> Any:
        text = text_of(node).strip()
        if not (text.isascii() and text.isidentifier()):
            raise Mismatch
        return text


class FunctionPath(Text):
    expected = "module.function"

    def __init__(self, hint: str = "a file under kernels/ and a function in it: activations.gelu"):
        self.hint = hint

    def convert(self, node: Node, problems: Problems) -> Any:
        parts = text_of(node).strip().split(".")
        if len(parts) != 2 or not all(part.isascii() and part.isidentifier() for part in parts):
            raise Mismatch(f"Name {self.hint}.")
        if any(keyword.iskeyword(part) or part.startswith("__") for part in parts):
            raise Mismatch("Python reserves one of these names. Choose another.")
        return ".".join(parts)


class EitherFunction(FunctionPath):
    """The name of a C function, or the path of a Python one."""

    expected = "the name of a C function, or module.function"

    def convert(self, node: Node, problems: Problems) -> Any:
        is_path = "." in text_of(node)
        return super().convert(node, problems) if is_path else Name().convert(node, problems)


class Boolean(Kind):
    expected = "true or false"

    def convert(self, node: Node, problems: Problems) -> Any:
        if not isinstance(node.value, str) or node.value.strip().lower() not in _TRUTH:
            raise Mismatch
        return _TRUTH[node.value.strip().lower()]

    def json_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}


class Integer(Kind):
    def __init__(self, least: int, most: int) -> None:
        self.least, self.most = least, most
        self.expected = f"a whole number from {least} to {most}"

    def convert(self, node: Node, problems: Problems) -> Any:
        if not isinstance(node.value, str) or not _INTEGER.fullmatch(node.value.strip()):
            raise Mismatch
        value = int(node.value.partition(".")[0])
        if not self.least <= value <= self.most:
            raise Mismatch
        return value

    def json_schema(self) -> dict[str, Any]:
        return {"type": "integer", "minimum": self.least, "maximum": self.most}


class Tolerance(Kind):
    expected = "a number that is not negative, such as 1e-3"

    def convert(self, node: Node, problems: Problems) -> Any:
        text = text_of(node).strip()
        if not (_DECIMAL.fullmatch(text) and 0 <= float(text) < math.inf):
            raise Mismatch
        return float(text)

    def json_schema(self) -> dict[str, Any]:
        # Editors read 1e-3, which has no point, as text.
        return {"type": ["number", "string"], "minimum": 0}


class ByteSize(Kind):
    expected = "a number of bytes, or a size such as 512MiB or 2GB"
    _PATTERN = re.compile(r"(\d[\d_]{0,24}(?:\.\d{1,9})?) *(?:([KMGT])(i?)B|B)?", re.I | re.A)

    def convert(self, node: Node, problems: Problems) -> Any:
        match = self._PATTERN.fullmatch(text_of(node).strip())
        if not match:
            raise Mismatch
        whole, _, fraction = match[1].replace("_", "").partition(".")
        unit = (1024 if match[3] else 1000) ** " KMGT".index((match[2] or " ").upper())
        size = int(whole + fraction) * unit // 10 ** len(fraction)
        if not 0 < size < 2**63:
            raise Mismatch("The size must be above zero and below 8 EiB.")
        return size

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["integer", "string"]}


class Choice(Kind):
    """One of a few words. `aliases` maps other spellings to them."""

    def __init__(self, noun: str, *words: str, aliases: Mapping[str, str] = EMPTY) -> None:
        self.noun, self.words = noun, words
        self.spellings = {word: word for word in words} | dict(aliases)
        self.expected = f"one of {', '.join(words)}"

    def convert(self, node: Node, problems: Problems) -> Any:
        if not isinstance(node.value, str):
            raise Mismatch
        if (word := self.spellings.get(node.value.strip())) is None:
            problems.unknown(node.location, self.noun, node.value, self.words)
            return INVALID
        return word

    def json_schema(self) -> dict[str, Any]:
        return {"enum": list(self.spellings)}


class Code(Kind):
    """A Python expression."""

    expected = "a Python expression"

    def convert(self, node: Node, problems: Problems) -> Any:
        text = text_of(node)
        try:
            return parse_expression(text, node.location)
        except ValueError as reason:
            fix = "Write one Python expression. An argument named like a keyword gains a '_'."
            problems.add(node.location, f"not a valid expression: {reason}", fix)
            return INVALID

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["string", "number"]}


class Data(Kind):
    """Any YAML value, as plain read-only Python data."""

    expected = "a value"

    def convert(self, node: Node, problems: Problems) -> Any:
        value = node.value
        if isinstance(value, dict):
            return MappingProxyType({k: self.convert(v, problems) for k, v in value.items()})
        if isinstance(value, list):
            return tuple(self.convert(item, problems) for item in value)
        if value is None or not node.plain:
            return value
        if _INTEGER.fullmatch(value) and "." not in value:
            return int(value)
        return float(value) if _DECIMAL.fullmatch(value) else _TRUTH.get(value.lower(), value)

    def json_schema(self) -> dict[str, Any]:
        return {}


class ListOf(Kind):
    """A list, read as a tuple. A single item needs no brackets."""

    def __init__(self, item: Kind) -> None:
        self.item = item
        self.expected = "a list"

    def convert(self, node: Node, problems: Problems) -> Any:
        nodes = node.value if isinstance(node.value, list) else [node]
        items = tuple(self.item.read(item, problems) for item in nodes)
        return INVALID if any(item is INVALID for item in items) else items

    def json_schema(self) -> dict[str, Any]:
        item = self.item.json_schema()
        return {"anyOf": [item, {"type": "array", "items": item}]}


class MapOf(Kind):
    """A mapping whose keys are the user's. A key set to null is left out."""

    expected = "a mapping"

    def __init__(self, item: Kind) -> None:
        self.item = item

    def convert(self, node: Node, problems: Problems) -> Any:
        if not isinstance(node.value, dict):
            raise Mismatch("Write 'key: value', with a space after the colon.")
        read = {
            k: self.item.read(v, problems) for k, v in node.value.items() if v.value is not None
        }
        return MappingProxyType({k: v for k, v in read.items() if v is not INVALID})

    def json_schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": _or_null(self.item.json_schema())}


class Cases(MapOf):
    """A mapping whose keys are lists of dtypes. Unlike in `MapOf`, a null value is an error."""

    def convert(self, node: Node, problems: Problems) -> Any:
        if not isinstance(node.value, dict) or not node.value:
            raise Mismatch("Give at least one key, such as 'floating: ...'.")
        for name, child in node.value.items():
            if child.value is None:
                fix = "Give it one. Inside {}, put a key or a value that has a comma in quotes."
                problems.add(child.key_location, f"{quoted(name)} has no value", fix)
        return super().convert(node, problems)


class ByShape(Kind):
    """One kind for a scalar, and another for a list or a mapping."""

    def __init__(self, scalar: Kind, collection: Kind) -> None:
        self.scalar, self.collection = scalar, collection
        self.expected = f"{scalar.expected} or {collection.expected}"

    def convert(self, node: Node, problems: Problems) -> Any:
        kind = self.collection if isinstance(node.value, list | dict) else self.scalar
        return kind.read(node, problems)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.scalar.json_schema(), self.collection.json_schema()]}


@dataclass(frozen=True, kw_only=True)
class Record:
    """A mapping with fixed keys, each declared with `key`."""

    _node: Node = field(repr=False, compare=False)

    @classmethod
    def empty_at(cls, place: "Record") -> Self:
        """A record with no key set, whose source location is that of `place`."""
        return cls(_node=dataclasses.replace(place._node, value={}))

    def where(self, *path: str | int) -> Location:
        """The location of the value at `path`, or of its nearest ancestor that is present."""
        return self._find(path).location

    def where_key(self, *path: str | int) -> Location:
        """Like `where`, but for the key. With no path, the key whose value is this record."""
        return self._find(path).key_location

    def gives(self, name: str) -> bool:
        """Whether the schema sets this key, validly or not."""
        given = self._node.value
        return isinstance(given, dict) and name in given and given[name].value is not None

    def _find(self, path: tuple[str | int, ...]) -> Node:
        node = self._node
        for step in path:
            if isinstance(node.value, dict) and isinstance(step, str):
                node = node.value.get(step, node)
            elif isinstance(node.value, list) and isinstance(step, int):
                node = node.value[step]
        return node


def key(kind: Kind, description: str, default: Any = None, *, required: bool = False) -> Any:
    """Declare a key of a `Record`. A key that is absent, null or invalid gets `default`."""
    metadata = {"kind": kind, "description": description, "required": required}
    return field(default_factory=lambda: default, metadata=metadata)


def keys_of(record: type[Record]) -> dict[str, Mapping[str, Any]]:
    return {each.name: each.metadata for each in dataclasses.fields(record) if each.metadata}


class RecordOf(Kind):
    expected = "a mapping"

    def __init__(self, record: type[Record]) -> None:
        self.record = record
        self.keys = keys_of(record)
        self.required = [name for name, about in self.keys.items() if about["required"]]

    def convert(self, node: Node, problems: Problems) -> Any:
        if not isinstance(node.value, dict):
            raise Mismatch(f"Write 'key: value' with keys such as {next(iter(self.keys))}.")
        values = {}
        previous = None
        for name, child in node.value.items():
            if name not in self.keys:
                self._report_unknown(name, child, previous, problems)
            elif child.value is not None:
                value = self.keys[name]["kind"].read(child, problems)
                if value is not INVALID:
                    values[name] = value
            previous = name
        record = self.record(_node=node, **values)
        for name in self.required:
            if not record.gives(name):
                fix = f"Add it. {self.keys[name]['description']}"
                problems.add(node.key_location, f"missing key '{name}'", fix)
        return record

    def _report_unknown(
        self, name: str, node: Node, previous: str | None, problems: Problems
    ) -> None:
        lone = node.value is None and node.in_braces
        if lone and name.partition(":")[0] in self.keys:
            problems.add(node.key_location, "no space after the colon", "Write 'key: value'.")
        elif lone and previous is not None:
            problems.add(node.key_location, "YAML cut the text before this at a comma", QUOTE_IT)
        else:
            problems.unknown(node.key_location, "key", name, self.keys)

    def json_schema(self) -> dict[str, Any]:
        properties = {
            name: {"description": about["description"], **_or_null(about["kind"].json_schema())}
            for name, about in self.keys.items()
        }
        return {"type": "object", "properties": properties, "additionalProperties": False}


class ShortRecord(RecordOf):
    """A record that may be written as the value of its main key alone."""

    def __init__(self, record: type[Record], main: str) -> None:
        super().__init__(record)
        self.main = main

    def convert(self, node: Node, problems: Problems) -> Any:
        if isinstance(node.value, str):
            node = dataclasses.replace(node, value={self.main: node})
        return super().convert(node, problems)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.keys[self.main]["kind"].json_schema(), super().json_schema()]}


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}
