"""Atomic file writes, and content hashes that ignore line endings."""

import hashlib
import os
import shutil
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        stage(temporary, data, path)
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def stage(temporary: Path, data: bytes, target: Path) -> None:
    """Write `data` to `temporary`, with the permissions of the `target` that it will replace."""
    with temporary.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if target.is_file():
        shutil.copymode(target, temporary)


def with_lf(data: bytes) -> bytes:
    """Convert CRLF to LF. Data with a zero byte counts as binary, as in Git, and is unchanged."""
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")


def content_hash(data: bytes) -> str:
    return hashlib.sha256(with_lf(data)).hexdigest()
