import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_npy


@pytest.fixture(autouse=True)
def native_only():
    torch.manual_seed(0)
    with torch.npy.fallback("error"):
        yield


@pytest.fixture(params=["npy", pytest.param("inductor", marks=pytest.mark.slow)])
def compiled(request, tmp_path, monkeypatch):
    # A graph from an earlier run's cache would not test this code.
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()
    return lambda function, **options: torch.compile(
        function, backend=request.param, fullgraph=True, **options
    )


@pytest.fixture(scope="session")
def python():
    """Run a fresh interpreter that finds the backend under test. A hang ends in a failure."""

    def run(*arguments, path=Path(torch_npy.__file__).parents[1], **variables):
        environment = {
            **os.environ,
            "PYTHONPATH": str(path),
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "OMP_NUM_THREADS": "1",
            **variables,
        }
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run
