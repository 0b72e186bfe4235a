import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch
import torch_npy


@pytest.fixture(autouse=True)
def no_fallback():
    torch.manual_seed(0)
    with torch.npy.fallback("error"):
        yield


@pytest.fixture(scope="session")
def python():
    """Run code in a new process that can import torch_npy and whatever is in `path`."""

    def run(code, path=(), check=True, **environment):
        folders = [*path, Path(torch_npy.__file__).parents[1], Path(__file__).parent]
        finished = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders)), **environment},
            capture_output=True,
            text=True,
        )
        assert not check or finished.returncode == 0, finished.stdout + finished.stderr
        return finished

    return run


@pytest.fixture(scope="session")
def generate(tmp_path_factory):
    def run(schema):
        folder = tmp_path_factory.mktemp("backend")
        (folder / "schema.yaml").write_text(textwrap.dedent(schema))
        command = [sys.executable, "-c", "from backendgen._cli import main; main()", "generate"]
        subprocess.run([*command, folder / "schema.yaml", "-o", folder / "project"], check=True)
        return folder / "project"

    return run
