"""Create the skeleton of the user's driver, and add a stub for each missing device kernel."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._emit.project import Project
from .._emit.templates import PARTIALS
from .._installation import SCHEMAS, files_under
from .._layout import C_SUFFIXES
from .._plan.driver import ResolvedDriver
from .changes import Change

_HEADER = b"device_kernels.h"
_COMMENT_OR_STRING = re.compile(rb'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_OPENCL_DRIVER = SCHEMAS / "ocl" / "driver.cpp"


def plan_driver_files(
    folder: Path, package: str, driver: ResolvedDriver, language: str | None, project: Project
) -> Iterator[Change]:
    """Changes that only add to the user's files. Nothing outside the project is written."""
    if not driver.sources:
        return
    home = driver.copy_from or folder / package / "driver"
    prefix = f"{package}/driver/"
    old = {name: path.read_bytes() for name, path in _code_files(home).items()}
    # An overlay's files under package/driver/ are created by plan_user_files. Count the functions
    # in them as defined.
    seeded = {k.removeprefix(prefix): v for k, v in project.seeds.items() if k.startswith(prefix)}
    named = _names_in((seeded | old).values())
    kernels = [kernel for kernel in driver.c_functions if kernel.function.encode() not in named]
    for_layouts = [
        each
        for each in driver.layout_functions
        if not each.is_python and each.function.encode() not in named
    ]
    missing = [each.function for each in kernels] + [each.function for each in for_layouts]
    last = driver.sources[-1]
    if missing and (driver.copy_from or (last in seeded and last not in old)):
        project.notices.append(
            f"{home} does not define {', '.join(missing)}. "
            f"The prototypes are in {folder / package / '_driver' / _HEADER.decode()}."
        )
    if driver.copy_from:
        return

    needs_skeleton = b"bg_driver" not in named
    for name in driver.sources:
        if name in seeded and name not in old:
            continue
        text = old.get(name, b"")
        if name not in old and needs_skeleton:
            text, headers = _skeleton(name, language, project)
            for header in sorted(headers.keys() - old.keys() - seeded.keys()):
                yield Change("create", prefix + header, None, headers[header])
            needs_skeleton = False
        if (missing and name == last) or (name not in old and not text):
            stubs = project.renderer.render(
                f"{PARTIALS}device_stubs.c",
                kernels=kernels if name == last else [],
                layout_functions=for_layouts if name == last else [],
                is_new=not text.strip(),
                needs_include=b'"' + _HEADER not in text,
            ).encode()
            stubs = b"\n" + stubs if text and not text.endswith(b"\n") else stubs
            text += stubs.replace(b"\n", b"\r\n") if b"\r\n" in text else stubs
        if text != old.get(name):
            yield Change("append" if name in old else "create", prefix + name, old.get(name), text)


def _skeleton(name: str, language: str | None, project: Project) -> tuple[bytes, dict[str, bytes]]:
    """The initial content of the driver source `name`, and the headers that it includes."""
    if language != "opencl" or name.endswith(".c"):
        return project.renderer.render(f"{PARTIALS}driver_skeleton.c").encode(), {}
    headers = {path.name: path.read_bytes() for path in _OPENCL_DRIVER.parent.glob("*.h")}
    return _OPENCL_DRIVER.read_bytes(), headers


def _code_files(home: Path) -> dict[str, Path]:
    files = files_under(home) if home.is_dir() else {}
    return {name: path for name, path in files.items() if name.endswith(C_SUFFIXES)}


def _names_in(texts: Iterable[bytes]) -> set[bytes]:
    """Every identifier in the code. A macro can define a function, so any mention counts."""
    code = b"\n".join(_COMMENT_OR_STRING.sub(b" ", text) for text in texts)
    return set(re.findall(rb"\w+", code))
