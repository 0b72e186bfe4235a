"""Add a stub for each kernel that the schema names and the user has not written yet."""

import io
import os
import tokenize
from collections.abc import Container, Iterator
from pathlib import Path

from .._emit.functions import kernel_function
from .._emit.project import Project
from .._emit.python import module_of
from .._emit.templates import PARTIALS
from .._errors import Problems
from .._plan.backend import Backend
from .._plan.kernels import Kernels, check_parameters, definitions
from .._plan.operators import ResolvedOperator
from .changes import Change

_STUBS = f"{PARTIALS}stubs.py"


def plan_user_files(
    folder: Path, backend: Backend, project: Project, removed: Container[str]
) -> Iterator[Change]:
    """Changes that only add to the user's files. A problem found in one becomes a notice."""
    package, kernels = backend.schema.backend.package, backend.kernels
    modules: dict[str, list[ResolvedOperator]] = {}
    for operator in backend.operators:
        kernel = kernels.by_operator.get(operator.name)
        if kernel and kernel.library is None:
            name = f"{package}/kernels/{kernel.module}/__init__.py"
            if not (folder / name).is_file():
                name = f"{package}/kernels/{kernel.module}.py"
            modules.setdefault(name, []).append(operator)
    for name in sorted(modules.keys() | project.seeds.keys()):
        path = folder / name
        old = path.read_bytes() if os.path.lexists(path) and name not in removed else None
        start = project.seeds.get(name, b"") if old is None else old
        new = start + _stubs(path, name, start, modules.get(name, []), kernels, project)
        if new != old:
            yield Change("create" if old is None else "append", name, old, new)


def _stubs(
    path: Path,
    name: str,
    start: bytes,
    operators: list[ResolvedOperator],
    kernels: Kernels,
    project: Project,
) -> bytes:
    if not operators:
        return b""
    problems = Problems()
    defined = definitions(path, start, problems)
    missing: dict[str, ResolvedOperator] = {}
    for operator in operators if defined is not None else ():
        function = kernels.by_operator[operator.name].function
        if defined and function in defined:
            check_parameters(defined[function], operator, problems)
        else:
            missing.setdefault(function, operator)
    project.notices += map(str, problems)
    if defined is None or not missing:
        return b""
    if "*" in defined:
        # If the star import provides the function, a stub would shadow it.
        project.notices.append(f"{path} has 'import *', so it got no stub for {', '.join(missing)}")
        return b""

    module = module_of(kernel_function(operator, each) for each, operator in missing.items())
    text = project.renderer.render(
        _STUBS,
        functions=module.functions,
        undefined=module.uses - defined.keys(),
        package_dots="." * name.count("/"),
        is_new=not start.strip(),
    )
    return continuation(start, text)


def continuation(start: bytes, text: str) -> bytes:
    """`text` as it can be appended to a Python file, with that file's encoding and line ends."""
    if start and not start.endswith(b"\n"):
        text = "\n" + text
    encoding, _ = tokenize.detect_encoding(io.BytesIO(start).readline)
    text = text.replace("\n", "\r\n") if b"\r\n" in start else text
    return text.encode(encoding.removesuffix("-sig"), "backslashreplace")
