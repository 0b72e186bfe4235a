"""A backend's generated sources, and the program that each variant of a kernel is."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..toolchain.kernels import Program
from .declaration import VARIABLES, Declaration, Variant, declarations_in

_PRELUDE = "prelude.h"


@dataclass(frozen=True)
class Sources:
    """The fields after the folder are the language's."""

    folder: Path
    suffix: str
    run: int
    """How many consecutive elements one work item takes."""
    host_flags: tuple[str, ...] | None = None
    """With these the host's compiler builds a kernel. Without, the driver does."""

    def kernels(self) -> Iterator[str]:
        """The name of each, such as ``softmax.rows``."""
        for path in sorted(self.folder.rglob(f"*{self.suffix}")):
            source = path.relative_to(self.folder).with_suffix("").as_posix()
            yield from (f"{source}.{name}" for name in _declarations(path))

    def declaration(self, kernel: str) -> Declaration:
        path, function = self._locate(kernel)
        declared = _declarations(path) if path.is_file() else {}
        if function not in declared:
            raise LookupError(
                f"There is no kernel {kernel!r}: {path} does not declare '{function}'. A name is "
                "that of a template in kernels/, a dot, and that of a kernel in it."
            )
        return declared[function]

    def program(self, kernel: str, variant: Variant) -> Program:
        path, function = self._locate(kernel)
        options = self.declaration(kernel).options
        suffixes = [*filter(None, variant.dtypes), *[str(variant.options)] * bool(options)]
        name = "_".join(["bg", re.sub(r"\W", "_", kernel), *suffixes])
        macros = {f"KERNEL_{function}": "1", "ENTRY": name}
        for variable, dtype in zip(VARIABLES, variant.dtypes, strict=True):
            if dtype:
                macros[f"{variable.upper()}_DTYPE"] = dtype.upper()
        macros |= {each: str(variant.options >> bit & 1) for bit, each in enumerate(options)}
        defines = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
        text = f"{defines}\n{_text(self.folder / _PRELUDE)}\n{_text(path)}"
        return Program(name, text, variant.dtypes[-1] == "float64", origin=path)

    def _locate(self, kernel: str) -> tuple[Path, str]:
        source, _, function = kernel.rpartition(".")
        return self.folder / f"{source}{self.suffix}", function


@functools.cache
def _text(path: Path) -> str:
    return path.read_text("utf-8")


@functools.cache
def _declarations(path: Path) -> dict[str, Declaration]:
    return declarations_in(_text(path))
