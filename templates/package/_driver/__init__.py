"""The driver: a library of its own, behind the C interface in driver.h."""

import platform
import sys
from pathlib import Path

from .._bridge.cache import cached, digest
from .._bridge.compiler import extra_flags, run_compiler

_HERE = Path(__file__).parent


def driver_library() -> Path:
    """The compiled driver, built if the cache does not have it."""
    source = _HERE / "host_driver.cpp"
    key = digest(
        [sys.platform, platform.machine(), *extra_flags()], [source, *sorted(_HERE.glob("*.h"))]
    )
    flags = ["-shared", "-std=c++20", "-O2", "-Wall", "-Wextra"]
    return cached(f"driver-{key}.so", lambda path: run_compiler(*flags, source, "-o", path))
