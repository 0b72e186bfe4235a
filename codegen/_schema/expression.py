"""Python expressions in a schema. They are parsed and checked, and never evaluated."""

import ast
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field

from .._errors import Location, Problems

MAX_LENGTH = 10_000
MAX_DEPTH = 100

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
    """Python source on one line, fit to follow ``return`` or ``name=``."""
    names: tuple[str, ...]
    """The names that it reads from its surroundings, in order of first use."""
    location: Location = field(repr=False)
    tree: ast.expr = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def check_names(self, known: Collection[str], problems: Problems) -> None:
        """Report every name that is neither in `known` nor a permitted builtin."""
        for name in self.names:
            if name not in known and name not in BUILTINS:
                problems.unknown(self._locate(name), "name", name, known)

    def _locate(self, name: str) -> Location:
        start = self.location.source.lines[self.location.line - 1].find(
            self.text, self.location.column - 1
        )
        for node in ast.walk(self.tree):
            if start >= 0 and isinstance(node, ast.Name) and node.id == name:
                offset = len(self.text.encode()[: node.col_offset].decode())
                return self.location._replace(column=start + offset + 1, width=len(name))
        return self.location


def parse_expression(text: str, location: Location) -> Expression:
    """Raises ValueError with the reason if `text` is not one plain expression."""
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH:,} characters")
    verbatim = text.isprintable() and "#" not in text
    names: dict[str, None] = {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            tree = ast.parse(f"(\n{text}\n)" if "\n" in text else text, mode="eval")
            _collect_names(tree.body, frozenset(), names, 0)
            # Some mistakes, such as a repeated keyword argument, pass the parser.
            compile(tree, "<schema>", "eval", dont_inherit=True)
    except SyntaxError as error:
        raise ValueError(error.msg) from None
    except (RecursionError, MemoryError):
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None
    if not verbatim or isinstance(tree.body, ast.Tuple):
        text = ast.unparse(tree.body)
    return Expression(text, tuple(names), location, tree.body)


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
