"""Compiles a package's libraries into its `_prebuilt` folder.

The arguments are the package, and the levels of processor to build its kernels for.
"""

import importlib
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from .sources import remove_c_sources


def add_libraries(folder: Path, levels: Sequence[str]) -> None:
    # The package's own __init__ would start the driver, and this machine may have no device.
    package = sys.modules[folder.name] = ModuleType(folder.name)
    package.__path__ = [str(folder)]
    bridge, prebuilt, driver = (
        importlib.import_module(f"{folder.name}.{name}")
        for name in ("_runtime.bridge", "_runtime.toolchain.prebuilt", "_driver")
    )
    libraries = {"bridge": bridge.native.__file__}
    # A driver library is not copied if it is already inside the package, or is a bare name that the
    # system's loader finds.
    library = "" if driver.DRIVER.python else driver.DRIVER.library
    if "/" in library and not Path(library).resolve(strict=True).is_relative_to(folder):
        libraries["driver"] = library
    if invokers := driver.DRIVER.invokers:
        libraries["invokers"] = invokers
    prebuilt.FOLDER.mkdir()
    for name, path in libraries.items():
        shutil.copy(path, prebuilt.FOLDER / f"{name}.so")
    if (folder / "_sources").is_dir():
        _add_kernels(folder.name, levels, prebuilt.FOLDER)
    prebuilt.RECORD.write_text(json.dumps(prebuilt.installed_releases(), indent=2) + "\n")
    if not driver.DRIVER.is_reference:
        # The driver's sources may be proprietary, and the wheel does not need them.
        remove_c_sources(driver.DRIVER.folder, folder)


def _add_kernels(package: str, levels: Sequence[str], destination: Path) -> None:
    sources = importlib.import_module(f"{package}._sources").SOURCES
    if sources.host_flags is None:
        return
    toolchain = importlib.import_module(f"{package}._runtime.toolchain.kernels")
    held = importlib.import_module(f"{package}._config").config.dtypes
    programs = [
        sources.program(kernel, variant)
        for kernel in sources.kernels()
        for variant in sources.declaration(kernel).variants(held)
    ]
    for level in levels:
        print(f"Building {len(programs):,} variants of kernels for {level}", file=sys.stderr)
        toolchain.build_library(programs, sources.host_flags, level, destination)


if __name__ == "__main__":
    try:
        add_libraries(Path(sys.argv[1]).resolve(), sys.argv[2:])
    except (ImportError, OSError) as error:
        sys.exit(str(error))
