"""The `backendgen templates` commands: `list`, `export`, `diff` and `context`."""

import difflib
import json
import os
import re
from pathlib import Path
from typing import Annotated

import typer

from .._emit.context import public_context
from .._emit.templates import Template, TemplateSet, collect_templates
from .._errors import BackendgenError, Problems, did_you_mean, quoted
from .._files import write_atomically
from .._plan.backend import plan_backend
from .._schema.document import read_text
from .._schema.load import BUILT_IN
from .options import Overlays, SchemaPath

app = typer.Typer(
    help="List, export and compare the templates that generate a project.", no_args_is_help=True
)

_OptionalSchema = Annotated[
    Path | None,
    typer.Argument(metavar="[SCHEMA]", help="A schema, whose 'templates' folders are used."),
]


@app.command("list")
def list_templates(schema: _OptionalSchema = None, templates: Overlays = None) -> None:
    """List the templates, with their blocks and what overrides them."""
    found = _collect(schema, templates)
    for output, template in found.chosen.items():
        if not template.is_users and found.successor(output):
            continue
        built_in = None if template.is_added else found.built_in.get(output)
        notes = []
        if built_in and (blocks := _blocks(built_in)):
            notes.append(f"blocks: {', '.join(blocks)}")
        if template.is_users:
            notes.append(f"{'overridden' if built_in else 'added'} by {template.path}")
        typer.echo(f"{(built_in or template).name:48}  {'; '.join(notes)}".rstrip())


@app.command()
def export(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to copy into.")
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="Names from 'templates list'. By default, all but the kernel libraries."
        ),
    ] = None,
) -> None:
    """Copy built-in templates into an overlay: a folder of your own that overrides them."""
    if names:
        found = _collect(None, None)
        chosen = [_find(found, name) for name in names]
    else:
        # Leave out the kernel libraries: in a schema that does not use them, the copies would
        # override nothing, which is an error.
        found = collect_templates({}, (), Problems())
        chosen = [each for each in found.built_in.values() if not found.successor(each.name)]
    existing = [output / each.name for each in chosen if os.path.lexists(output / each.name)]
    if existing:
        lines = [f"{path} already exists" for path in existing]
        raise BackendgenError("\n".join([*lines, "Nothing was written. Move these away first."]))
    for template in chosen:
        write_atomically(output / template.name, template.path.read_bytes())
        typer.echo(output / template.name)


@app.command()
def diff(schema: _OptionalSchema = None, templates: Overlays = None) -> None:
    """Show how each override differs from the installed built-in template."""
    if schema is None and not templates:
        raise typer.BadParameter("give a SCHEMA, or --templates DIR")
    overrides = _collect(schema, templates).overrides()
    for built_in, own in overrides:
        old, new = (read_text(each.path).splitlines() for each in (built_in, own))
        lines = difflib.unified_diff(
            old, new, f"builtin/{built_in.name}", str(own.path), lineterm=""
        )
        typer.echo("\n".join(lines) or f"{own.path} is the same as the built-in template")
    if not overrides:
        typer.echo("No built-in template is overridden.")


@app.command()
def context(schema: SchemaPath) -> None:
    """Print the variables that templates can use, as JSON."""
    public = public_context(plan_backend(schema))
    typer.echo(json.dumps(public, indent=2, default=dict))


def _collect(schema: Path | None, overlays: list[Path] | None) -> TemplateSet:
    libraries = {name: path.parent / "kernels" for name, path in BUILT_IN.items()}
    folders = list(overlays or ())
    if schema is not None:
        if schema.is_dir():
            raise typer.BadParameter(f"{schema} is a folder: write --templates {schema}")
        backend = plan_backend(schema)
        libraries, folders = backend.kernels.libraries, [*backend.overlays, *folders]
    problems = Problems()
    found = collect_templates(libraries, folders, problems)
    problems.raise_if_any()
    return found


def _find(templates: TemplateSet, name: str) -> Template:
    # Also accept a generated file's path in the project, which starts with torch_<name>/.
    path = re.sub(r"^torch_[a-z_]+/", "package/", name)
    if successor := templates.successor(path):
        raise BackendgenError(f"{path} has moved to {successor.name}. Export that one.")
    template = templates.find(path)
    if template is None:
        nearest = did_you_mean(name, templates.built_in)
        fix = nearest or "See 'backendgen templates list'."
        raise BackendgenError(f"no template {quoted(name)}. {fix}")
    return template


def _blocks(template: Template) -> list[str]:
    return re.findall(r"\{%[-+]?\s*block\s+(\w+)", template.path.read_text("utf-8", "replace"))
