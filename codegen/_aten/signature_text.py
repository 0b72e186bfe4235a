"""Read a custom operator's signature, in any of the spellings that PyTorch takes.

torchgen's parser is for ATen's own operators: it refuses `Tensor!`, `Tensor(out!)` and free
spacing. PyTorch's is in `torch`, which the generator does not import.
"""

import itertools
import re
from dataclasses import replace

from .signature import TYPES, Signature, Value

# The dispatcher keeps one bit for each argument.
_MOST_ARGUMENTS = 64

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\s+|.""", re.DOTALL)
_DEFAULT = re.compile(r"""[-+\w.]+|\[[-+\w.,]*\]|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", re.ASCII)
_SET = r"[A-Za-z_]\w*(?:\|[A-Za-z_]\w*)*"
_MARK = rf"!|\({_SET}!?(?:->(?:\*|{_SET}))?\)"
_DECLARATION = re.compile(
    rf"(?P<base>\w+\b)(?P<mark>{_MARK})?(?P<suffix>\??(?:\[\]\??)*(?:\[\d+\]\??)?)"
    rf"(?:(?<=\])(?P<list_mark>{_MARK})(?P<optional>\??))? ?(?P<name>\w*)",
    re.ASCII,
)


def parse_signature(text: str) -> Signature:
    """Raises ValueError with the reason."""
    match = re.fullmatch(r"\((.*)\)\s*->\s*(\S.*)", text.strip(), re.DOTALL)
    if not match:
        raise ValueError("it must read (arguments) -> results, with no name in front")
    results = match[2][1:-1] if match[2][0] == "(" and match[2][-1] == ")" else match[2]
    parts = _split(match[1])
    if parts.count("*") > 1:
        raise ValueError("it has more than one '*'")
    positional = parts.index("*") if "*" in parts else len(parts)
    arguments = [_parse(part, i > positional) for i, part in enumerate(parts) if part != "*"]
    returns = [_parse(part, False) for part in _split(results)]
    _check(arguments, returns)
    arguments = _with_own_marks(arguments, returns)

    declared = list(map(_spelled, arguments))
    if positional < len(arguments):
        declared.insert(positional, "*")
    written = ", ".join(map(_spelled, returns))
    if len(returns) != 1 or returns[0].name:
        written = f"({written})"
    return Signature(f"({', '.join(declared)}) -> {written}", tuple(arguments), tuple(returns))


def _split(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes, and give each part the usual spacing."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and depth == 0:
            parts.append("")
        elif token.isspace():
            parts[-1] += "" if parts[-1].endswith(("=", ",", "[")) else " "
        else:
            parts[-1] = (parts[-1].rstrip() if token in ("=", ",", "]") else parts[-1]) + token
    return [part.strip() for part in parts] if text.strip() else []


def _parse(text: str, keyword_only: bool) -> Value:
    declaration, equals, default = text.partition("=")
    # A space matters only between two words.
    match = _DECLARATION.fullmatch(re.sub(r"(?<!\w) | (?!\w)", "", declaration))
    if not match or match["name"][:1].isdigit():
        raise ValueError(f"cannot read {text!r} as a type and a name")
    if match["base"] not in TYPES:
        raise ValueError(f"{text!r} has a type that kernels cannot take")
    if equals and not _DEFAULT.fullmatch(default):
        raise ValueError(f"{default!r} is not a default value")
    type_ = match["base"] + match["suffix"] + (match["optional"] or "")
    # An alias mark may stand on the items, Tensor(a!)[], or on the list, Tensor[](a!). If there are
    # both, one that says "written" wins.
    marks = [each for each in (match["mark"], match["list_mark"]) if each]
    mark = next((each for each in marks if "!" in each), marks[0] if marks else "")
    alias = mark.strip("()").replace("->", " -> ") or None
    return Value(match["name"], type_, default if equals else None, keyword_only, alias)


def _check(arguments: list[Value], returns: list[Value]) -> None:
    if len(arguments) > _MOST_ARGUMENTS:
        raise ValueError(
            f"it has {len(arguments)} arguments, and PyTorch takes at most {_MOST_ARGUMENTS}. "
            "A list counts as one"
        )
    seen = set()
    defaulted = False
    for argument in arguments:
        if not argument.name:
            raise ValueError(f"the {argument.type} argument has no name")
        if argument.identifier in seen:
            raise ValueError(f"two arguments are called {argument.name!r}")
        if defaulted and argument.default is None and not argument.keyword_only:
            raise ValueError(f"{argument.name!r} has no default, but follows one that has")
        seen.add(argument.identifier)
        defaulted |= argument.default is not None
    if any(result.default is not None for result in returns):
        raise ValueError("a result cannot have a default")
    if any(result.alias == "!" for result in returns):
        raise ValueError("a written result must name its argument, as in Tensor(a!) for both")


def _with_own_marks(arguments: list[Value], returns: list[Value]) -> list[Value]:
    """Rewrite `Tensor!` as `Tensor(a0!)`, the only spelling that all of PyTorch can read."""
    taken = {value.alias_name for value in (*arguments, *returns)}
    marks = (f"a{number}!" for number in itertools.count())
    unused = (mark for mark in marks if mark not in taken)
    return [replace(each, alias=next(unused)) if each.alias == "!" else each for each in arguments]


def _spelled(value: Value) -> str:
    mark = f"({value.alias})" if value.alias else ""
    type_ = value.base_type + mark + value.type.removeprefix(value.base_type)
    default = "" if value.default is None else f"={value.default}"
    return f"{type_} {value.name}".rstrip() + default
