"""Compiling a generated kernel into the cache."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from .cache import cache_folder, digest
from .compiler import compiled, run_compiler

_FOLDER = "kernels"
_PATIENCE_SECONDS = 3
# By what PyTorch finds the processor to have, which ATEN_CPU_CAPABILITY can lower.
_TARGETS = {
    "AVX2": ("-march=x86-64-v3",),
    "AVX512": ("-march=x86-64-v4", "-mprefer-vector-width=512"),
}

_seconds_spent = 0.0


@dataclass(frozen=True)
class Program:
    """One variant of a kernel, whole."""

    name: str
    source: str
    needs_float64: bool
    origin: Path


def load_program(
    program: Program, host_flags: Sequence[str] | None, load: Callable[[str], int | None]
) -> int | None:
    """`load` is the driver's `compile`, which takes the path that driver.h describes."""
    start = time.monotonic()
    try:
        if host_flags is None:
            path = cache_folder() / _stem(program, ())
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            path = _library(program, host_flags)
        handle = load(str(path))
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(_with_source(program, str(error))) from None
    _count_time(time.monotonic() - start)
    return handle


def _stem(program: Program, flags: Sequence[str]) -> str:
    # Comments name lines of the schema, which move without changing the kernel.
    code = re.sub(r"(?m)^//.*\n", "", program.source)
    return f"{_FOLDER}/{program.name[:120]}-{digest([code, *flags], [])}"


def _library(program: Program, host_flags: Sequence[str]) -> Path:
    flags = [*host_flags, *_TARGETS.get(torch.backends.cpu.get_cpu_capability(), ())]

    def build(library: Path) -> None:
        source = library.with_name("kernel.c")
        source.write_text(program.source, "utf-8")
        run_compiler("-xc", source, "-xnone", *flags, "-shared", "-o", library)

    return compiled(_stem(program, flags), ".so", build)


def _with_source(program: Program, complaint: str) -> str:
    lines = program.source.splitlines()
    named = {int(number) for number in re.findall(r"[:(](\d+)[:)]", complaint)}
    own = range(len(lines) - len(program.origin.read_text("utf-8").splitlines()), len(lines))
    shown = "".join(
        f"{'>' if index + 1 in named else ' '}{index + 1:5} | {line}\n"
        for index, line in enumerate(lines)
        if index in own or index + 1 in named or line.startswith("#define ENTRY")
    )
    return (
        f"The kernel {program.name} does not compile. Its source is {program.origin}, which "
        f"follows the prelude. Correct the template or the formula that gives it.\n\n"
        f"{shown}\n{complaint}"
    )


def _count_time(seconds: float) -> None:
    global _seconds_spent
    before, _seconds_spent = _seconds_spent, _seconds_spent + seconds
    if before < _PATIENCE_SECONDS <= _seconds_spent:
        where = cache_folder() / _FOLDER
        print(f"Compiling device kernels, each once (into {where})", file=sys.stderr, flush=True)
