"""The per-user cache of compiled files, safe against concurrent or killed builds and damage."""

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
    """Return the cache's file `name`.

    If it is missing or damaged, `make` is called to write it at a temporary path.
    """
    target = cache_folder() / name
    if is_whole(target):
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _lock_file_of(target).open("ab") as lock_file:
            _lock(lock_file)
            if not is_whole(target):
                _make_atomically(target, make)
                lock_file.truncate(0)
                lock_file.write(_checksum(target))
    except OSError as error:
        raise ImportError(
            f"Cannot build in the cache {target.parent}: {error}. "
            "Set BACKENDGEN_CACHE to a folder that you can write to."
        ) from error
    return target


def is_whole(file: Path) -> bool:
    """Whether a cached file matches its checksum. Loading a truncated library would crash."""
    try:
        return _lock_file_of(file).read_bytes() == _checksum(file)
    except OSError:
        return False


def _lock_file_of(file: Path) -> Path:
    """The file that is locked while `file` is built, and afterwards holds its checksum."""
    return file.with_name(f"{file.name}.lock")


def _checksum(file: Path) -> bytes:
    contents = file.read_bytes()
    return b"%d %08x\n" % (len(contents), zlib.crc32(contents))


def _lock(lock_file: IO[bytes]) -> None:
    try:
        import fcntl

        # The system releases a flock even if its holder is killed.
        fcntl.flock(lock_file, fcntl.LOCK_EX)
    except (ImportError, OSError) as error:
        raise ImportError(
            f"Cannot lock {lock_file.name} with flock: {error}. Some network file systems lack it, "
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
