"""Python expressions in a schema. They are parsed and checked, and never evaluated."""

import ast
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from .._errors import Location, Problems

MAX_LENGTH = 10_000
MAX_DEPTH = 100
# How many characters of a YAML anchor or block scalar header may precede an expression's text.
_LONGEST_PREFIX = 100

_BUILTINS = (
    "abs all any bool complex divmod enumerate float int isinstance len list max min pow range "
    "reversed round slice sorted sum tuple zip"
)
BUILTINS = frozenset(_BUILTINS.split())
NUMPY_MODULES = ("math", "np", "scipy")
TORCH_MODULES = ("math", "torch")

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NOT_A_VALUE = (ast.Await, ast.NamedExpr, ast.Yield, ast.YieldFrom)


@dataclass(frozen=True)
class Expression:
    text: str
    """Python source on one line, which can be pasted after ``return`` or ``name=``."""
    names: tuple[str, ...]
    """The expression's free variables, in order of first use."""
    location: Location = field(repr=False)
    tree: ast.expr = field(repr=False, compare=False)
    parsed: str = field(repr=False, compare=False)
    """The text that the tree's positions refer to."""

    def __str__(self) -> str:
        return self.text

    def check_names(self, known: Collection[str], problems: Problems) -> None:
        """Report every name that is neither in `known` nor a permitted builtin."""
        for name in self.names:
            if name not in known and name not in BUILTINS:
                problems.unknown(self._locate(name), "name", name, known)

    def _locate(self, name: str) -> Location:
        nodes = ast.walk(self.tree)
        return self.locate(next(n for n in nodes if isinstance(n, ast.Name) and n.id == name))

    def locate(self, node: ast.expr) -> Location:
        """The location of `node` in the YAML file, however YAML folded or quoted the text."""
        source, first, column, _ = self.location
        lines = self.parsed.encode().splitlines(keepends=True)

        def count_before(line: int, offset: int) -> int:
            return len(
                _significant((b"".join(lines[: line - 1]) + lines[line - 1][:offset]).decode())
            )

        # parse_expression wraps multi-line text in parentheses that are not in the file.
        added = int("\n" in self.parsed)
        wanted = _significant(self.parsed[1:-1] if added else self.parsed)
        places = (
            (char, line, index + 1)
            for line, text in enumerate(source.lines[first - 1 :], first)
            for index, char in enumerate(text)
            if _significant(char) and (line > first or index + 1 >= column)
        )
        written = list(islice(places, len(wanted) + _LONGEST_PREFIX))
        found = "".join(char for char, _, _ in written).find(wanted)
        start = count_before(node.lineno, node.col_offset) - added
        stop = count_before(node.end_lineno or 1, node.end_col_offset or 0) - added
        if found < 0 or start >= stop:
            return self.location
        _, line, column = written[found + start]
        last = max(at for _, on, at in written[found + start : found + stop] if on == line)
        ends_in_quote = (ast.get_source_segment(self.parsed, node) or "").endswith(("'", '"'))
        return Location(source, line, column, last - column + 1 + ends_in_quote)


def _significant(text: str) -> str:
    """`text` without whitespace, quotes and backslashes, which depend on YAML's scalar style."""
    return re.sub(r"""[\s'"\\]""", "", text)


def parse_expression(text: str, location: Location) -> Expression:
    """Raises ValueError with the reason if `text` is not one plain expression."""
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH:,} characters")
    verbatim = text.isprintable() and "#" not in text
    parsed = f"(\n{text}\n)" if "\n" in text else text
    names: dict[str, None] = {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            tree = ast.parse(parsed, mode="eval")
            _collect_names(tree.body, frozenset(), names, 0)
            # Some mistakes, such as a repeated keyword argument, pass the parser.
            compile(tree, "<schema>", "eval", dont_inherit=True)
    except SyntaxError as error:
        raise ValueError(error.msg) from None
    except (RecursionError, MemoryError):
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None
    if not verbatim or isinstance(tree.body, ast.Tuple):
        text = ast.unparse(tree.body)
    return Expression(text, tuple(names), location, tree.body, parsed)


def _collect_names(node: ast.AST, bound: frozenset[str], free: dict[str, None], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(node, ast.Name):
        if node.id not in bound:
            free[node.id] = None
        return
    if isinstance(node, _NOT_A_VALUE):
        raise ValueError("':=', 'yield' and 'await' are not allowed")
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Lambda):
        _collect_names(node.args, bound, free, depth + 1)
        bound |= {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
        children = [node.body]
    elif isinstance(node, _COMPREHENSIONS):
        for loop in node.generators:
            _collect_names(loop.iter, bound, free, depth + 1)
            bound |= {part.id for part in ast.walk(loop.target) if isinstance(part, ast.Name)}
    for child in children:
        if isinstance(node, ast.comprehension) and child is node.iter:
            continue
        _collect_names(child, bound, free, depth + 1)
