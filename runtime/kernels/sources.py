"""A backend's generated sources, and the complete program for each variant of a kernel."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..toolchain.kernels import Program
from .declaration import VARIABLES, Declaration, Variant, declarations_in

_PRELUDE, _FUSED = "prelude.h", "fused.h"


@dataclass(frozen=True)
class Sources:
    """A folder of sources. The other fields come from the language's template."""

    folder: Path
    suffix: str
    run: int
    """How many consecutive elements one work item takes."""
    host_flags: tuple[str, ...] | None = None
    """The flags with which the host's compiler builds a kernel. None if the driver builds it."""

    def kernels(self) -> Iterator[str]:
        """Yield the name of each kernel, such as ``softmax.rows``."""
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
        return self._whole(macros, [_PRELUDE], _text(path), origin=str(path))

    def fused_program(self, name: str, source: str, declared: Declaration, real: str) -> Program:
        """The program of a kernel that torch.compile has printed."""
        macros = {
            "ENTRY": f"bg_{name}",
            "REAL_DTYPE": real.upper(),
            "WORD_COUNT": str(declared.word_count),
            "BUFFER_COUNT": str(declared.buffer_count),
        }
        return self._whole(macros, [_PRELUDE, _FUSED], source, "what torch.compile printed")

    def text(self, kernel: str) -> str:
        """The source that declares `kernel`."""
        return _text(self._locate(kernel)[0])

    def _whole(self, macros: dict[str, str], headers: list[str], own: str, origin: str) -> Program:
        defines = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
        text = "\n".join([defines, *(_text(self.folder / each) for each in headers), own])
        is_double = macros["REAL_DTYPE"] == "FLOAT64"
        return Program(macros["ENTRY"], text, is_double, origin, len(own.splitlines()))

    def _locate(self, kernel: str) -> tuple[Path, str]:
        source, _, function = kernel.rpartition(".")
        return self.folder / f"{source}{self.suffix}", function


@functools.cache
def _text(path: Path) -> str:
    return path.read_text("utf-8")


@functools.cache
def _declarations(path: Path) -> dict[str, Declaration]:
    return declarations_in(_text(path))
