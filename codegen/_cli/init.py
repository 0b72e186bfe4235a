"""The `backendgen init` command."""

import importlib.util
import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from .._errors import BackendgenError
from .._files import write_atomically
from .._layout import MANIFEST
from .generate import generate
from .options import check_backend_name, warn

_STARTER = """\
# yaml-language-server: $schema={folder}/backendgen.schema.json
schema_version: 1

backend:
  name: "{name}"
  devices: 1

{kernels}
# What an operator with no kernel does: run on the CPU (allow), also say so (warn), or error.
fallback: warn

ops:
{ops}"""

_NUMPY = """\
# The built-in NumPy kernels. Leave this out to start with none.
extends: numpy
"""

_DRIVER = """
# Your driver and device kernels, in torch_{name}/driver/. You get a skeleton that works.
driver:
  sources: [driver.c, kernels.c]
  # compile_flags: [-I$SDK/include]
  # link_flags: [-L$SDK/lib, -l{name}]
"""

_NUMPY_OPS = """\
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

_GENERATED = """\
# portable: kernels that are generated for the device. numpy: the rest, computed on the host.
extends: [numpy, portable]

# Your driver and hand-written kernels, in torch_{name}/driver/. You get a driver that works.
driver:
  language: {language}
{build}
# What a call that is computed on the host does: run (allow), also say so (warn), or error.
staging: warn
"""

_GENERATED_OPS = """\
  # An entry with a signature defines a new operator: torch.ops.{name}.scaled_tanh.
  # A formula is what happens to one element. It gives the kernels and the gradient.
  scaled_tanh:
    signature: (Tensor x, float scale=1.0) -> Tensor
    formula: scale * tanh(x)

  # A hand-written kernel is tried before the generated one. You get a stub for it.
  # mm:
  #   device_kernel: {{{mm}, dtypes: [float32]}}
"""


_PYTHON_DRIVER = """
# Your driver and device kernels, in torch_{name}/driver/. You get a skeleton that works.
driver:
  python: sdk.Driver
"""


class Language(StrEnum):
    """The kernel languages for which `init` can write a working driver."""

    C = "c"
    OPENCL = "opencl"


_BUILDS = {
    Language.C: "  sources: [driver.c, kernels.c]\n",
    Language.OPENCL: "  sources: [driver.cpp, kernels.cpp]\n  link_flags: [-lOpenCL]\n",
}


_OUTPUT = typer.Option(
    "--output", "-o", metavar="DIR", help="The folder of the project.", show_default="NAME"
)


def _starter(name: str, folder: Path, driver: bool, language: Language | None, python: bool) -> str:
    if language:
        build = "  python: sdk.Driver\n" if python else _BUILDS[language]
        kernels = _GENERATED.format(name=name, language=language, build=build)
    else:
        kernels = _NUMPY + (_PYTHON_DRIVER if python else _DRIVER * driver).format(name=name)
    mm = "python: kernels.mm" if python else f"function: {name}_mm"
    ops = (_GENERATED_OPS if language else _NUMPY_OPS).format(name=name, mm=mm)
    return _STARTER.format(name=name, folder=quote(folder.as_posix()), kernels=kernels, ops=ops)


def init(
    name: Annotated[str, typer.Argument(help="The device's name, such as acme.")],
    output: Annotated[Path | None, _OUTPUT] = None,
    driver: Annotated[
        bool,
        typer.Option(
            "--driver", help="Also write a working driver in C, to adapt to your hardware."
        ),
    ] = False,
    language: Annotated[
        Language | None,
        typer.Option(help="Generate device kernels in this language, and a driver for them."),
    ] = None,
    python: Annotated[
        bool,
        typer.Option(
            "--python", help="Also write a working driver, as a Python class instead of C."
        ),
    ] = False,
) -> None:
    """Start a backend: write the schema NAME.yaml, and generate a project from it."""
    check_backend_name(name)
    if python and language is Language.OPENCL:
        raise typer.BadParameter("The OpenCL driver is in C++.", param_hint="--python")
    schema, folder = Path(f"{name}.yaml"), output or Path(name)
    again = f"backendgen generate {schema} -o {shlex.quote(str(folder))}"
    if os.path.lexists(schema):
        raise BackendgenError(f"{schema} already exists. To generate it, run: {again}")
    if (folder / MANIFEST).exists():
        raise BackendgenError(f"{folder} already holds a backend. Choose another folder with -o.")
    if importlib.util.find_spec(f"torch_{name}"):
        warn([f"a package torch_{name} is installed already, and only one can be imported."])
    write_atomically(schema, _starter(name, folder, driver, language, python).encode())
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
