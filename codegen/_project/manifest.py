"""The record of what the generator wrote, by which it tells its own files from the user's."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .._errors import BackendgenError
from .._layout import MANIFEST, STATE, is_users, may_write

MANIFEST_VERSION = 1

JOURNAL = f"{STATE}/journal.json"
"""The hashes of what an unfinished run was about to write, which no manifest lists yet."""


@dataclass(frozen=True)
class Manifest:
    backendgen: str = ""
    torch: str = ""
    files: Mapping[str, str] = field(default_factory=dict)
    overridden: Mapping[str, str] = field(default_factory=dict)
    """The hash of each built-in template that an overlay replaced."""
    signatures: Mapping[str, str] = field(default_factory=dict)
    """The signature of each ATen overload in use, to show what another PyTorch release changes."""

    def encode(self) -> bytes:
        fields = {"manifest_version": MANIFEST_VERSION, **asdict(self)}
        return (json.dumps(fields, indent=2) + "\n").encode()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.exists():
        return Manifest()
    fields = _read_object(path)
    version = fields.get("manifest_version")
    if isinstance(version, int) and version > MANIFEST_VERSION:
        raise BackendgenError(f"{path}: a newer backendgen wrote this project. Upgrade backendgen.")
    files, overridden = fields.get("files"), fields.get("overridden", {})
    if version != MANIFEST_VERSION or not (_is_hashes(files) and _is_hashes(overridden)):
        raise _damaged(path, "it is not a manifest")
    signatures = fields.get("signatures", {})
    if not isinstance(signatures, dict):
        raise _damaged(path, "its signatures are not a JSON object")
    releases = str(fields.get("backendgen")), str(fields.get("torch"))
    return Manifest(*releases, fields["files"], overridden, signatures)


def read_known_hashes(folder: Path, manifest: Manifest) -> dict[str, set[str]]:
    """For each generated file, the hash of every content that the generator may have left there."""
    known = {name: {digest} for name, digest in manifest.files.items()}
    path = folder / JOURNAL
    for name, digests in _read_object(path).items() if path.exists() else ():
        if not may_write(name) or not isinstance(digests, list):
            raise _damaged(path, "it is not a journal")
        known.setdefault(name, set()).update(map(str, digests))
    return {name: digests for name, digests in known.items() if not is_users(name)}


def encode_journal(known: Mapping[str, set[str]]) -> bytes:
    return json.dumps({name: sorted(digests) for name, digests in known.items()}).encode()


def _is_hashes(value: object) -> bool:
    return isinstance(value, dict) and all(
        may_write(name) and isinstance(digest, str) for name, digest in value.items()
    )


def _read_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from None
    if not isinstance(value, dict):
        raise _damaged(path, "it is not a JSON object")
    return value


def _damaged(path: Path, reason: str) -> BackendgenError:
    return BackendgenError(
        f"{path}: cannot read it: {reason}\n"
        "Restore it from version control. After a merge conflict, take either side of it, and "
        "generate with --force."
    )
