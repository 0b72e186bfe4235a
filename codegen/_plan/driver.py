"""Check the key `driver`, and decide what is built."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from string import Template

from .._errors import Problems, quoted
from .._layout import may_write
from .._schema.load import beside, is_portable
from .._schema.model import Driver, Schema
from .contracts import PlannedContract
from .device_kernels import ResolvedKernel, resolve_kernels
from .operators import ResolvedOperator

_COMPILED = (".c", ".cc", ".cpp", ".cxx")


@dataclass(frozen=True)
class ResolvedDriver:
    sources: tuple[str, ...]
    copy_from: Path | None
    """The folder that is copied into the package; None if the sources are in its `driver/`."""
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    library: str | None
    kernels: tuple[ResolvedKernel, ...]

    @property
    def functions(self) -> tuple[ResolvedKernel, ...]:
        """The first kernel of each C function, since operators can share one."""
        first: dict[str, ResolvedKernel] = {}
        for kernel in self.kernels:
            first.setdefault(kernel.function, kernel)
        return tuple(first.values())


def resolve_driver(
    schema: Schema,
    operators: Sequence[ResolvedOperator],
    contracts: Mapping[str, PlannedContract],
    problems: Problems,
) -> ResolvedDriver | None:
    kernels = resolve_kernels(operators, contracts, problems)
    driver = schema.driver
    if driver is None:
        if kernels and not schema.gives("driver"):
            fix = "Add 'driver: {sources: [driver.c, kernels.c]}' to get a skeleton and stubs."
            problems.add(kernels[0].entry.where_key(), "a device kernel needs a driver", fix)
        return None
    _check_keys(driver, problems)
    folder = _folder(driver, problems)
    return ResolvedDriver(
        _sources(driver, folder, problems),
        folder,
        _flags(driver, "compile_flags", problems),
        _flags(driver, "link_flags", problems),
        driver.library and driver.library.strip(),
        kernels,
    )


def check_language(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> str | None:
    """The language of generated kernels, without which a launcher has nothing to launch."""
    if schema.driver and schema.driver.gives("language"):
        return schema.driver.language
    fix = "Write 'driver: {language: c, sources: [driver.c]}' to get a driver that works."
    launchers = [each.entry.where_key("launcher") for each in operators if each.entry.launcher]
    if any(map(is_portable, launchers)):
        problems.add(schema.where_key("driver"), "'portable' needs the driver's language", fix)
    elif launchers:
        problems.add(launchers[0], "a launcher needs the driver's language", fix)
    return None


def _check_keys(driver: Driver, problems: Problems) -> None:
    if driver.library is None:
        if not driver.sources:
            fix = "Write 'sources: [driver.c]', or name a built one with 'library'."
            problems.add(driver.where_key(), "the driver has no sources", fix)
        return
    if not driver.library.strip():
        problems.add(driver.where("library"), "no library is named", "Write its name or path.")
    for name in ("sources", "copy_from", "compile_flags", "link_flags"):
        if driver.gives(name):
            what = f"'{name}' cannot go with 'library', which is already built"
            problems.add(driver.where_key(name), what, "Keep one of them.")


def _folder(driver: Driver, problems: Problems) -> Path | None:
    if driver.copy_from is None:
        return None
    location = driver.where("copy_from")
    folder = beside(location, driver.copy_from)
    if not os.path.isdir(folder):
        fix = f"Give a path from this file. Tried {folder}."
        problems.add(location, f"no folder {quoted(driver.copy_from)}", fix)
    elif location.source.path.resolve().is_relative_to(folder.resolve()):
        what = "this folder holds the schema itself, and would be copied whole"
        problems.add(location, what, "Keep the driver's sources in a folder of their own.")
    else:
        return folder
    return None


def _sources(driver: Driver, folder: Path | None, problems: Problems) -> tuple[str, ...]:
    sources: list[str] = []
    for index, written in enumerate(driver.sources):
        name = str(PurePosixPath(written.strip().replace("\\", "/")))
        location = driver.where("sources", index)
        if not may_write(name):
            fix = "Give a path inside the driver's folder. 'copy_from' names another folder."
            problems.add(location, f"{quoted(written)} is outside the driver's folder", fix)
        elif not name.endswith(_COMPILED):
            fix = f"List the files that end in {', '.join(_COMPILED)}. Headers need no listing."
            problems.add(location, f"{quoted(written)} is not a C or C++ source", fix)
        elif folder and not os.path.isfile(folder / name):
            problems.add(location, f"no file {quoted(written)}", f"Tried {folder / name}.")
        elif name not in sources:
            sources.append(name)
    return tuple(sources)


def _flags(driver: Driver, name: str, problems: Problems) -> tuple[str, ...]:
    flags: list[str] = []
    for index, written in enumerate(getattr(driver, name)):
        location = driver.where(name, index)
        try:
            flags += shlex.split(written)
        except ValueError as reason:
            problems.add(location, f"cannot read these flags: {reason}", "Quote as in a shell.")
        if not Template(written).is_valid():
            fix = "Write $NAME or ${NAME} for an environment variable, and $$ for a dollar sign."
            problems.add(location, "a '$' that names no variable", fix)
    return tuple(flags)
