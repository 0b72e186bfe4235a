"""`init`."""

import importlib.util
import os
import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from .._aten.names import why_refused
from .._errors import BackendgenError, quoted
from .._files import write_atomically
from .._layout import MANIFEST
from .generate import generate
from .options import OUTPUT, warn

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
    output: Annotated[Path | None, OUTPUT] = None,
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
    if importlib.util.find_spec(f"torch_{name}"):
        warn([f"a package torch_{name} is installed already, and only one can be imported."])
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
