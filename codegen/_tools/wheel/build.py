"""A binary wheel: a project's ordinary wheel, with its libraries added."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..._errors import BackendgenError
from ..._files import write_atomically
from ..._installation import torch_version
from ..._layout import MANIFEST
from ..._project.manifest import read_manifest
from .sources import remove_sources


def build_wheel(project: Path, output: Path, levels: Sequence[str], no_sources: bool) -> Path:
    package = _package_of(project)
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        unpacked = _unpacked_wheel(project, Path(scratch))
        _run("compile", f"{__package__}.libraries", unpacked / package, *levels)
        if no_sources:
            remove_sources(unpacked / package)
        _describe_as_binary(next(unpacked.glob("*.dist-info")))
        _run("pack the wheel", "wheel", "pack", unpacked, "--dest-dir", scratch)
        built = next(Path(scratch).glob("*.whl"))
        write_atomically(output / built.name, built.read_bytes())
    return output / built.name


def _package_of(project: Path) -> str:
    for name in read_manifest(project).files:
        if name.endswith("/_runtime/toolchain/prebuilt.py"):
            return name.partition("/")[0]
    raise BackendgenError(
        f"{project} is not a generated project: no {MANIFEST} lists a runtime in it. "
        "Name the folder that 'backendgen generate' wrote, and generate it again if it is old."
    )


def _unpacked_wheel(project: Path, scratch: Path) -> Path:
    def left_out(folder: str, names: list[str]) -> list[str]:
        litter = r"build|dist|\.git|\.backendgen|.*\.egg-info" if Path(folder) == project else ""
        return [
            name
            for name in names
            if re.fullmatch(litter, name) or Path(folder, name, "pyvenv.cfg").exists()
        ]

    # Build from a copy. Building in place would leave files in the project, and pick up those of an
    # earlier build.
    source, pure, unpacked = scratch / "source", scratch / "pure", scratch / "unpacked"
    shutil.copytree(project, source, ignore=left_out, ignore_dangling_symlinks=True)
    _run("build the project", "pip", "wheel", "--no-deps", "--wheel-dir", pure, source)
    _run("unpack the wheel", "wheel", "unpack", next(pure.glob("*.whl")), "--dest", unpacked)
    return next(unpacked.iterdir())


def _describe_as_binary(info: Path) -> None:
    python = f"cp{sysconfig.get_config_var('py_version_nodot')}"
    platform = re.sub(r"[-.]", "_", sysconfig.get_platform())
    tag = f"{python}-{python}{sys.abiflags}-{platform}"
    _replace_fields(info / "WHEEL", {"Root-Is-Purelib": "false", "Tag": tag})

    name, _, version = info.name.removesuffix(".dist-info").partition("-")
    # A local version label lets wheels for several PyTorch releases share one index.
    version += f"{'.' if '+' in version else '+'}torch{torch_version()}"
    pin = f"torch=={torch_version()}"
    _replace_fields(info / "METADATA", {"Version": f"{version}\nRequires-Dist: {pin}"})
    info.rename(info.with_name(f"{name}-{version}.dist-info"))


def _replace_fields(path: Path, fields: Mapping[str, str]) -> None:
    text = path.read_text(encoding="utf-8")
    for name, value in fields.items():
        text = re.sub(rf"^{name}: .*", f"{name}: {value}", text, count=1, flags=re.MULTILINE)
    path.write_text(text, encoding="utf-8")


def _run(task: str, module: str, *arguments: str | Path) -> None:
    command = [sys.executable, "-B", "-P", "-m", module, *arguments]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace")
    if finished.returncode:
        raise BackendgenError(f"{finished.stdout}could not {task}, so no wheel was written.")
