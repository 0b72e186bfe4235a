import ast
import gc
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest
from backendgen._cli import main

HEAD = "schema_version: 1\nbackend: {name: acme}\n"


@dataclass
class Result:
    status: int
    out: str
    err: str


class Workspace:
    """An empty current folder, in which the command line runs without a new process."""

    def __init__(self, root, capsys, monkeypatch):
        self.root, self._capsys, self._monkeypatch = root, capsys, monkeypatch

    def run(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["backendgen", *map(str, arguments)])
        threshold = gc.get_threshold()
        with pytest.raises(SystemExit) as stop:
            main()
        gc.set_threshold(*threshold)
        return Result(stop.value.code or 0, *self._capsys.readouterr())

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def schema(self, body=""):
        """Write acme.yaml. Its body starts on line 3."""
        return self.write("acme.yaml", HEAD + dedent(body).lstrip("\n"))

    def attempt(self, body=None, *options):
        if body is not None:
            self.schema(body)
        return self.run("generate", "acme.yaml", "-o", "out", *options)

    def generate(self, body=None, *options):
        result = self.attempt(body, *options)
        assert result.status == 0, result.err
        return result

    def refused(self, body=None, *options):
        """The errors of a run that must fail and leave the project as it was."""
        before = self.snapshot(), (self.root / "out").exists()
        result = self.attempt(body, *options)
        assert result.status == 1, result.out
        assert (self.snapshot(), (self.root / "out").exists()) == before
        return result.err

    def snapshot(self, folder="out"):
        root = self.root / folder
        return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}

    def rows(self):
        """The generated tables by operator, each field as the text of its value.

        The function and the options of a NumPy kernel count as fields too.
        """
        package = self.root / "out/torch_acme"
        rows = {}
        for path in [*sorted(package.glob("_inherited/[!_]*.py")), package / "_operators.py"]:
            for call in ast.parse(self.read(path)).body[-1].value.elts:
                fields = {field.arg: field.value for field in call.keywords}
                for way in fields["ways"].elts:
                    if way.func.id == "NumpyKernel":
                        fields |= {"kernel": way.args[0]} | {k.arg: k.value for k in way.keywords}
                row = {name: ast.unparse(value).strip("'") for name, value in fields.items()}
                # The aten_* tables hold operators that contracts add to every schema.
                if not path.name.startswith("aten_"):
                    rows[row["name"]] = row
        return rows

    def load(self, name):
        """Run a generated module of kernels by itself, with no device behind it."""
        package = self.root / "out/torch_acme"
        namespace = {"__file__": str(package / name), "DeviceTensor": object}
        for path in (package / "kernel_types.py", package / name):
            own_imports = r"(?m)^from \S*\.(kernel_types|descriptions) import .*"
            exec(re.sub(own_imports, "", self.read(path)), namespace)
        return namespace


@pytest.fixture
def work(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path, capsys, monkeypatch)


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[2]
