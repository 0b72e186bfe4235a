"""Bring a project folder up to date with a schema, or say how it differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._emit.project import Project, render_project
from .._emit.templates import collect_templates
from .._errors import Problems
from .._files import content_hash
from .._installation import VERSION, torch_version
from .._plan.backend import Resolved
from .changes import Change, plan_changes, refuse_edits
from .commit import commit, is_unfinished, locked
from .driver_stubs import plan_driver_files
from .kernel_stubs import plan_user_files
from .manifest import Manifest, read_known_hashes, read_manifest
from .signatures import signatures_of


@dataclass
class Plan:
    changes: list[Change]
    notices: list[str]
    previous: Manifest
    manifest: Manifest
    known: dict[str, set[str]]
    backups: Path | None = None


def render(resolved: Resolved, overlays: Sequence[Path]) -> Project:
    problems = Problems()
    templates = collect_templates(
        resolved.kernels.libraries,
        (*resolved.overlays, *overlays),
        problems,
        driver=resolved.driver.copy_from if resolved.driver else None,
    )
    project = render_project(templates, resolved.context, problems)
    project.notices += resolved.notices
    return project


def compare(resolved: Resolved, project: Project, folder: Path) -> Plan:
    with locked(folder, writing=False):
        return _plan(resolved, project, folder)


def update(resolved: Resolved, project: Project, folder: Path, *, force: bool) -> Plan:
    with locked(folder, writing=True):
        plan = _plan(resolved, project, folder)
        if not force:
            refuse_edits(folder, plan.changes)
        if plan.changes or plan.manifest != plan.previous or is_unfinished(folder):
            plan.backups = commit(folder, plan.changes, plan.manifest, plan.known)
        return plan


def _plan(resolved: Resolved, project: Project, folder: Path) -> Plan:
    previous = read_manifest(folder)
    known = read_known_hashes(folder, previous)
    package = resolved.schema.backend.package
    changes = plan_changes(folder, project.files, known)
    changes += plan_user_files(folder, package, resolved.operators, resolved.kernels, project)
    if resolved.driver:
        changes += plan_driver_files(folder, package, resolved.driver, project)
    hashes = {name: content_hash(data) for name, data in project.files.items()}
    signatures = signatures_of(resolved.operators)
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
