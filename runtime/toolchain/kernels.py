"""Compiling a generated kernel into the cache, or all of them into a wheel."""

import contextlib
import ctypes
import functools
import re
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from .cache import cache_folder, digest
from .compiler import CompileError, compiled, run_compiler, usable_cores
from .prebuilt import prebuilt

_FOLDER = "kernels"
_PATIENCE_SECONDS = 3
_CONTEXT_LINES = 4
# Instruction sets. A processor that has one also has those listed before it.
_LEVELS = {
    "baseline": (),
    "avx2": ("-march=x86-64-v3",),
    "avx512": ("-march=x86-64-v4", "-mprefer-vector-width=512"),
}

_seconds_spent = 0.0


@dataclass(frozen=True)
class Program:
    """The complete source of one variant of a kernel."""

    name: str
    source: str
    needs_float64: bool
    origin: str
    own_lines: int
    """How many of the source's last lines come from `origin`."""


def load_program(
    program: Program, host_flags: Sequence[str] | None, load: Callable[[str], int | None]
) -> int | None:
    """`load` is the driver's `compile`, which takes the path that driver.h describes."""
    start = time.monotonic()
    try:
        path = _drivers_path(program) if host_flags is None else _library(program, host_flags)
        handle = load(str(path))
    except (CompileError, RuntimeError) as error:
        raise RuntimeError(_with_source(program, error)) from None
    except ImportError as error:
        raise RuntimeError(f"Cannot build the kernel {program.name}. {_unfit()}{error}") from None
    _count_time(time.monotonic() - start)
    return handle


def build_library(
    programs: Sequence[Program], host_flags: Sequence[str], level: str, folder: Path
) -> None:
    """One library of all the programs, for a wheel. Only those that have changed are compiled."""
    from concurrent.futures import ThreadPoolExecutor

    def compile_object(program: Program) -> Path:
        try:
            return _compiled(program, [*host_flags, *_LEVELS[level], "-c"], ".o")
        except CompileError as error:
            raise CompileError(_with_source(program, error)) from None

    with ThreadPoolExecutor(usable_cores()) as pool:
        objects = list(pool.map(compile_object, programs))
    # There are too many objects for a command line.
    listing = folder / "objects.txt"
    listing.write_bytes(b"\n".join(re.sub(rb"(\W)", rb"\\\1", bytes(each)) for each in objects))
    run_compiler(f"@{listing}", *host_flags, "-shared", "-o", folder / f"kernels-{level}.so")
    listing.unlink()


def _usable_levels() -> list[str]:
    """The levels that this processor runs, best first. ATEN_CPU_CAPABILITY can lower them."""
    levels, found = list(_LEVELS), torch.backends.cpu.get_cpu_capability().lower()
    return levels[levels.index(found) :: -1] if found in levels else levels[:1]


@functools.cache
def _wheels_library() -> Path | None:
    return next(filter(None, (prebuilt(f"kernels-{level}") for level in _usable_levels())), None)


def _unfit() -> str:
    """For an error message: why this processor cannot use the wheel's kernels, if it cannot."""
    held = [level for level in _LEVELS if prebuilt(f"kernels-{level}")]
    if not held or _wheels_library():
        return ""
    return (
        f"This wheel's kernels need a processor with {held[0]}. For this one, build a wheel with "
        f"`backendgen wheel --cpu {_usable_levels()[0]}`, or let them compile here. "
    )


def _library(program: Program, host_flags: Sequence[str]) -> Path:
    if (library := _wheels_library()) and hasattr(ctypes.CDLL(str(library)), program.name):
        return library
    return _compiled(program, [*host_flags, *_LEVELS[_usable_levels()[0]], "-shared"], ".so")


def _compiled(program: Program, flags: Sequence[str], suffix: str) -> Path:
    def build(target: Path) -> None:
        source = target.with_name("kernel.c")
        source.write_text(program.source, "utf-8")
        run_compiler("-xc", source, "-xnone", *flags, "-o", target)

    return compiled(_stem(program, flags), suffix, build)


def _drivers_path(program: Program) -> Path:
    path = cache_folder() / _stem(program, ())
    # driver.h requires a driver to work without its cached files, so the cache may be read-only.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _stem(program: Program, flags: Sequence[str]) -> str:
    # Comments name lines of the schema, which move without changing the kernel.
    code = re.sub(r"(?m)^//.*\n", "", program.source)
    return f"{_FOLDER}/{program.name[:120]}-{digest([code, *flags], [])}"


def _with_source(program: Program, complaint: Exception) -> str:
    """Shows the lines that the compiler names, or else the whole of the kernel's own file."""
    lines = program.source.splitlines()
    own = range(len(lines) - program.own_lines, len(lines))
    named = {int(each) - 1 for each in re.findall(r"[:(](\d+)[:)]", str(complaint))}
    near = {at + step for at in named for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    shown = "".join(
        f"{'>' if index in named else ' '}{index + 1:5} | {line}\n"
        for index, line in enumerate(lines)
        if index in (near or own)
    )
    return (
        f"The kernel {program.name} does not compile. Its source is the prelude, and from line "
        f"{own.start + 1} on, {program.origin}. Correct the template or the formula that gives "
        f"it.\n\n{shown}\n{complaint}"
    )


def _count_time(seconds: float) -> None:
    global _seconds_spent
    before, _seconds_spent = _seconds_spent, _seconds_spent + seconds
    if before < _PATIENCE_SECONDS <= _seconds_spent:
        where = cache_folder() / _FOLDER
        print(f"Compiling device kernels, each once (into {where})", file=sys.stderr, flush=True)
