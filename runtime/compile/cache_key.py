"""The backend's part of the key of PyTorch's compile caches, which know an operator only by name.

A cached graph depends on the derivative formulas, output rules and autocast policies that were
traced into it, and on the views and dtypes that kernels returned when they were probed. So the key
covers every file of the package, including the user's.
"""

import functools
import glob
import hashlib
import secrets
import sys
import time
from pathlib import Path

from ..config import config

_LOADED = time.time()


@functools.cache
def package_digest() -> bytes:
    package = Path(sys.modules[config.package].__path__[0])
    digest = hashlib.sha256(config.name.encode())
    # Unlike Path.rglob, this follows a link to a folder.
    for name in sorted(glob.glob("**", root_dir=package, recursive=True)):
        path = package / name
        if "__pycache__" in path.parts or not path.is_file():
            continue
        digest.update(hashlib.sha256(path.read_bytes()).digest() + name.encode(errors="replace"))
        if path.stat().st_mtime > _LOADED:
            # The file changed after this process loaded it. A random key keeps graphs of the old
            # code from being cached under the new code's digest.
            return secrets.token_bytes()
    return digest.digest()
