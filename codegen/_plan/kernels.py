"""Find the function behind each `kernel:` and `launcher:`, in a library or the user's files."""

import ast
import functools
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
"""For each name in a module, the least and most positional arguments, or None if not known."""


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
    launchers: dict[str, Kernel] = field(default_factory=dict)
    libraries: dict[str, Path] = field(default_factory=dict)


def find_kernels(operators: list[ResolvedOperator], schema: Path, problems: Problems) -> Kernels:
    kernels = Kernels()
    names: dict[str, str] = {}

    @functools.cache
    def library_of(source: Source, module: str) -> tuple[str | None, Definitions | None]:
        path = source.path.parent / "kernels" / f"{module}.py"
        if not os.path.isfile(path):
            return None, None
        folder = os.path.realpath(path.parent)
        if folder not in names:
            names[folder] = _library_name(Path(folder), schema, kernels.libraries)
            kernels.libraries[names[folder]] = path.parent
        return names[folder], library_definitions(path, problems)

    def find(operator: ResolvedOperator, key: str, written: str) -> Kernel:
        module, function = written.split(".")
        location = operator.entry.where(key, "function")
        library, defined = library_of(location.source, module)
        if defined is not None:
            if function in defined:
                check_parameters(defined[function], operator, problems, key)
            elif "*" not in defined:
                fix = f"{problems.nearest(function, defined)} Define it there, or name another."
                problems.add(location, f"kernels/{module}.py has no '{function}'", fix.strip())
        if library is None and key == "launcher":
            fix = "A launcher's module lies in the folder kernels/ beside the schema. Write it."
            problems.add(location, f"no file kernels/{module}.py", fix)
        return Kernel(library, module, function)

    for operator in operators:
        entry = operator.entry
        if entry.kernel:
            kernels.by_operator[operator.name] = find(operator, "kernel", entry.kernel)
        if entry.launcher and entry.launcher.function:
            kernels.launchers[operator.name] = find(operator, "launcher", entry.launcher.function)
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

    # Parsing the built-in kernel files would take a sixth of each run, so the result is cached. A
    # cached None means a syntax error, and the file is read again to report it.
    is_built_in = path.is_relative_to(SCHEMAS)
    return (
        is_built_in and cached(f"{path.parts[-3]}/{path.stem}", (path, Path(__file__)), read)
    ) or read()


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
    arity: Sequence[int] | None, operator: ResolvedOperator, problems: Problems, key: str = "kernel"
) -> None:
    """Report a function that cannot be called with the operator's arguments."""
    if arity and not arity[0] <= len(operator.arguments) <= arity[1]:
        entry = operator.entry
        is_launcher = key == "launcher"
        written = entry.launcher.function if is_launcher and entry.launcher else entry.kernel
        names = ", ".join(argument.identifier for argument in operator.arguments)
        keywords = "parameter out" if is_launcher else f"parameters {', '.join(KERNEL_KEYWORDS)}"
        problems.add(
            entry.where(key, "function"),
            f"{written} does not take the arguments of {operator.name}",
            f"It is called with ({names}) by position, and may add the keyword-only {keywords}.",
        )
