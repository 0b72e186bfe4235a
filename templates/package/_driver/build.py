"""Compiling the driver, and the functions through which the bridge calls its kernels."""

import functools
import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from string import Template

from .._bridge.cache import cached, digest
from .._bridge.compiler import extra_flags, run_compiler
from .._bridge.prebuilt import prebuilt
from . import settings

_HERE = Path(__file__).parent
_FOLDER = _HERE.parent / settings.FOLDER
# Only what driver.h and device_kernels.h declare is exported. So a kernel whose definition has not
# met its prototype is missing, and is never called with the wrong arguments.
_FLAGS = ("-O2", "-Wall", "-Wextra", "-Wno-unused-parameter", "-fvisibility=hidden")


@functools.cache
def driver_library() -> str:
    """What to give to dlopen. Sources are compiled if the cache does not have the result."""
    if library := prebuilt("driver"):
        return str(library)
    if settings.LIBRARY is not None:
        name = _expanded(settings.LIBRARY)
        # A bare name that the package does not hold is for the system's loader to find.
        return str(_FOLDER / name) if "/" in name or (_FOLDER / name).exists() else name
    sources = [_FOLDER / name for name in settings.SOURCES]
    if missing := [str(source) for source in sources if not source.is_file()]:
        raise ImportError(
            f"The driver's sources are missing: {', '.join(missing)}. "
            "Restore them, or correct `driver.sources` in the schema and generate again."
        )
    compile_flags = [_expanded(flag) for flag in settings.COMPILE_FLAGS]
    link_flags = [_expanded(flag) for flag in settings.LINK_FLAGS]
    return _library("driver", sources, compile_flags, link_flags, _files_under(_FOLDER))


def invoker_library() -> str:
    if library := prebuilt("invokers"):
        return str(library)
    source = _HERE / "invokers.c"
    return _library("invokers", [source], [], [], [source])


def _expanded(text: str) -> str:
    try:
        return Template(text).substitute(os.environ)
    except KeyError as error:
        raise ImportError(
            f"The driver needs the environment variable {error.args[0]}, for {text!r}. Set it."
        ) from None


def _files_under(folder: Path) -> list[Path]:
    """Any of them may be included, whatever its name ends in."""
    return sorted(
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )


def _library(
    name: str,
    sources: Sequence[Path],
    compile_flags: Sequence[str],
    link_flags: Sequence[str],
    inputs: Sequence[Path],
) -> str:
    def build(library: Path) -> None:
        objects = [library.with_name(f"{index}.o") for index in range(len(sources))]
        for source, target in zip(sources, objects, strict=True):
            flags = _flags_for(source, compile_flags)
            run_compiler(*flags, f"-I{_HERE}", f"-I{_FOLDER}", "-c", source, "-o", target)
        run_compiler("-shared", *objects, *link_flags, "-o", library)

    facts = [sys.platform, platform.machine(), *extra_flags(), *compile_flags, "--", *link_flags]
    facts += [os.path.relpath(path, _HERE) for path in (*sources, *inputs)]
    key = digest(facts, [*inputs, *sorted(_HERE.glob("*.h")), Path(__file__)])
    return str(cached(f"{name}-{key}.so", build))


def _flags_for(source: Path, own: Sequence[str]) -> list[str]:
    is_c = source.suffix == ".c"
    language = ["-xc", "-std=gnu17"] if is_c else ["-std=c++20"]
    # One list serves both languages, and a compiler refuses the other one's standard.
    usable = [flag for flag in own if not flag.startswith("-std=") or ("++" in flag) != is_c]
    return [*language, *_FLAGS, *usable]
