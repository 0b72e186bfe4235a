"""Keep what is slow to work out, and depends only on the installation, between runs."""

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
    """In the folder where generated backends keep their builds."""
    try:
        return cache_folder() / name
    except ImportError:
        # There is no home folder. Nothing can be read or kept under this one.
        return Path(os.devnull, name)


def fingerprint(version: str, sources: Iterable[Path]) -> str:
    digest = hashlib.sha256(version.encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def keep(path: Path, data: bytes) -> None:
    # With no cache that can be written, the next run is only slower.
    with contextlib.suppress(OSError):
        write_atomically(path, data)
