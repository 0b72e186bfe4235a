"""Taking sources out of a package whose libraries have been built."""

import py_compile
import sys
from pathlib import Path

from ..._errors import BackendgenError
from ..._layout import C_SUFFIXES
from ..._runtime.kernels.declaration import declarations_in

_NO_PRELUDE = '#error "This wheel was built with --no-sources, so it cannot compile a kernel."\n'


def remove_c_sources(folder: Path, package: Path) -> None:
    """Delete the C and C++ files under `folder`. Other files stay, as the driver may read them."""
    for path in list(folder.resolve().rglob("*")):
        if path.suffix in C_SUFFIXES and path.is_file() and path.is_relative_to(package.resolve()):
            path.unlink()


def remove_sources(package: Path) -> None:
    for folder in package.iterdir():
        if folder.name == "_sources":
            _keep_only_declarations(folder, package)
        elif folder.is_dir():
            remove_c_sources(folder, package)
    for path in list(package.rglob("*.py")):
        shown = path.relative_to(package.parent).as_posix()
        try:
            py_compile.compile(str(path), str(path.with_suffix(".pyc")), shown, doraise=True)
        except py_compile.PyCompileError as error:
            raise BackendgenError(f"{error.msg}\nCorrect {shown}. No wheel was written.") from None
        path.unlink()


def _keep_only_declarations(sources: Path, package: Path) -> None:
    """Strip the kernel sources to their declarations, from which the runtime reads signatures."""
    if not any((package / "_prebuilt").glob("kernels-*.so")):
        print("The generated kernels stay as sources: the driver compiles them.", file=sys.stderr)
        return
    for path in sources.rglob("*"):
        if path.is_file() and path.suffix != ".py":
            declared = declarations_in(path.read_text("utf-8")).values()
            text = "".join(f"{each.comment}\n" for each in declared)
            path.write_text(_NO_PRELUDE if path.name == "prelude.h" else text, "utf-8")
