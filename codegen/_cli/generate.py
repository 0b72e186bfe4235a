"""The `backendgen generate` command."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from .._emit.project import render
from .._plan.backend import plan_backend
from .._project.changes import refuse_edits
from .._project.update import compare, update
from .options import OUTPUT, Overlays, SchemaPath, warn

_DONE = {"create": "created", "update": "updated", "append": "given stubs", "remove": "removed"}


def generate(
    schema: SchemaPath,
    output: Annotated[Path, OUTPUT],
    templates: Overlays = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the files that would change, and write nothing.")
    ] = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Overwrite generated files that were edited by hand, after backing them up.",
        ),
    ] = False,
) -> None:
    """Write or update a backend project from a schema. Your kernels and driver are kept."""
    backend = plan_backend(schema)
    project = render(backend, templates or ())
    if dry_run:
        plan = compare(backend, project, output)
        for change in plan.changes:
            typer.echo(f"{change.action} {change.name}{' (edited by hand)' * change.edited}")
        if not force:
            refuse_edits(output, plan.changes)
    else:
        plan = update(backend, project, output, force=force)
    warn(plan.notices)
    if plan.backups:
        typer.echo(f"Copies of the edited files are in {plan.backups}")
    counts = Counter[str](change.action for change in plan.changes)
    summary = ", ".join(
        f"{counts[action]} {done}" for action, done in _DONE.items() if counts[action]
    )
    typer.echo(f"{output}: {summary or 'up to date'}{' (dry run: nothing written)' * dry_run}")
