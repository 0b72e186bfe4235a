"""A binary wheel runs where there is no compiler, and refuses another PyTorch release."""

import fnmatch
import json
import os
import platform
import re
import subprocess
import sys
import zipfile

import pytest
from backendgen._cli.generate import generate
from backendgen._cli.wheel import wheel
from backendgen._errors import BackendgenError
from backendgen._installation import TEMPLATES, torch_version

pytestmark = pytest.mark.packaging

SCHEMA = """
schema_version: 1
backend: {name: acme}
extends: numpy
driver: {sources: [driver.c, kernels.c], compile_flags: [-DANSWER=$ACME_ANSWER]}
ops:
  answer:
    signature: (Tensor x) -> Tensor
    device_kernel: {function: acme_answer, dtypes: [float32]}
    output: {like: x}
"""
KERNELS = """
#include "device_kernels.h"
BgStatus acme_answer(int32_t device, BgStream stream, const BgTensor* x, const BgTensor* out) {
  *(float*)((char*)out->memory + out->offset) = ANSWER;
  return BG_OK;
}
"""
USE = "import torch, torch_acme; print((torch.ops.acme.answer(torch.ones(1).acme()) + 1).item())"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binary")
    project = folder / "my project"
    (folder / "acme.yaml").write_text(SCHEMA)
    generate(folder / "acme.yaml", project)
    (project / "torch_acme/driver/kernels.c").write_text(KERNELS)
    before = set(project.rglob("*"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACME_ANSWER", "41")
        wheel(project, folder / "dist")
    assert set(project.rglob("*")) == before
    (path,) = (folder / "dist").iterdir()
    return path


def install(path, site):
    command = ("-m", "pip", "install", "--no-deps", "--no-compile", "--target", site)
    subprocess.run([sys.executable, *command, path], check=True, capture_output=True)
    return site


@pytest.fixture
def site(built, tmp_path):
    return install(built, tmp_path / "site")


def use(site, **variables):
    bare = {"PATH": "", "CXX": "absent", "BACKENDGEN_CACHE": str(site.with_name("cache"))}
    environment = os.environ | bare | {"PYTHONPATH": str(site)} | variables
    command = [sys.executable, "-c", USE]
    return subprocess.run(command, env=environment, cwd=site, capture_output=True, text=True)


def test_it_tells_pip_what_it_was_built_for(built):
    python = f"cp3{sys.version_info.minor}"
    assert built.name.startswith(f"torch_acme-0.1.0+torch{torch_version()}-{python}-{python}-")
    with zipfile.ZipFile(built) as archive:
        (metadata,) = fnmatch.filter(archive.namelist(), "torch_acme-*.dist-info/METADATA")
        assert f"Requires-Dist: torch=={torch_version()}\n" in archive.read(metadata).decode()


def test_it_leaves_out_the_drivers_sources(built):
    with zipfile.ZipFile(built) as archive:
        assert not [name for name in archive.namelist() if name.startswith("torch_acme/driver/")]


def test_it_needs_no_compiler_and_no_cache(site):
    finished = use(site)
    assert finished.stdout == "42.0\n", finished.stderr
    assert not site.with_name("cache").exists()


def test_a_built_driver_travels_in_the_wheel(built, tmp_path):
    library = tmp_path / "libacme.so"
    with zipfile.ZipFile(built) as archive:
        library.write_bytes(archive.read("torch_acme/_prebuilt/driver.so"))
    driver = json.dumps({"library": str(library)})
    (tmp_path / "acme.yaml").write_text(re.sub("driver: .*", f"driver: {driver}", SCHEMA))
    generate(tmp_path / "acme.yaml", tmp_path / "project")
    wheel(tmp_path / "project", tmp_path / "dist")
    library.unlink()
    finished = use(install(*(tmp_path / "dist").iterdir(), tmp_path / "site"))
    assert finished.stdout == "42.0\n", finished.stderr


def test_another_release_is_refused_before_anything_is_loaded(site):
    record = site / "torch_acme/_prebuilt/built_for.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"PyTorch": "2.12.0"}))
    record.with_name("bridge.so").write_text("not a library")
    finished = use(site)
    assert finished.returncode == 1
    assert f"built for PyTorch 2.12.0, and cannot run with {torch_version()}" in finished.stderr


def test_a_folder_that_is_no_project(tmp_path):
    with pytest.raises(BackendgenError, match="is not a generated project"):
        wheel(tmp_path, tmp_path / "dist")


GENERATED = """
schema_version: 1
backend: {name: acme}
driver: {language: c, sources: [driver.c]}
templates: overlay
staging: error
fallback: error
ops:
  answer: {signature: (Tensor x) -> Tensor, formula: 41 * x}
  add.Tensor: {formula: self + alpha * other}
"""


@pytest.fixture(scope="module")
def with_kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    # Compiling casts between all dtypes would take nine tenths of the test's time.
    copies = (TEMPLATES / "kernels/copy.c.jinja").read_text()
    fewer = copies.replace("floating, integer, bool", "float32, int64")
    assert fewer != copies
    (folder / "overlay/kernels").mkdir(parents=True)
    (folder / "overlay/kernels/copy.c.jinja").write_text(fewer)
    (folder / "acme.yaml").write_text(GENERATED)
    generate(folder / "acme.yaml", folder / "project")
    wheel(folder / "project", folder / "dist")
    return install(*(folder / "dist").iterdir(), folder / "site")


def test_generated_kernels_need_no_compiler_and_no_cache(with_kernels):
    finished = use(with_kernels)
    assert finished.stdout == "42.0\n", finished.stderr
    assert not with_kernels.with_name("cache").exists()


def test_where_there_is_a_compiler_it_holds_all_that_fused_kernels_need(with_kernels, python):
    script = """
import torch, torch_acme
print(torch.compile(lambda x: torch.ops.acme.answer(x) + x)(torch.ones(1).acme()).item())
print(torch.acme.device_kernel_counts()["acme_compiled::fused_kernel"])
"""
    assert python(with_kernels, "-c", script).split()[-2:] == ["42.0", "1"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other machines have one level")
def test_an_older_processor_never_runs_the_kernels_of_a_newer(with_kernels):
    finished = use(with_kernels, ATEN_CPU_CAPABILITY="default")
    assert finished.returncode == 1
    assert "need a processor with avx2" in finished.stderr and "--cpu baseline" in finished.stderr
    compiler = {"PATH": os.environ["PATH"], "CXX": "", "BACKENDGEN_CACHE": ""}
    assert use(with_kernels, ATEN_CPU_CAPABILITY="default", **compiler).stdout == "42.0\n"


WITH_A_SECRET = """
schema_version: 1
backend: {name: acme, dtypes: [float32, int32, bool], narrow: {int64: int32}}
driver: {language: c, %s}
ops:
  secret:
    signature: (Tensor x) -> Tensor
    formula: x * 1234.5
"""


@pytest.mark.parametrize("driver", ["sources: driver.c", "python: sdk.Driver"])
def test_a_wheel_with_no_sources_runs(driver, tmp_path, python):
    (tmp_path / "acme.yaml").write_text(WITH_A_SECRET % driver)
    generate(tmp_path / "acme.yaml", tmp_path / "project")
    wheel(tmp_path / "project", tmp_path / "dist", no_sources=True)
    site = install(next((tmp_path / "dist").iterdir()), tmp_path / "site")

    files = [path for path in (site / "torch_acme").rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix in (".py", ".cpp")]
    for path in (each for each in files if each.suffix in (".c", ".h")):
        assert all(
            line.startswith(("// kernel", "#error")) for line in path.read_text().splitlines()
        )
    script = "import torch, torch_acme; print(torch.ops.acme.secret(torch.ones(1).acme()).item())"
    bare = {"PATH": "", "CXX": "absent", "BACKENDGEN_CACHE": str(tmp_path / "cache")}
    assert python(site, "-c", script, **bare).split() == ["1234.5"]
    if driver.startswith("sources"):
        compiled = script.replace("torch.ops.acme.secret", "torch.compile(torch.ops.acme.secret)")
        output = python(site, "-c", compiled, TORCHINDUCTOR_CACHE_DIR=str(tmp_path / "graphs"))
        assert "cannot compile fused kernels" in output and "1234.5" in output.split()
