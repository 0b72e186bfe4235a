"""The pytest plug-in, on a library's tests that know nothing of it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

MPS = Path(__file__).parents[2] / "examples" / "mps_dtypes.yaml"

MISTAKES = """
import subprocess, sys, pytest, torch

def test_right(device):
    assert (torch.ones(2, device=device) + 1).tolist() == [2, 2]

def test_forgotten_device(device):
    torch.ones(2, device=device) + torch.arange(2)

def test_unwritten_memory(device):
    assert torch.empty(4, device=device).isfinite().all()

def test_missing_wait(device):
    x = torch.ones(2, device=device)
    with torch.Stream(device):
        x + 1

def test_early_read_on_its_last_line(device):
    torch.ones(2, device=device).to("cpu", non_blocking=True).sum()

def test_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "memory_stats", None)
    monkeypatch.setattr(torch.accelerator, "synchronize", None)
    finds = "import importlib.util as u; assert u.find_spec('torch_strict')"
    subprocess.run([sys.executable, "-c", finds], check=True)

def test_skipped(device):
    torch.ones(2, device=device)
    pytest.skip()

@pytest.mark.parametrize("device", ["cpu"], scope="module")
def test_listed_device(device):
    assert device == "cpu"
"""

OWN_FIXTURE = """
import pytest, torch

AT_IMPORT = torch.accelerator.current_accelerator()

def pytest_addoption(parser):
    parser.addoption("--flavour")

@pytest.fixture
def device():
    assert AT_IMPORT.type == "strict"
    return "cuda" if torch.cuda.is_available() else "cpu"
"""

WITH_OWN_FIXTURE = """
import torch

def test_own_fixture(device, request):
    assert device == request.config.option.flavour == "strict:0"
    torch.ones(2, device=device)
"""

GATED = """
import pytest, torch

@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
class TestOnCuda:
    def test_single(self):
        assert torch.ones(2).cuda().sum().item() == 2

    def test_double(self):
        torch.ones(2, device="cuda").double()

def test_on_the_cpu():
    assert torch.ones(2).double().sum() == 2
"""


@pytest.fixture
def run(tmp_path):
    def run(files, *arguments, status):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        # A worker's variables would make the inner run take itself for a worker too.
        outer = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-Werror", *arguments]
        environment = {**outer, "PYTHONPATH": "", "COLUMNS": "200"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def failures(output):
    return dict(re.findall(r"^FAILED \S+::(\w+) - (.*)", output, re.MULTILINE))


def test_without_a_flag_it_does_nothing(run):
    test = """
import sys

def test_nothing_is_loaded(request):
    assert "backendgen._tools.strict_device.plugin" in sys.modules
    assert not {"torch", "numpy", "yaml", "jinja2"} & sys.modules.keys()

def test_no_fixture(device):
    pass
"""
    output = run({"test_a.py": test}, "--tb=short", status=1)
    assert "1 passed, 1 error" in output and "fixture 'device' not found" in output
    assert "used the device" not in output


@pytest.mark.parametrize("more", [[], pytest.param(["-n", "1"], marks=pytest.mark.slow)])
def test_it_finds_what_a_gpu_would(run, more):
    files = {
        "plain/test_a.py": MISTAKES,
        "own/conftest.py": OWN_FIXTURE,
        "own/test_b.py": WITH_OWN_FIXTURE,
        "test_not_asked_for.py": "assert False",
    }
    output = run(files, "--flavour=strict:0", *more, "--strict-device", "own", "plain", status=1)
    expected = {
        "test_forgotten_device": "Expected all tensors to be on the same device",
        "test_unwritten_memory": "assert",
        "test_missing_wait": "RaceError: Stream 1 of strict:0 uses memory",
        "test_early_read_on_its_last_line": "RaceError: Pinned memory is read",
    }
    found = failures(output)
    assert found.keys() == expected.keys()
    assert all(expected[name] in found[name] for name in expected), output
    assert "6 of the 8 tests that ran used the device 'strict'." in output
    assert "4 failed, 4 passed, 1 skipped" in output


def test_it_fails_if_no_test_used_the_device(run):
    output = run({"test_a.py": GATED}, "--strict-device", status=1)
    assert "FAILED: 0 of the 1 tests that ran used the device" in output
    assert "1 passed, 2 skipped" in output


def test_a_schema_that_is_wrong_is_a_usage_error(run):
    files = {"bad.yaml": "schema_version: 1\nbackend: {name: acme, dtyps: [bool]}\n"}
    output = run(files, "--strict-device=bad.yaml", status=4)
    assert "bad.yaml:2" in output and "Did you mean 'dtypes'?" in output
    assert "Traceback" not in output
    assert "missing.yaml" in run({}, "--strict-device=missing.yaml", status=4)


def test_tests_for_cuda_run_on_a_device_with_other_dtypes(run):
    output = run({"test_a.py": GATED}, f"--strict-device={MPS}", "--as-cuda", status=1)
    assert list(failures(output)) == ["test_double"] and "float64" in output
    assert "2 of the 3 tests that ran used the device" in output
