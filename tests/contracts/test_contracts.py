"""A process holds one backend, so each folder's checks run in a pytest of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from backendgen._cli.generate import generate

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["careless", "plain"])
def test_no_kernel_can_change_a_contract(name, tmp_path):
    generate(HERE / name / "schema.yaml", tmp_path)
    options = ("-q", "--tb=short", "--noconftest", "-p", "no:cacheprovider", "-c", os.devnull)
    finished = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *(HERE / name).glob("check_*.py")],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
