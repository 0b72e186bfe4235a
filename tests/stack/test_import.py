"""What importing the backend costs and changes, and `autoload`."""

import tomllib

import pytest
from backendgen._cli.generate import generate

LAZY_IMPORT = """
import sys, torch, torch_npy
print([name for name in ("torch._dynamo", "torch._inductor", "sympy") if name in sys.modules])
import torch._inductor.standalone_compile
print("npy" in torch.compiler.list_backends(), type(torch._dynamo.__loader__).__name__)
"""


def test_the_compilers_are_imported_by_their_first_user(run_python):
    done = run_python("-W", "error::UserWarning", "-c", LAZY_IMPORT)
    assert done.stdout.splitlines() == ["[]", "True SourceFileLoader"]


@pytest.mark.slow
def test_the_backend_registers_after_dynamo_too(run_python):
    script = "import torch._dynamo, torch_npy; print('npy' in torch.compiler.list_backends())"
    assert run_python("-c", script).stdout == "True\n"


def generate_project(folder, settings):
    schema = folder / "schema.yaml"
    schema.write_text(f"schema_version: 1\nbackend: {{name: acme}}\n{settings}\n")
    generate(schema, folder)
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A backend with `autoload`, beside the metadata that pip would write from its project."""
    folder = tmp_path_factory.mktemp("autoload")
    project = generate_project(folder, "autoload: true")
    ((name, target),) = project["entry-points"]["torch.backends"].items()
    metadata = folder / "torch_acme-0.1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: torch_acme\nVersion: 0.1.0\n")
    (metadata / "entry_points.txt").write_text(f"[torch.backends]\n{name} = {target}\n")
    return folder


def test_autoload_is_off_by_default(tmp_path):
    assert "entry-points" not in generate_project(tmp_path, "")
    assert not (tmp_path / "torch_acme_autoload").exists()


@pytest.mark.parametrize("imports", ["torch", "torch_acme, torch"])
def test_autoload(run_python, installed, imports):
    script = f"import {imports}; x = torch.tensor([1, 2]).acme(); print(x.device, x.tolist())"
    done = run_python("-c", script, path=installed)
    assert (done.stdout, done.stderr) == ("acme:0 [1, 2]\n", "")


def test_a_backend_that_cannot_load_leaves_torch_working(run_python, installed, tmp_path):
    script = "import torch; print(torch.ones(2).sum().item(), torch.accelerator.is_available())"
    no_compiler = {"BACKENDGEN_CACHE": str(tmp_path), "CXX": "missing-compiler"}
    done = run_python("-c", script, path=installed, **no_compiler)
    assert done.stdout == "2.0 False\n"
    assert "without the device 'acme'" in done.stderr and "missing-compiler" in done.stderr
