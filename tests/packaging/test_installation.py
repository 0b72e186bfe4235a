"""An installed backendgen works with no checkout, and its output works with no backendgen.

Each environment borrows the dependencies of the running one. Set BACKENDGEN_TEST_ISOLATED=1 to
have pip install them afresh.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.packaging

REPOSITORY = Path(__file__).parents[2]
ISOLATED = bool(os.environ.get("BACKENDGEN_TEST_ISOLATED"))

TRAIN = """
import torch, torch_acme
torch.manual_seed(0)
model = torch.nn.Linear(4, 1).to("acme")
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
inputs = torch.randn(32, 4).to("acme")
losses = []
for _ in range(40):
    optimizer.zero_grad()
    loss = (torch.ops.acme.scaled_tanh(model(inputs), 2.0) - 1).square().mean()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
assert losses[-1] < losses[0] / 10, losses
assert not torch.acme.fallback_counts()
print(torch_acme.__file__)
"""


def run(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.bin = folder / "bin"
        if not ISOLATED:
            import torch

            # Python reads no .pth file in a folder added like this, so the editable install of
            # backendgen that lives there stays out of reach.
            packages = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
            Path(packages, "borrowed.pth").write_text(str(Path(torch.__file__).parents[1]))

    def pip(self, *arguments):
        run(sys.executable, "-m", "pip", "--python", self.bin / "python", *arguments)

    def install(self, requirement):
        self.pip("install", *(() if ISOLATED else ("--no-deps", "--ignore-installed")), requirement)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository that holds the working tree's tracked files."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-z", cwd=REPOSITORY).split("\0"):
        if (REPOSITORY / name).is_file() or (REPOSITORY / name).is_symlink():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name, follow_symlinks=False)
    run("git", "init", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run("git", *identity, "commit", "--message", "Test", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, checkout)
    return next(folder.glob("backendgen-*.whl"))


def test_the_wheel_holds_the_source_and_all_that_it_generates_from(checkout, wheel):
    places = {
        "codegen": "",
        "runtime": "/_runtime",
        "templates": "/_templates",
        "schemas": "/_schemas",
    }
    expected = {
        f"backendgen{place}{name.removeprefix(folder)}"
        for folder, place in places.items()
        for name in run("git", "ls-files", folder, cwd=checkout).splitlines()
        if not (checkout / name).is_symlink()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {
            name for name in archive.namelist() if ".dist-info" not in name.partition("/")[0]
        } == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_from_an_empty_folder(source, checkout, wheel, tmp_path):
    environment = Environment(tmp_path / "venv")
    environment.install(wheel if source == "wheel" else f"git+{checkout.as_uri()}")
    empty = tmp_path / "my work"
    empty.mkdir()
    run(environment.bin / "backendgen", "init", "acme", cwd=empty)
    run(environment.bin / "backendgen", "check", "acme.yaml", "-o", "acme", cwd=empty)

    environment.pip("uninstall", "--yes", "backendgen")
    environment.install(empty / "acme")
    shutil.rmtree(empty)
    script = f"import importlib.util\nassert not importlib.util.find_spec('backendgen')\n{TRAIN}"
    assert run(environment.bin / "python", "-c", script, cwd=tmp_path).startswith(str(tmp_path))
