import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
# The entries of PyTorch's database that reach each of the OpenCL kernels.
KERNEL_ENTRIES = (
    "fill,zero_,add,sub,mul,div.no_rounding_mode,sqrt,addcmul,addcdiv,lerp,relu,sum,mm,bmm,addmm,"
    "mse_loss,log_softmax,nll_loss"
)


def test_a_device_that_defers_all_work(cli, run_checks, tmp_path):
    cli("generate", HERE / "tardy" / "schema.yaml", "-o", tmp_path)
    run_checks(tmp_path, "tardy", ["driver", "device"], ["streams", "staging", "device_kernels"])


def test_a_device_that_defers_work_on_memory_that_the_host_shares(cli, run_checks, tmp_path):
    cli("generate", HERE / "tardy" / "schema.yaml", "-o", tmp_path)
    run_checks(tmp_path, "tardy", ["driver"], ["streams"], TARDY_SHARES_MEMORY="1")


def test_opencl(ocl_project, run_checks):
    checks = ["streams", "staging", "training"]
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


@pytest.mark.slow
def test_the_opencl_kernels_conform(ocl_project, python, tmp_path):
    report = tmp_path / "report.json"
    command = ("-c", "from backendgen._cli import main; main()", "conform", "torch_ocl")
    python(ocl_project, *command, "--op", KERNEL_ENTRIES, "--require-native", "--json", report)
    results = json.loads(report.read_text())["results"]
    assert len({each["operator"] for each in results if each["status"] == "native"}) >= 18
