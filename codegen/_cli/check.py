"""The `backendgen check` command."""

from pathlib import Path
from typing import Annotated

import typer

from .._aten.catalog import installed_aten
from .._emit.project import render
from .._errors import BackendgenError
from .._installation import torch_version
from .._layout import MANIFEST
from .._plan.backend import plan_backend
from .._project.manifest import read_manifest
from .._project.signatures import changes_since
from .._project.update import compare
from .options import OUTPUT, Overlays, SchemaPath, warn


def check(
    schema: SchemaPath, output: Annotated[Path | None, OUTPUT] = None, templates: Overlays = None
) -> None:
    """Validate a schema. With -o, also fail if the project there is out of date."""
    if output is not None:
        # This comes first, since a change in PyTorch may be why the schema fails to load below.
        _list_release_changes(output)
    backend = plan_backend(schema)
    project = render(backend, templates or ())
    if output is None:
        warn(project.notices)
        typer.echo(f"{schema}: valid, {len(backend.operators)} operators")
        return
    plan = compare(backend, project, output)
    warn(plan.notices)
    # A stub that is missing from a user's file is no difference, and neither are the versions that
    # the manifest records.
    differences = [change.diff() for change in plan.changes if change.action != "append"]
    if not differences and plan.previous.files != plan.manifest.files:
        differences = [f"{MANIFEST} is out of date"]
    if differences:
        typer.echo("\n".join(differences))
        raise BackendgenError(
            f"{output} is not what {schema} generates. Run 'backendgen generate'."
        )
    typer.echo(f"{output}: up to date")


def _list_release_changes(folder: Path) -> None:
    manifest = read_manifest(folder)
    if manifest.signatures and manifest.torch != torch_version():
        changes = changes_since(manifest.signatures, installed_aten())
        heading = f"From PyTorch {manifest.torch} to {torch_version()}, in the schema's operators:"
        typer.echo("\n  ".join([heading, *(changes or ["no change"])]))
