"""The per-user cache of compiled files, safe against races, being killed and damage."""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO


def cache_folder() -> Path:
    try:
        if chosen := os.environ.get("BACKENDGEN_CACHE"):
            return Path(chosen).expanduser().absolute()
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "backendgen"
    except RuntimeError as error:
        raise ImportError(
            "There is no home folder to keep the build cache in. "
            "Set BACKENDGEN_CACHE to the absolute path of a folder that you can write to."
        ) from error


def digest(facts: Iterable[str], files: Iterable[Path]) -> str:
    """A key for what is built from `files`. It does not depend on where they lie."""
    summary = hashlib.sha256("\0".join(facts).encode())
    for file in files:
        summary.update(file.name.encode() + b"\0" + _without_header(file))
    return summary.hexdigest()[:20]


def _without_header(file: Path) -> bytes:
    """Backends that differ only in their licence headers share a build."""
    mark = b"#" if file.suffix == ".py" else b"//"
    text = file.read_bytes().replace(b"\r\n", b"\n")
    # A backslash can continue a C comment on to the next line.
    return re.sub(rb"\A(?:(?:%b[^\\\n]*)?\n)*" % mark, b"", text)


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """Return the cache's file `name`. If it is missing or damaged, `make` writes it elsewhere."""
    target = cache_folder() / name
    if is_whole(target):
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _record_of(target).open("ab") as record:
            _lock(record)
            if not is_whole(target):
                _make_atomically(target, make)
                record.truncate(0)
                record.write(_checksum(target))
    except OSError as error:
        raise ImportError(
            f"Cannot build in the cache {target.parent}: {error}. "
            "Set BACKENDGEN_CACHE to a folder that you can write to."
        ) from error
    return target


def is_whole(file: Path) -> bool:
    """Whether a file of the cache is as it was built. To load a truncated library is to crash."""
    try:
        return _record_of(file).read_bytes() == _checksum(file)
    except OSError:
        return False


def _record_of(file: Path) -> Path:
    """It is locked while `file` is built, and then holds the checksum."""
    return file.with_name(f"{file.name}.lock")


def _checksum(file: Path) -> bytes:
    contents = file.read_bytes()
    return b"%d %08x\n" % (len(contents), zlib.crc32(contents))


def _lock(record: IO[bytes]) -> None:
    try:
        import fcntl

        # The system releases this lock however its holder ends, which a lock file's presence
        # would not do.
        fcntl.flock(record, fcntl.LOCK_EX)
    except (ImportError, OSError) as error:
        raise ImportError(
            f"Cannot lock {record.name} with flock: {error}. Some network file systems lack it, "
            "and so does Windows. Set BACKENDGEN_CACHE to a folder on a local disk of a POSIX "
            "system, or install a binary wheel of the backend."
        ) from error


def _make_atomically(target: Path, make: Callable[[Path], None]) -> None:
    for abandoned in target.parent.glob(f"{target.name}.building-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # A new name each time, because the compiler of a killed build may still be writing.
    scratch = target.with_name(f"{target.name}.building-{os.urandom(4).hex()}")
    scratch.mkdir()
    try:
        make(scratch / target.name)
        os.replace(scratch / target.name, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
