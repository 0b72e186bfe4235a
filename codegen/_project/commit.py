"""Apply planned changes so that the process can be killed at any point without harm.

Every new file is first written in full to a staging folder, so a full disk changes nothing. Then
the journal records the hashes of the new files, each file is renamed into place, and the manifest
is written last. So whatever a killed run leaves behind has its hash in the manifest or in the
journal, and the next run does not mistake it for a hand edit.
"""

import contextlib
import errno
import glob
import itertools
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from .._errors import BackendgenError
from .._files import content_hash, stage, write_atomically
from .._layout import MANIFEST, STATE
from .changes import Change
from .manifest import JOURNAL, Manifest, encode_journal

_STAGING = f"{STATE}/staging"
_BACKUPS = f"{STATE}/backups"


@contextlib.contextmanager
def locked(folder: Path, *, writing: bool) -> Iterator[None]:
    """Wait for other runs in `folder`. The system lets go of the lock if this process dies."""
    if folder.exists() and not folder.is_dir():
        raise BackendgenError(f"{folder}: not a folder. Give -o the folder of the project.")
    if writing:
        folder.mkdir(parents=True, exist_ok=True)
    elif not folder.exists():
        yield
        return
    descriptor = _open_locked(folder, writing)
    try:
        yield
    finally:
        os.close(descriptor)


def _open_locked(folder: Path, writing: bool) -> int:
    try:
        import fcntl
    except ImportError:
        raise BackendgenError("backendgen needs flock, which Windows lacks. Use WSL.") from None
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH)
    except OSError as error:
        os.close(descriptor)
        raise BackendgenError(
            f"{folder}: cannot lock it with flock: {error.strerror}. Some network file systems "
            "cannot lock a folder. Give -o a folder on a local disk."
        ) from error
    return descriptor


def commit(
    folder: Path, changes: list[Change], manifest: Manifest, known: Mapping[str, set[str]]
) -> Path | None:
    """Apply `changes`. Returns the folder with copies of edited files, if there were any."""
    staging = folder / _STAGING
    if (folder / STATE).is_symlink():
        raise BackendgenError(f"{folder / STATE}: a symbolic link. Move it away.")
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        return _commit(folder, staging, changes, manifest, known)
    except OSError as error:
        raise BackendgenError(
            f"{error.filename2 or error.filename or folder}: cannot write: {error.strerror}\n"
            "No file is half written. Put this right and run again."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        _remove_empty_folders(folder / STATE, folder)


def is_unfinished(folder: Path) -> bool:
    return (folder / JOURNAL).exists() or (folder / _STAGING).exists()


def _commit(
    folder: Path,
    staging: Path,
    changes: list[Change],
    manifest: Manifest,
    known: Mapping[str, set[str]],
) -> Path | None:
    edited = [change for change in changes if change.edited]
    backups = _next_backup(folder) if edited else None
    journal = {name: set(digests) for name, digests in known.items()}
    for change in changes:
        if change.new is not None and change.name in manifest.files:
            journal.setdefault(change.name, set()).add(content_hash(change.new))
    for change in edited:
        # The edited file is backed up before the journal is written, so if this run is killed, the
        # next one may overwrite it without --force.
        journal[change.name].add(content_hash(change.old or b""))

    steps: list[tuple[Path, bytes | None]] = []
    if backups:
        steps += [(backups / change.name, change.old) for change in edited]
    steps.append((folder / JOURNAL, encode_journal(journal)))
    steps += [(_target(folder, change), change.new) for change in changes]
    steps += [(folder / MANIFEST, manifest.encode()), (folder / JOURNAL, None)]

    for index, (path, data) in enumerate(steps):
        if data is not None:
            stage(staging / str(index), data, path)
    for index, (path, data) in enumerate(steps):
        if data is None:
            path.unlink(missing_ok=True)
        else:
            _move(staging / str(index), path)
    for name in known.keys() - manifest.files.keys():
        _remove_bytecode(folder / name)
        _remove_empty_folders((folder / name).parent, folder)
    return backups


def _target(folder: Path, change: Change) -> Path:
    # A user's kernel file may be a link, which must stay one.
    path = folder / change.name
    return path.resolve() if change.action == "append" else path


def _move(staged: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    for emptied, _, _ in os.walk(path, topdown=False):
        os.rmdir(emptied)
    try:
        os.replace(staged, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        write_atomically(path, staged.read_bytes())


def _next_backup(folder: Path) -> Path:
    candidates = (folder / _BACKUPS / str(number) for number in itertools.count(1))
    return next(path for path in candidates if not os.path.lexists(path))


def _remove_bytecode(source: Path) -> None:
    """Remove a deleted module's .pyc files, which would keep its emptied package importable."""
    cache = source.parent / "__pycache__"
    if source.suffix == ".py" and not source.exists() and not cache.is_symlink():
        with contextlib.suppress(OSError):
            for compiled in cache.glob(f"{glob.escape(source.stem)}.*.pyc"):
                compiled.unlink()
            cache.rmdir()


def _remove_empty_folders(path: Path, root: Path) -> None:
    with contextlib.suppress(OSError):
        while path != root:
            if path.exists():
                path.rmdir()
            path = path.parent
