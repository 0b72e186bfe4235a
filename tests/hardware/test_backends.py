import importlib.util
import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}


def test_races_are_found_on_the_synchronous_device(run_checks):
    project = Path(importlib.util.find_spec("torch_npy").origin).parents[1]
    run_checks(project, "npy", [], ["races"])


def test_a_device_that_defers_all_work(cli, run_checks, tmp_path):
    cli("generate", HERE / "tardy" / "schema.yaml", "-o", tmp_path)
    checks = ["streams", "staging", "device_kernels", "host_memory", "races"]
    run_checks(tmp_path, "tardy", ["driver", "device"], checks)


def test_a_device_that_defers_work_on_memory_that_the_host_shares(cli, run_checks, tmp_path):
    cli("generate", HERE / "tardy" / "schema.yaml", "-o", tmp_path)
    run_checks(tmp_path, "tardy", ["driver"], ["streams", "host_memory"], TARDY_SHARES_MEMORY="1")


@pytest.mark.slow
def test_opencl(ocl_project, run_checks):
    checks = ["streams", "staging", "opencl", "host_memory", "races"]
    run_checks(ocl_project, "ocl", ["driver", "device"], checks, **TWO_DEVICES)


def test_queued_work_is_finished_at_exit(cli, python, tmp_path):
    cli("generate", HERE / "tardy" / "schema.yaml", "-o", tmp_path)
    # Handlers run in reverse, so this one comes after the package's.
    script = (
        "import atexit; atexit.register(lambda: print(stream.query()))\n"
        "import torch, torch_tardy\n"
        "x, stream = torch.ones(4).tardy(), torch.tardy.current_stream()\n"
        "x + x; print(stream.query())"
    )
    assert python(tmp_path, "-c", script).split()[-2:] == ["False", "True"]


def conform(python, project, report, *arguments, status=0):
    command = ("-c", "from backendgen._cli import main; main()", "conform", "torch_ocl")
    output = python(project, *command, *arguments, "--json", report, status=status)
    return output, json.loads(report.read_text())["results"]


@pytest.mark.slow
def test_conform_tells_staged_operators_from_device_kernels(ocl_project, python, tmp_path):
    reports = ("--junit", tmp_path / "junit", "--html", tmp_path / "html")
    selection = ("--op", "fft.fft,relu", "--check", "forward,strided,gradient", "--require-device")
    report = tmp_path / "json"
    output, results = conform(python, ocl_project, report, *selection, *reports, status=1)
    for result in results:
        expected = ("staged", True) if result["operator"] == "fft.fft" else ("native", False)
        assert (result["status"], "finding" in result) == expected
    assert "staged through the host: aten::_fft_r2c" in output
    assert "through the host: aten::_fft_r2c" in (tmp_path / "junit").read_text()
    assert "staged through the host: 2" in (tmp_path / "html").read_text()


@pytest.mark.slow
def test_conform_waits_for_an_error_that_a_kernel_finds(ocl_project, python, tmp_path):
    selection = ("--op", "gather", "--check", "errors")
    _, results = conform(python, ocl_project, tmp_path / "json", *selection)
    assert [each["status"] for each in results] == ["native"]
