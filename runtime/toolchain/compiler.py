"""Finding and running the C++ compiler."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

_INSTALL = (
    "Install one that has C++20: `apt install g++` on Debian or Ubuntu, `dnf install gcc-c++` on "
    "Fedora, `xcode-select --install` on macOS. CXX chooses among several."
)


def extra_flags() -> list[str]:
    """The user's own flags, such as a sanitizer's. They are part of every cache key."""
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
    raise ImportError(
        f"This backend compiles on first import, and found no C++ compiler. {_INSTALL}"
    )


def run_compiler(*arguments: str | Path) -> None:
    command = [*find_compiler(), "-fPIC", *map(str, arguments), *extra_flags()]
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if finished.returncode:
        raise ImportError(f"Compiling failed:\n{shlex.join(command)}\n{finished.stderr[-6000:]}")
    sys.stderr.write(finished.stderr)
