"""`init`, `generate` and `check`."""

import os
import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from .. import _project
from .._errors import BackendgenError, quoted
from .._installation import torch_version
from .._pipeline import resolve
from .._resolve.aten import installed_aten
from .._resolve.changes import changes_since
from .._schema.names import why_refused
from .._write.files import write_atomically
from .._write.manifest import MANIFEST, read_manifest
from .._write.plan import refuse_edits
from .options import Overlays, SchemaPath

_OUTPUT = typer.Option("--output", "-o", metavar="DIR", help="The folder of the project.")
_DONE = {"create": "created", "update": "updated", "append": "given stubs", "remove": "removed"}

_STARTER = """\
# yaml-language-server: $schema={folder}/backendgen.schema.json
schema_version: 1

backend:
  name: "{name}"
  devices: 1

# The built-in NumPy kernels. Leave this out to start with none.
extends: numpy
{driver}
# What an operator with no kernel does: run on the CPU (allow), also say so (warn), or error.
fallback: warn

ops:
  # One entry gives an ATen operator's functional, in-place and out= forms.
  # Its kernel is a NumPy expression of the operator's own arguments ...
  sigmoid:
    expr: 1 / (1 + np.exp(-self))

  # ... or a function in torch_{name}/kernels/, for which you get a stub.
  # gelu:
  #   kernel: activations.gelu

  # An entry with a signature defines a new operator: torch.ops.{name}.scaled_tanh.
  scaled_tanh:
    signature: (Tensor x, float scale=1.0) -> Tensor
    expr: scale * np.tanh(x)
    output: {{like: x}}
    derivatives:
      x: grad * scale * (1 - torch.tanh(x) ** 2)
"""

_DRIVER = """
# Your driver and device kernels, in torch_{name}/driver/. You get a skeleton that works.
driver:
  sources: [driver.c, kernels.c]
  # compile_flags: [-I$SDK/include]
  # link_flags: [-L$SDK/lib, -l{name}]
"""


def init(
    name: Annotated[str, typer.Argument(help="The device's name, such as acme.")],
    output: Annotated[Path | None, _OUTPUT] = None,
    driver: Annotated[
        bool, typer.Option("--driver", help="Also write the skeleton of a driver of your own.")
    ] = False,
) -> None:
    """Write the starter schema NAME.yaml, and generate it into the folder NAME."""
    if reason := why_refused(name):
        raise BackendgenError(f"{quoted(name)} cannot name a backend: {reason}. Choose another.")
    schema, folder = Path(f"{name}.yaml"), output or Path(name)
    again = f"backendgen generate {schema} -o {shlex.quote(str(folder))}"
    if os.path.lexists(schema):
        raise BackendgenError(f"{schema} already exists. To generate it, run: {again}")
    if (folder / MANIFEST).exists():
        raise BackendgenError(f"{folder} already holds a backend. Choose another folder with -o.")
    starter = _STARTER.format(
        name=name, folder=quote(folder.as_posix()), driver=_DRIVER.format(name=name) * driver
    )
    write_atomically(schema, starter.encode())
    try:
        generate(schema, folder)
    except (BackendgenError, OSError):
        schema.unlink()
        raise
    typer.echo(
        f"Wrote {schema}. After you edit it, run: {again}\n"
        f"To use the device, run: pip install -e {shlex.quote(os.path.join('.', folder))}\n"
        f'Then: import torch, torch_{name}; torch.ones(3, device="{name}")'
    )


def generate(
    schema: SchemaPath,
    output: Annotated[Path, _OUTPUT],
    templates: Overlays = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan; write nothing.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace hand-edited generated files, keeping copies.")
    ] = False,
) -> None:
    """Write or update a backend project."""
    resolved = resolve(schema)
    project = _project.render(resolved, templates or ())
    if dry_run:
        plan = _project.compare(resolved, project, output)
        for change in plan.changes:
            typer.echo(f"{change.action} {change.name}{' (edited by hand)' * change.edited}")
        if not force:
            refuse_edits(output, plan.changes)
    else:
        plan = _project.update(resolved, project, output, force=force)
    _warn(plan.notices)
    if plan.backups:
        typer.echo(f"Copies of the edited files are in {plan.backups}")
    counts = Counter[str](change.action for change in plan.changes)
    summary = ", ".join(
        f"{counts[action]} {done}" for action, done in _DONE.items() if counts[action]
    )
    typer.echo(f"{output}: {summary or 'up to date'}{' (dry run: nothing written)' * dry_run}")


def check(
    schema: SchemaPath, output: Annotated[Path | None, _OUTPUT] = None, templates: Overlays = None
) -> None:
    """Validate a schema. With -o, also fail if the project is not what it generates."""
    if output is not None:
        # First, since a change may be why the schema is no longer valid.
        _list_release_changes(output)
    resolved = resolve(schema)
    project = _project.render(resolved, templates or ())
    if output is None:
        _warn(project.notices)
        typer.echo(f"{schema}: valid, {len(resolved.operators)} operators")
        return
    plan = _project.compare(resolved, project, output)
    _warn(plan.notices)
    # What is in the user's kernel files is theirs, and the versions in the manifest are a record.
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


def _warn(notices: list[str]) -> None:
    for notice in notices:
        typer.echo(f"warning: {notice}", err=True)
