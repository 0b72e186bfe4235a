"""A disk cache for results that are slow to compute and depend only on the installation."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ._files import write_atomically
from ._installation import torch_version
from ._runtime.toolchain.cache import cache_folder


def cached(name: str, sources: Iterable[Path], compute: Callable[[], Any]) -> Any:
    """The JSON data that `compute` returns, kept for as long as `sources` stay the same."""
    path = cache_path(f"{name}-{fingerprint(torch_version(), sources)}.json")
    with contextlib.suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    data = compute()
    keep(path, json.dumps(data, separators=(",", ":")).encode())
    return data


def cache_path(name: str) -> Path:
    """The path of `name` in the cache folder, which generated backends also build into."""
    try:
        return cache_folder() / name
    except ImportError:
        # The user has no home folder. Every read and write under os.devnull fails, which callers
        # treat as a cache miss.
        return Path(os.devnull, name)


def fingerprint(version: str, sources: Iterable[Path]) -> str:
    digest = hashlib.sha256(version.encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def keep(path: Path, data: bytes) -> None:
    # A cache that cannot be written only makes the next run slower.
    with contextlib.suppress(OSError):
        write_atomically(path, data)
