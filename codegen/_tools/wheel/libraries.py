"""Compiles a package's libraries into its `_prebuilt` folder. The argument is the package."""

import importlib
import json
import shutil
import sys
from pathlib import Path
from types import ModuleType

_SOURCE_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"}


def add_libraries(folder: Path) -> None:
    # The package's own __init__ would start the driver, and this machine may have no device.
    package = sys.modules[folder.name] = ModuleType(folder.name)
    package.__path__ = [str(folder)]
    bridge, prebuilt, driver = (
        importlib.import_module(f"{folder.name}.{name}")
        for name in ("_runtime.bridge", "_runtime.toolchain.prebuilt", "_driver")
    )
    libraries = {"bridge": bridge.native.__file__}
    # A built driver stays where it is if that is in the package, or for the system to find.
    library = driver.DRIVER.library
    if "/" in library and not Path(library).resolve(strict=True).is_relative_to(folder):
        libraries["driver"] = library
    if invokers := driver.DRIVER.invokers:
        libraries["invokers"] = invokers
    prebuilt.FOLDER.mkdir()
    for name, path in libraries.items():
        shutil.copy(path, prebuilt.FOLDER / f"{name}.so")
    prebuilt.RECORD.write_text(json.dumps(prebuilt.installed_releases(), indent=2) + "\n")
    if not driver.DRIVER.is_reference:
        _remove_sources(driver.DRIVER.folder, folder)


def _remove_sources(driver: Path, package: Path) -> None:
    """They are the owner's to publish. Other files stay, since the driver may read them."""
    for path in list(driver.resolve().rglob("*")):
        if path.suffix in _SOURCE_SUFFIXES and path.is_file() and path.is_relative_to(package):
            path.unlink()


if __name__ == "__main__":
    try:
        add_libraries(Path(sys.argv[1]).resolve())
    except (ImportError, OSError) as error:
        sys.exit(str(error))
