"""Check the key `driver`, and decide what is built."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from string import Template

from .._errors import Location, Problems, quoted
from .._layout import may_write
from .._schema.load import beside, is_portable
from .._schema.model import Driver, Layout, Schema
from .collectives import collective_operators
from .contracts import PlannedContract
from .device_dtypes import DeviceDTypes
from .device_kernels import ResolvedKernel, check_c_name, resolve_kernels
from .operators import ResolvedOperator

_COMPILED = (".c", ".cc", ".cpp", ".cxx")


@dataclass(frozen=True)
class LayoutFunction:
    layout: str
    role: str
    function: str
    location: Location

    @property
    def is_python(self) -> bool:
        return "." in self.function


def _layout_functions(layouts: Mapping[str, Layout]) -> Iterator[LayoutFunction]:
    for name, layout in layouts.items():
        for role in ("nbytes", "pack", "unpack"):
            if function := getattr(layout, role):
                yield LayoutFunction(name, role, function, layout.where(role))


@dataclass(frozen=True)
class ResolvedDriver:
    sources: tuple[str, ...]
    copy_from: Path | None
    """The folder that is copied into the package; None if the sources are in its `driver/`."""
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    library: str | None
    python: str | None
    kernels: tuple[ResolvedKernel, ...]
    """The hand-written kernels of operators and of collectives."""
    layouts: Mapping[str, Layout]

    @property
    def functions(self) -> tuple[ResolvedKernel, ...]:
        """One kernel for each distinct function, since several operators can share a function."""
        first: dict[str, ResolvedKernel] = {}
        for kernel in self.kernels:
            first.setdefault(kernel.function, kernel)
        return tuple(first.values())

    @property
    def c_functions(self) -> tuple[ResolvedKernel, ...]:
        return tuple(kernel for kernel in self.functions if not kernel.is_python)

    @property
    def layout_functions(self) -> tuple[LayoutFunction, ...]:
        first: dict[str, LayoutFunction] = {}
        for each in _layout_functions(self.layouts):
            first.setdefault(each.function, each)
        return tuple(first.values())


def resolve_driver(
    schema: Schema,
    operators: Sequence[ResolvedOperator],
    contracts: Mapping[str, PlannedContract],
    held: DeviceDTypes,
    problems: Problems,
) -> ResolvedDriver | None:
    with_collectives = [*operators, *collective_operators(schema, problems)]
    kernels = resolve_kernels(schema, with_collectives, contracts, held, problems)
    driver = schema.driver
    if driver is None:
        fix = (
            "Add 'driver: {sources: [driver.c, kernels.c]}' or 'driver: {python: sdk.Driver}', to "
            "get a skeleton and stubs."
        )
        if kernels and not schema.gives("driver"):
            problems.add(kernels[0].entry.where_key(), "a device kernel needs a driver", fix)
        elif schema.layouts and not schema.gives("driver"):
            problems.add(schema.where_key("layouts"), "a layout needs a driver", fix)
        return None
    _check_keys(driver, problems)
    _check_functions(driver, kernels, schema.layouts, problems)
    folder = _folder(driver, problems)
    return ResolvedDriver(
        _sources(driver, folder, problems),
        folder,
        _flags(driver, "compile_flags", problems),
        _flags(driver, "link_flags", problems),
        driver.library and driver.library.strip(),
        driver.python,
        kernels,
        schema.layouts,
    )


def _check_functions(
    driver: Driver,
    kernels: Sequence[ResolvedKernel],
    layouts: Mapping[str, Layout],
    problems: Problems,
) -> None:
    uses = {kernel.function: "a device kernel" for kernel in kernels}
    for each in _layout_functions(layouts):
        use = f"a layout's '{each.role}'"
        if uses.setdefault(each.function, use) != use:
            what = f"{each.function} is also {uses[each.function]}"
            problems.add(each.location, what, "Give each its own function.")
        if not each.is_python:
            check_c_name(each.function, each.location, problems)
    named: list[ResolvedKernel | LayoutFunction] = [*kernels, *_layout_functions(layouts)]
    for one in named if driver.python else ():
        if not one.is_python:
            what = f"{one.function} names a C function, but the driver is in Python"
            key = "'python: module.function'" if one in kernels else "module.function"
            problems.add(one.location, what, f"Write {key}.")


def resolve_language(
    schema: Schema, operators: Sequence[ResolvedOperator], problems: Problems
) -> str | None:
    """The driver's `language`. If there is none, report any launcher, since it needs one."""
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
    if driver.gives("python"):
        for name in filter(driver.gives, ("sources", "library", "compile_flags", "link_flags")):
            what = f"'{name}' cannot go with 'python', which is the whole driver"
            problems.add(driver.where_key(name), what, "Keep one of them.")
        return
    if driver.library is None:
        if not driver.sources:
            fix = "Write 'sources: [driver.c]' or 'python: sdk.Driver', or name a built 'library'."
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
