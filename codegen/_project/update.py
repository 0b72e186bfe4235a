"""Bring a project folder up to date with a schema, or say how it differs."""

from dataclasses import dataclass
from pathlib import Path

from .._emit.project import Project
from .._files import content_hash, with_lf
from .._installation import VERSION, torch_version
from .._plan.backend import Backend
from .changes import Change, plan_changes, refuse_edits
from .commit import commit, is_unfinished, locked
from .driver_stubs import plan_driver_files
from .kernel_stubs import plan_user_files
from .manifest import Manifest, read_known_hashes, read_manifest
from .python_stubs import plan_python_files
from .signatures import signatures_of


@dataclass
class Plan:
    changes: list[Change]
    notices: list[str]
    previous: Manifest
    manifest: Manifest
    known: dict[str, set[str]]
    backups: Path | None = None


def compare(backend: Backend, project: Project, folder: Path) -> Plan:
    with locked(folder, writing=False):
        return _plan(backend, project, folder)


def update(backend: Backend, project: Project, folder: Path, *, force: bool) -> Plan:
    with locked(folder, writing=True):
        plan = _plan(backend, project, folder)
        if not force:
            refuse_edits(folder, plan.changes)
        if plan.changes or plan.manifest != plan.previous or is_unfinished(folder):
            plan.backups = commit(folder, plan.changes, plan.manifest, plan.known)
        return plan


def _plan(backend: Backend, project: Project, folder: Path) -> Plan:
    previous = read_manifest(folder)
    known = read_known_hashes(folder, previous)
    for name, data in project.displaced_seeds.items():
        # A seed that the user has not edited can safely be overwritten.
        if (folder / name).is_file() and with_lf((folder / name).read_bytes()) == data:
            known.setdefault(name, {content_hash(data)})
    package = backend.schema.backend.package
    changes = plan_changes(folder, project.files, known)
    removed = {change.name for change in changes if change.action == "remove"}
    changes += plan_user_files(folder, backend, project, removed)
    if backend.driver:
        changes += plan_driver_files(folder, package, backend.driver, backend.language, project)
    changes += plan_python_files(folder, backend, project)
    hashes = {name: content_hash(data) for name, data in project.files.items()}
    signatures = signatures_of(backend.operators)
    manifest = Manifest(VERSION, torch_version(), hashes, project.overridden, signatures)

    notices = list(project.notices)
    for name, digest in manifest.overridden.items():
        if previous.overridden.get(name, digest) != digest:
            notices.append(
                f"the built-in template {name} has changed under your override. "
                "Compare them with 'backendgen templates diff'."
            )
    for former in sorted({name.partition("/")[0] for name in previous.files} - {package}):
        for own in ("kernels", "driver"):
            if former.startswith("torch_") and (folder / former / own).is_dir():
                notices.append(
                    f"the backend was renamed, and {folder / former / own} stays as it is. "
                    f"Move your {own} to {folder / package / own}."
                )
    return Plan(changes, notices, previous, manifest, known)
