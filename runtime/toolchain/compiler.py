"""Finding and running the C++ compiler, and caching what it builds."""

import glob
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .cache import cache_folder, cached, digest, is_whole

_INSTALL = (
    "Install GCC 11 or later, or Clang 13 or later: `apt install g++` on Debian or Ubuntu, "
    "`dnf install gcc-c++` on Fedora, `xcode-select --install` on macOS. CXX chooses among several."
)


class CompileError(ImportError):
    """The compiler ran and reported an error."""


def compiled(stem: str, suffix: str, build: Callable[[Path], None]) -> Path:
    """The cached result of `build`. `stem` must identify all but the system and the compiler."""
    system = [sys.platform, platform.machine(), *platform.libc_ver(), *_extra_flags()]
    stem += f"-{digest(system, [])[:8]}"
    try:
        compiler = find_compiler()
    except ImportError:
        # A container or a compute node may have been given the cache, and no compiler.
        for earlier in glob.glob(f"{stem}-*{suffix}", root_dir=cache_folder()):
            if is_whole(cache_folder() / earlier):
                return cache_folder() / earlier
        raise
    return cached(f"{stem}-{digest(map(_identity, compiler), [])[:8]}{suffix}", build)


def _identity(word: str) -> str:
    """Identifies a version of the program `word` by its file, which is faster than running it."""
    if program := shutil.which(word):
        status = os.stat(program)
        return f"{os.path.realpath(program)} {status.st_size} {int(status.st_mtime)}"
    return word


def _extra_flags() -> list[str]:
    """The user's own flags, such as a sanitizer's."""
    return shlex.split(os.environ.get("BACKENDGEN_CXXFLAGS", ""))


def find_compiler() -> list[str]:
    if chosen := shlex.split(os.environ.get("CXX", "")):
        if shutil.which(chosen[0]):
            return chosen
        raise ImportError(
            f"CXX names the C++ compiler {chosen[0]!r}, which is not found. {_INSTALL}"
        )
    for name in ("c++", "g++", "clang++"):
        if shutil.which(name):
            return [name]
    raise ImportError(f"This backend compiles on first use, and found no C++ compiler. {_INSTALL}")


def usable_cores() -> int:
    """How many compilers to run at once. Any more would only slow down the slowest job."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_compiler(*arguments: str | Path) -> None:
    command = [*find_compiler(), "-fPIC", *map(str, arguments), *_extra_flags()]
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if finished.returncode:
        raise CompileError(f"Compiling failed:\n{shlex.join(command)}\n{finished.stderr[-6000:]}")
    sys.stderr.write(finished.stderr)
