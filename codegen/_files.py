"""Write a file so that no reader, and no later run, sees half of it."""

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
    """Write the whole of a file that is to take the place, and the permissions, of `target`."""
    with temporary.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if target.is_file():
        shutil.copymode(target, temporary)


def with_lf(data: bytes) -> bytes:
    """Text with Unix line ends. Binary data, told by a zero byte as Git does, stays as it is."""
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")


def content_hash(data: bytes) -> str:
    return hashlib.sha256(with_lf(data)).hexdigest()
