"""The `backendgen scan` command."""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from .._errors import BackendgenError, quoted
from .._files import write_atomically
from .._plan.backend import plan_backend
from .._schema.dtypes import SPELLINGS
from .._tools.scan.fragment import to_fragment
from .._tools.scan.model import Outcome, Program
from .._tools.scan.report import Report, to_json, to_text
from .._tools.scan.routes import Routes, routes_of
from .options import SchemaPath

_WORKER = "backendgen._tools.scan.worker"


def scan(
    schema: SchemaPath,
    target: Annotated[
        str,
        typer.Argument(
            metavar="PROGRAM",
            help="A script, or a function that returns a model: MODULE:NAME or FILE.py:NAME.",
        ),
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGUMENTS]", help="Arguments for the script.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="SHAPE[:DTYPE]",
            help="An input of the model, such as 8,3,224,224 or 4,128:int64. May be repeated.",
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many optimizer steps.")
    ] = None,
    device_kernels: Annotated[
        bool,
        typer.Option(
            "--device-kernels",
            help="Also list operators that have only a NumPy kernel. "
            "Always on if the driver has a language.",
        ),
    ] = False,
    fragment: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write entries for the missing kernels to this new schema file."
        ),
    ] = None,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the report as JSON.")
    ] = None,
) -> None:
    """Run a script or a model, and list the operators it uses and the kernels the schema lacks."""
    program = _program(target, tuple(arguments or ()), inputs or [], steps)
    # Never overwrite a fragment: the user may have edited it and made it part of a schema.
    if fragment and os.path.lexists(fragment):
        raise BackendgenError(f"{fragment} already exists. Name a new file.")
    for path in filter(None, (fragment, json)):
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise BackendgenError(f"cannot write {path}. Name a file in a folder that exists.")
    resolved = plan_backend(schema)
    outcome = _run(program, routes_of(resolved))
    # A backend with a `language` aims to run on the device, so an operator that only has a NumPy
    # kernel counts as missing.
    report = Report(resolved, outcome, device_kernels or bool(resolved.language))
    if report.usages or outcome.recording.refused:
        typer.echo(to_text(report))
    for operator, error in outcome.recording.untraced.items():
        typer.echo(f"warning: {operator} may need more operators than listed: {error}", err=True)
    if not outcome.finished:
        raise BackendgenError(f"{target} did not finish, so the scan is incomplete.")
    if not (report.usages or outcome.recording.refused):
        raise BackendgenError(f"{target} ran no PyTorch operator in its main thread.")
    for output, render in ((json, to_json), (fragment, to_fragment)):
        if output:
            write_atomically(output, render(report).encode())


def _program(
    target: str, arguments: tuple[str, ...], inputs: list[str], steps: int | None
) -> Program:
    place, _, name = target.rpartition(":")
    is_model = not os.path.isfile(target)
    if is_model and not (place and all(map(str.isidentifier, name.split(".")))):
        raise BackendgenError(f"no script {quoted(target)}. Name a file, or MODULE:NAME.")
    if is_model and place.endswith(".py") and not os.path.isfile(place):
        raise BackendgenError(f"no file {quoted(place)}.")
    if inputs and not is_model:
        raise typer.BadParameter("It is for a model, not a script.", param_hint="--input")
    if arguments and is_model:
        raise typer.BadParameter("They are for a script, not a model.", param_hint="ARGUMENTS")
    return Program(target, arguments, tuple(map(_input, inputs)), steps, is_model)


def _input(written: str) -> tuple[tuple[int, ...], str]:
    match = re.fullmatch(r"(\d+(?:,\d+)*)?(?::(.+))?", written.replace(" ", ""), re.ASCII)
    if not match or (match[2] or "float32") not in SPELLINGS:
        what = f"{quoted(written)} is not like 8,3,224,224 or 4,128:int64."
        raise typer.BadParameter(what, param_hint="--input")
    return tuple(map(int, re.findall(r"\d+", match[1] or ""))), SPELLINGS[match[2] or "float32"]


def _run(program: Program, routes: Routes) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        job, outcome = Path(folder, "job"), Path(folder, "outcome")
        job.write_bytes(pickle.dumps((program, routes)))
        with subprocess.Popen([sys.executable, "-P", "-m", _WORKER, job]) as worker:
            try:
                worker.wait()
            except KeyboardInterrupt:
                # The worker got the interrupt too, and saves what it has recorded so far.
                worker.wait()
        if not outcome.exists():
            raise BackendgenError(
                f"{program.target} ended its process (status {worker.returncode}) before the scan "
                "could be saved."
            )
        return pickle.loads(outcome.read_bytes())
