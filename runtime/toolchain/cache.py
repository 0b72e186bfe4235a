"""The per-user cache of compiled files, safe against races and against being killed."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("BACKENDGEN_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "backendgen"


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
    """Return the cache's file `name`. If it is missing, `make` writes it in a scratch folder."""
    target = cache_folder() / name
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = target.with_name(f"{name}.lock").open("w")
    except OSError as error:
        raise ImportError(
            f"Cannot write to the build cache {target.parent}: {error.strerror}. "
            "Set BACKENDGEN_CACHE to a folder that you can write to."
        ) from error
    with lock:
        # The system releases this lock however its holder ends, which a lock file's presence
        # would not do.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            _make_atomically(target, make)
    return target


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
