"""Quote values for each output language, so that a user's text can never become code."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

LINE_LENGTH = 100


def python(value: Any) -> str:
    """A Python literal for plain data."""
    if isinstance(value, str):
        quote = "'" if value.count('"') > value.count("'") else '"'
        return quote + _escape(value).replace(quote, f"\\{quote}") + quote
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    if value is None or isinstance(value, int):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{python(k)}: {python(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(python, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(python, value))}{',' * (len(value) == 1)})"
    # If `value` is an undefined template variable, str() raises Jinja's more helpful error first.
    raise TypeError(f"{str(value)!r} is not plain data")


def docstring(text: str, indent: int = 4) -> str:
    """A docstring with its quotes, whose later lines are indented."""
    lines = [_escape(line.rstrip()) for line in str(text).strip().split("\n")]
    body = "\n".join(" " * indent + line if line else "" for line in lines).lstrip(" ")
    body = re.sub(r'"(?="")|"\Z|\A"', r'\\"', body)
    return f'"""{body}\n{" " * indent}"""' if len(lines) > 1 else f'"""{body}"""'


def wrap(items: Iterable[str], opening: str, closing: str, indent: int = 0) -> str:
    """Items between brackets: on one line if that fits, and otherwise on a line each."""
    parts = list(items)
    line = f"{opening}{', '.join(parts)}{closing}"
    if indent + len(line) <= LINE_LENGTH or not parts:
        return line
    margin = " " * indent
    return "".join([opening, "\n", *(f"{margin}    {part},\n" for part in parts), margin, closing])


def c_parameters(items: Iterable[str], opening: str, closing: str) -> str:
    """Items between brackets, with as many on a line as fit, and aligned with the first."""
    parts = list(items)
    words = [f"{part}," for part in parts[:-1]] + ["".join(parts[-1:]) + closing]
    lines = [opening + words[0]]
    for word in words[1:]:
        if len(lines[-1]) + 1 + len(word) <= LINE_LENGTH:
            lines[-1] += f" {word}"
        else:
            lines.append(" " * len(opening) + word)
    return "\n".join(lines)


def imports_from_above(imports: str, is_below: bool) -> str:
    """If `is_below`, add a dot to each relative import, for a module that is one folder deeper."""
    return re.sub(r"^(\s*from\s+)\.", r"\1..", imports, flags=re.MULTILINE) if is_below else imports


def toml(text: str) -> str:
    """A TOML string."""
    return json.dumps(str(text), ensure_ascii=False).replace("\x7f", "\\u007f")


def cpp(text: str) -> str:
    """A C or C++ string literal, in UTF-8."""
    # Octal, because a hexadecimal escape swallows the digits after it; '?' could form a trigraph.
    plain = frozenset(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in str(text).encode()) + '"'


def markdown(text: str) -> str:
    """Text on one line that Markdown shows as it is, in a paragraph, heading or table."""
    line = " ".join(str(text).split())
    return re.sub(r"[\\`*_{}\[\]<>#|~&!$]|^[-+=]|(?<=\d)[.)](?= |$)", r"\\\g<0>", line)


def _escape(text: str) -> str:
    if text.isprintable():
        return text.replace("\\", "\\\\")
    return "".join(c if c.isprintable() and c != "\\" else repr(c)[1:-1] for c in text)


FILTERS: dict[str, Any] = {
    each.__name__: each for each in (python, docstring, wrap, toml, cpp, markdown)
}
FILTERS["_c_parameters"] = c_parameters
FILTERS["_imports_from_above"] = imports_from_above
FILTERS["_tuple"] = tuple
