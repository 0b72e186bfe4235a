"""Decide what a run would do to a folder. Nothing here writes."""

import difflib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .._errors import BackendgenError
from .._files import content_hash, with_lf
from .._layout import MANIFEST

_LONGEST_DIFF = 200


@dataclass(frozen=True)
class Change:
    action: Literal["create", "update", "remove", "append"]
    name: str
    old: bytes | None
    new: bytes | None
    edited: bool = False
    """The file was generated, and then changed by someone else."""

    def diff(self) -> str:
        """From the file on disk to what would be generated."""
        if self.old is None or (self.new is None and not self.edited):
            return f"{self.name} is {'missing' if self.old is None else 'no longer generated'}"
        old, new = (with_lf(data or b"").decode(errors="replace") for data in (self.old, self.new))
        names = f"{self.name} (on disk)", f"{self.name} (generated)"
        lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), *names, lineterm=""))
        if len(lines) > _LONGEST_DIFF:
            lines[_LONGEST_DIFF:] = [f"... and {len(lines) - _LONGEST_DIFF} more lines"]
        return "\n".join(lines)


def plan_changes(
    folder: Path, files: Mapping[str, bytes], known: Mapping[str, set[str]]
) -> list[Change]:
    """The changes that make `folder` hold `files`, with removals first.

    Raises if one would touch something that the generator did not write.
    """
    changes = list(_removals(folder, sorted(known.keys() - files.keys()), known))
    leaving = {folder / change.name for change in changes}
    obstacles: dict[str, None] = {}
    for name, new in files.items():
        path = folder / name
        if obstacle := _obstacle(folder, path, leaving):
            obstacles[obstacle] = None
        elif not path.is_file():
            changes.append(Change("create", name, None, new))
        elif with_lf(old := path.read_bytes()) == with_lf(new):
            continue
        elif name in known:
            changes.append(Change("update", name, old, new, content_hash(old) not in known[name]))
        else:
            obstacles[f"{path}: backendgen did not write this file, so it will not replace it"] = (
                None
            )
    if obstacles:
        fix = (
            "Nothing was written. Move these away, or choose another folder with -o. To keep a "
            "file of your own under such a name, override its template with an empty one."
        )
        if not known and len(obstacles) > 1:
            fix += f" If they were generated, restore {MANIFEST}."
        raise BackendgenError("\n".join([*obstacles, fix]))
    return changes


def refuse_edits(folder: Path, changes: list[Change]) -> None:
    edited = [change for change in changes if change.edited]
    if not edited:
        return
    reports = [f"{folder / change.name}: edited by hand\n{change.diff()}" for change in edited]
    ways_out = (
        "Nothing was written. You can:\n"
        "  - keep the change: move it into the schema, into kernels/, or into a template of your\n"
        "    own ('backendgen templates export'), and then run with --force\n"
        "  - drop it: run with --force, which saves a copy first, or delete the file"
    )
    raise BackendgenError("\n\n".join([*reports, ways_out]))


def _removals(folder: Path, names: list[str], known: Mapping[str, set[str]]) -> Iterator[Change]:
    for name in names:
        path = folder / name
        if path.is_file() and not _link_on_the_way(folder, path):
            old = path.read_bytes()
            yield Change("remove", name, old, None, content_hash(old) not in known[name])


def _steps(folder: Path, path: Path) -> list[Path]:
    """The folders between `folder` and `path`."""
    return list(path.parents)[: len(path.parts) - len(folder.parts) - 1]


def _link_on_the_way(folder: Path, path: Path) -> Path | None:
    # The generator never creates a symbolic link. A user's link could lead out of the project, or
    # into the user's own files.
    return next((step for step in (path, *_steps(folder, path)) if step.is_symlink()), None)


def _obstacle(folder: Path, path: Path, leaving: set[Path]) -> str | None:
    if link := _link_on_the_way(folder, path):
        return f"{link}: a symbolic link, which backendgen will not write through"
    if path.is_file():
        return None
    if path.is_dir():
        inside = {each for each in path.rglob("*") if not each.is_dir()}
        return None if inside <= leaving else f"{path}: a folder is where a file must go"
    if os.path.lexists(path):
        return f"{path}: not an ordinary file"
    for step in _steps(folder, path):
        if step.exists() and not step.is_dir() and step not in leaving:
            return f"{step}: a file is where a folder must go"
    return None
