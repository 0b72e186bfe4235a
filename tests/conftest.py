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


@pytest.fixture
def python():
    """Run Python with a project on its path, and give what it printed."""

    def run(project, *arguments, status=0, timeout=900, **environment):
        finished = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": str(project), **environment},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        output = finished.stdout + finished.stderr
        assert finished.returncode == status, output
        return output

    return run


@pytest.fixture
def run_checks(python, request):
    """Run a project's generated tests, and modules of the checks/ beside the test.

    A process holds one backend, so they run in a pytest of their own.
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
