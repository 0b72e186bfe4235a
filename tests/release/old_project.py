"""A user's project, as release a14b384 generates it."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

RELEASE = "a14b384"
HERE = Path(__file__).parent
OWN = HERE / "own"
BACKENDGEN = ("-c", "from backendgen._cli import main; main()")


def block(parent, **blocks):
    parts = [f"{{% block {name} %}}{text}{{% endblock %}}\n" for name, text in blocks.items()]
    return f'{{% extends "builtin/{parent}" %}}\n' + "".join(parts)


# Overlay files. With examples/overlay and EDITED, they cover each kind of override that the
# release's manual shows.
WRITTEN = {
    "package/kernel_types.py.jinja": '{% include "builtin/package/kernel_types.py" %}\n'
    "Shape: TypeAlias = tuple[int, ...]\n",
    "pyproject.toml.jinja": block(
        "pyproject.toml.jinja",
        project='name = "acme-torch"\nversion = "3.1"\n',
        dependencies='{{ super() }}    "acme-runtime>=2",\n',
        tools="[tool.acme]\nfast = true\n",
    ),
    "_partials/stubs.py.jinja": block(
        "_partials/stubs.py.jinja", stub="# To do: {{ operator.name }}\n{{ super() }}"
    ),
    "_partials/device_stubs.c.jinja": block(
        "_partials/device_stubs.c.jinja", stub="// To do, in C\n{{ super() }}"
    ),
    "_partials/owner.jinja": "{% macro owner() %}{{ backend.name }}'s team{% endmacro %}",
    "new/OWNERS.jinja": '{% from "_partials/owner.jinja" import owner %}{{ owner() }}',
    "new/package/kernels/helpers.py": "FACTOR = 2\n",
    "new/.gitignore": "*.bin\n",
}
EDITED = {
    "package/_compile/backend.py": (
        "    fuse_pointwise_runs(graph.graph)\n",
        '    print("own compiler")\n',
    ),
    "package/_distributed/process_group.py": (
        "        results = HostCopies(written, flat=flat)\n",
        '        print("own transport:", name)\n',
    ),
}


def python(*arguments, cwd, path=(), status=0):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, path)),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


class Release:
    """The release's generator, unpacked from the repository's history."""

    def __init__(self, folder):
        parts = ("codegen", "templates", "schemas", "examples/overlay")
        command = ["git", "-C", HERE.parents[1], "archive", RELEASE, *parts]
        archive = subprocess.run(command, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        (folder / "codegen").rename(folder / "backendgen")
        self.folder = folder

    def run(self, *arguments, cwd, path=(), status=0):
        return python(*BACKENDGEN, *arguments, cwd=cwd, path=[self.folder, *path], status=status)

    def make_overlay(self, home):
        shutil.copytree(self.folder / "examples/overlay/templates", home / "overlay")
        for name, text in WRITTEN.items():
            write(home / "overlay" / name, text)
        self.run("templates", "export", *EDITED, "-o", "overlay", cwd=home)
        for name, (line, addition) in EDITED.items():
            replace(home / "overlay" / name, line, line + addition)

    def make_project(self, home, *options):
        """Write acme.yaml and acme/ into `home`. The driver is the release's own skeleton."""
        shutil.copy(OWN / "acme.yaml", home)
        self.run("generate", "acme.yaml", "-o", "acme", *options, cwd=home)
        shutil.copy(OWN / "known_failures.yaml", home / "acme")
        shutil.copy(OWN / "mine.py", home / "acme/torch_acme/kernels")
        shutil.copy(OWN / "kernels.c", home / "acme/torch_acme/driver")
