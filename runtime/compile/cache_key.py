"""The backend's part of the key of PyTorch's compile caches, which know an operator only by name.

A cached graph has formulas, output rules and policies traced into it, and what kernels told of
their views and dtypes. So all of the package counts, the user's own files too.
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
            # This process runs the older code, whose graphs must not be kept for the newer.
            return secrets.token_bytes()
    return digest.digest()
