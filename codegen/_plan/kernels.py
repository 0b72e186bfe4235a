"""Find the function behind each `kernel:`, in a library or among the user's own files."""

import ast
import keyword
import os
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._aten.names import bound_names
from .._cache import cached
from .._errors import Location, Problems, Source
from .._installation import SCHEMAS
from .operators import KERNEL_KEYWORDS, ResolvedOperator

Definitions = dict[str, Sequence[int] | None]
"""For each name in a module, how many arguments it can be called with, where that is plain."""


@dataclass(frozen=True)
class Kernel:
    library: str | None
    """The folder under `_kernels/`, or None for the user's own `kernels/`."""
    module: str
    function: str

    @property
    def package(self) -> str:
        return f"._kernels.{self.library}" if self.library else ".kernels"

    @property
    def alias(self) -> str:
        """The module's name where it is imported."""
        return f"{self.library or 'user'}_{self.module}"


@dataclass
class Kernels:
    by_operator: dict[str, Kernel] = field(default_factory=dict)
    libraries: dict[str, Path] = field(default_factory=dict)


def find_kernels(operators: list[ResolvedOperator], schema: Path, problems: Problems) -> Kernels:
    kernels = Kernels()
    names: dict[str, str] = {}
    modules: dict[tuple[Source, str], tuple[str | None, Definitions | None]] = {}
    for operator in operators:
        if operator.entry.kernel is None:
            continue
        module, function = operator.entry.kernel.split(".")
        location = operator.entry.where("kernel")
        if (location.source, module) not in modules:
            path = location.source.path.parent / "kernels" / f"{module}.py"
            if os.path.isfile(path):
                folder = os.path.realpath(path.parent)
                if folder not in names:
                    names[folder] = _library_name(Path(folder), schema, kernels.libraries)
                    kernels.libraries[names[folder]] = path.parent
                modules[location.source, module] = (
                    names[folder],
                    library_definitions(path, problems),
                )
            else:
                modules[location.source, module] = None, None
        library, defined = modules[location.source, module]
        if defined is not None:
            if function in defined:
                check_parameters(defined[function], operator, problems)
            elif "*" not in defined:
                fix = f"{problems.nearest(function, defined)} Define it there, or name another."
                problems.add(location, f"kernels/{module}.py has no '{function}'", fix.strip())
        kernels.by_operator[operator.name] = Kernel(library, module, function)
    return kernels


def _library_name(folder: Path, schema: Path, taken: dict[str, Path]) -> str:
    # The output must not depend on what the user's checkout is called.
    if str(folder) == os.path.realpath(schema.parent / "kernels"):
        name = "local"
    else:
        name = re.sub(r"[^a-z0-9]+", "_", folder.parent.name.lower()).strip("_")
        if not name.isidentifier() or name in ("local", "user") or keyword.iskeyword(name):
            name = f"library_{name}"
    while name in taken:
        name += "_"
    return name


def library_definitions(path: Path, problems: Problems) -> Definitions | None:
    def read() -> Definitions | None:
        return definitions(path, path.read_bytes(), problems)

    # Parsing the built-in kernels would be a sixth of each run. A failure is never served from
    # the cache, because it has to be reported again.
    is_built_in = path.is_relative_to(SCHEMAS)
    return (is_built_in and cached(f"kernels/{path.stem}", (path, Path(__file__)), read)) or read()


def definitions(path: Path, data: bytes, problems: Problems) -> Definitions | None:
    """The names that a Python file binds at its top level; None if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(data)
    except (SyntaxError, ValueError) as error:
        source = Source(path, tuple(data.decode(errors="replace").splitlines()))
        line, column = getattr(error, "lineno", 1), getattr(error, "offset", 1)
        location = Location(source, max(line or 1, 1), max(column or 1, 1))
        problems.add(location, getattr(error, "msg", str(error)), "Correct the Python syntax.")
        return None
    return {name: _arity(node) for name, node in bound_names(tree).items()}


def _arity(definition: ast.AST) -> tuple[int, int] | None:
    """The least and the most arguments that the runtime can pass to a function."""
    if not isinstance(definition, ast.FunctionDef) or definition.decorator_list:
        return None
    parameters = definition.args
    for parameter, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True):
        if default is None and parameter.arg not in KERNEL_KEYWORDS:
            return sys.maxsize, 0
    count = len(parameters.posonlyargs) + len(parameters.args)
    return count - len(parameters.defaults), sys.maxsize if parameters.vararg else count


def check_parameters(
    arity: Sequence[int] | None, operator: ResolvedOperator, problems: Problems
) -> None:
    """Report a function that cannot be called with the operator's arguments."""
    if arity and not arity[0] <= len(operator.arguments) <= arity[1]:
        names = ", ".join(argument.identifier for argument in operator.arguments)
        problems.add(
            operator.entry.where("kernel"),
            f"{operator.entry.kernel} does not take the arguments of {operator.name}",
            f"It is called with ({names}) by position, and may add the keyword-only "
            f"parameters {', '.join(KERNEL_KEYWORDS)}.",
        )
