"""Compiling the driver, and the functions through which the bridge calls its kernels."""

import ctypes
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from .. import owner
from .cache import digest
from .compiler import compiled, run_compiler
from .prebuilt import prebuilt

_REFERENCE = Path(__file__).parents[1] / "csrc" / "driver"
# Only what driver.h and device_kernels.h declare is exported. So a kernel that is defined without
# its prototype in scope is reported as missing, and is never called with the wrong arguments.
_FLAGS = ("-O2", "-Wall", "-Wextra", "-Wno-unused-parameter", "-fvisibility=hidden")


@dataclass(frozen=True)
class Layout:
    """One item of the schema's `layouts`, with the names of its functions."""

    name: str
    nbytes: str
    pack: str
    unpack: str
    contiguous: bool = True


@dataclass(frozen=True)
class Driver:
    folder: Path
    """Holds the sources."""
    headers: Path
    """Holds driver.h, and what is generated for the device kernels."""
    sources: Sequence[str] = ()
    compile_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ()
    built: str | None = None
    """A library that is already built, in place of the sources."""
    python: str | None = None
    """A class, as ``module.Class``, in place of a library."""
    layouts: Sequence[Layout] = ()

    @classmethod
    def reference(cls, headers: Path) -> "Driver":
        """The driver whose memory is the host's."""
        return cls(_REFERENCE, headers, ["host_driver.cpp"])

    @property
    def is_reference(self) -> bool:
        return self.folder == _REFERENCE

    @functools.cached_property
    def library(self) -> str:
        """What to give to dlopen. Sources are compiled if the cache does not have the result."""
        if library := prebuilt("driver"):
            return str(library)
        if self.built is not None:
            name = _expanded(self.built)
            # A bare name that the package does not hold is for the system's loader to find.
            return str(self.folder / name) if "/" in name or (self.folder / name).exists() else name
        sources = [self.folder / name for name in self.sources]
        if missing := [str(source) for source in sources if not source.is_file()]:
            raise ImportError(
                f"The driver's sources are missing: {', '.join(missing)}. "
                "Restore them, or correct `driver.sources` in the schema and generate again."
            )
        compile_flags = [_expanded(flag) for flag in self.compile_flags]
        link_flags = [_expanded(flag) for flag in self.link_flags]
        inputs = _files_under(self.folder)
        return self._compiled("driver", sources, compile_flags, link_flags, inputs)

    @functools.cached_property
    def invokers(self) -> str | None:
        """The library through which the bridge calls device kernels, if there are any."""
        if library := prebuilt("invokers"):
            return str(library)
        source = self.headers / "invokers.c"
        return self._compiled("invokers", [source], [], [], [source]) if source.exists() else None

    def function(self, name: str, role: str) -> Any:
        """The owner's Python function for ``module.name``, or else a C function's address."""
        if "." in name:
            return owner.find(name)
        try:
            return _address(self.library, name)
        except AttributeError:
            raise ImportError(
                f"The driver does not export the {role} {name}. Define it exactly as "
                f"{self.headers / 'device_kernels.h'} declares it, in a file that includes that "
                "header."
            ) from None

    def invoker(self, name: str) -> int:
        """The address through which the bridge calls a device kernel. 0 for a kernel in Python."""
        return 0 if "." in name else _address(self.invokers, f"bg_invoke_{name}")

    def _compiled(
        self,
        name: str,
        sources: Sequence[Path],
        compile_flags: Sequence[str],
        link_flags: Sequence[str],
        inputs: Sequence[Path],
    ) -> str:
        def build(library: Path) -> None:
            objects = [library.with_name(f"{index}.o") for index in range(len(sources))]
            includes = f"-I{self.headers}", f"-I{self.folder}"
            for source, target in zip(sources, objects, strict=True):
                flags = _flags_for(source, compile_flags)
                run_compiler(*flags, *includes, "-c", source, "-o", target)
            run_compiler("-shared", *objects, *link_flags, "-o", library)

        facts = [*compile_flags, "--", *link_flags]
        facts += [os.path.relpath(path, self.headers) for path in (*sources, *inputs)]
        key = digest(facts, [*inputs, *sorted(self.headers.glob("*.h")), Path(__file__)])
        return str(compiled(f"{name}-{key}", ".so", build))


@functools.cache
def _load(library: str | None) -> ctypes.CDLL:
    return ctypes.CDLL(library)


def _address(library: str | None, name: str) -> int:
    return ctypes.cast(_load(library)[name], ctypes.c_void_p).value or 0


def _expanded(text: str) -> str:
    try:
        return Template(text).substitute(os.environ)
    except KeyError as error:
        raise ImportError(
            f"The driver needs the environment variable {error.args[0]}, for {text!r}. Set it."
        ) from None


def _files_under(folder: Path) -> list[Path]:
    """Every file, since a source can include a file with any suffix."""
    return sorted(
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )


def _flags_for(source: Path, own: Sequence[str]) -> list[str]:
    is_c = source.suffix == ".c"
    language = ["-xc", "-std=gnu17"] if is_c else ["-std=c++20"]
    # The schema has one list of flags for C and C++, and each refuses the other's -std.
    usable = [flag for flag in own if not flag.startswith("-std=") or ("++" in flag) != is_c]
    return [*language, *_FLAGS, *usable]
