import ctypes
import ctypes.util
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from backendgen._cli.generate import generate

ROOT = Path(__file__).parents[1]

# The committed reference backend is the one under test, unless PYTHONPATH offers another.
if importlib.util.find_spec("torch_npy") is None:
    sys.path.insert(0, str(ROOT / "generated" / "npy"))
NPY = Path(importlib.util.find_spec("torch_npy").origin).parents[1]


@pytest.fixture(scope="session")
def run_python():
    """Run a fresh interpreter, check its exit status, and return the finished process.

    `path` is its PYTHONPATH, by default the reference backend's project. Keywords in capitals are
    environment variables.
    """

    def run(*arguments, path=NPY, cwd=None, status=0, timeout=900, **variables):
        environment = {
            **os.environ,
            "PYTHONPATH": str(path),
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "OMP_NUM_THREADS": "1",
            **variables,
        }
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def python(run_python):
    """Run Python with a project on its path, and return its stdout followed by its stderr."""

    def run(project, *arguments, **options):
        done = run_python(*arguments, path=project, **options)
        return done.stdout + done.stderr

    return run


@pytest.fixture
def two_ranks(python):
    """Like `python`, but torchrun starts two ranks, which meet on the loopback interface."""

    def run(project, *arguments, **options):
        launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
        rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
        return python(project, *launch, *rendezvous, *arguments, **options)

    return run


@pytest.fixture
def run_checks(python, request):
    """Run some of a project's generated tests, and modules from the checks/ beside the test.

    A process can hold only one backend, so they run in a separate pytest process.
    """

    def run(project, name, generated, checks, **environment):
        folder = request.path.with_name("checks")
        files = [project / "tests" / f"test_{each}.py" for each in generated]
        files += [folder / f"check_{each}.py" for each in checks]
        options = ("-q", "-p", "no:cacheprovider", "-c", os.devnull, f"--confcutdir={folder}")
        environment |= {"BACKEND": name, f"TORCH_{name.upper()}_FALLBACK": "error"}
        return python(project, "-m", "pytest", *options, *files, **environment)

    return run


@pytest.fixture(scope="session")
def ocl_project(tmp_path_factory):
    if reason := why_no_opencl():
        if os.environ.get("BACKENDGEN_REQUIRE_OPENCL") == "1":
            pytest.fail(f"BACKENDGEN_REQUIRE_OPENCL is set, but {reason}")
        pytest.skip(f"{reason}: install pocl-opencl-icd and ocl-icd-opencl-dev")
    project = tmp_path_factory.mktemp("ocl")
    generate(ROOT / "schemas" / "ocl.yaml", project)
    return project


def why_no_opencl():
    library = ctypes.util.find_library("OpenCL")
    if library is None:
        return "there is no OpenCL library"
    header = subprocess.run(
        ["c++", "-E", "-xc", "-"], input=b"#include <CL/cl.h>", capture_output=True
    )
    if header.returncode:
        return "OpenCL's headers are missing"
    platforms = ctypes.c_uint()
    ctypes.CDLL(library).clGetPlatformIDs(0, None, ctypes.byref(platforms))
    return None if platforms.value else "there is no OpenCL platform"
