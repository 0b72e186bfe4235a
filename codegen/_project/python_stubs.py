"""Add a stub for each Python function or class that the schema names and the driver lacks."""

from collections.abc import Iterator
from pathlib import Path

from .._emit.project import Project
from .._emit.python_stubs import Stub, python_stubs
from .._emit.templates import PARTIALS
from .._errors import Problems
from .._plan.backend import Backend
from .._plan.kernels import Definitions, definitions
from .changes import Change
from .kernel_stubs import continuation


def plan_python_files(folder: Path, backend: Backend, project: Project) -> Iterator[Change]:
    """Changes that only add to the user's files. Nothing outside the project is written."""
    prefix = f"{backend.schema.backend.package}/driver/"
    elsewhere = backend.driver and backend.driver.copy_from
    home = elsewhere or folder / prefix
    modules: dict[str, dict[str, Stub]] = {}
    for stub in python_stubs(backend):
        modules.setdefault(stub.module, {}).setdefault(stub.name, stub)

    for module, stubs in modules.items():
        is_package = (home / module / "__init__.py").is_file()
        name = f"{module}/__init__.py" if is_package else f"{module}.py"
        if prefix + name in project.seeds:
            continue
        path = home / name
        old = path.read_bytes() if path.is_file() else None
        defined = _definitions(path, old or b"", list(stubs.values()), project)
        if defined is None or "*" in defined:
            continue
        missing = [stub for stub in stubs.values() if stub.name and stub.name not in defined]
        if old is not None and not missing:
            continue
        if elsewhere:
            lacks = f"define {', '.join(stub.name for stub in missing)}" if missing else "exist"
            fix = "Generate without 'copy_from' into another folder, to see the stubs."
            project.notices.append(f"{path} does not {lacks}. {fix}")
            continue
        text = _render(missing, defined, not (old or b"").strip(), project)
        new = (old or b"") + continuation(old or b"", text)
        yield Change("create" if old is None else "append", prefix + name, old, new)


def _definitions(
    path: Path, text: bytes, stubs: list[Stub], project: Project
) -> Definitions | None:
    """The names that the file defines. A syntax error or a wrong arity becomes a notice."""
    problems = Problems()
    defined = definitions(path, text, problems)
    for stub in stubs:
        arity = (defined or {}).get(stub.name)
        if arity and not stub.is_driver and not arity[0] <= len(stub.parameters) <= arity[1]:
            names = ", ".join(each.partition(":")[0] for each in stub.parameters)
            what = f"{stub.path} does not take the arguments that it is given"
            problems.add(stub.location, what, f"It is called with ({names}) by position.")
    project.notices += map(str, problems)
    return defined


def _render(stubs: list[Stub], defined: Definitions, is_new: bool, project: Project) -> str:
    uses = {name for stub in stubs for name in stub.uses}
    for stub in stubs:
        skeleton = f"{PARTIALS}driver_skeleton.py"
        if stub.is_driver and "ctypes." in project.renderer.render(skeleton, class_name=stub.name):
            uses.add("ctypes")
    return project.renderer.render(
        f"{PARTIALS}driver_stubs.py", stubs=stubs, undefined=uses - defined.keys(), is_new=is_new
    )
