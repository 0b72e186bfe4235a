import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
# The entries of PyTorch's database that reach each of the OpenCL kernels.
KERNEL_ENTRIES = (
    "fill,zero_,add,sub,mul,div.no_rounding_mode,sqrt,addcmul,addcdiv,lerp,relu,sum,mm,bmm,addmm,"
    "mse_loss,log_softmax,nll_loss"
)
# What else those entries call.
WITHOUT_A_KERNEL = {"neg", "lerp.Tensor", "nll_loss2d_forward", "nll_loss2d_backward"}


def test_a_device_that_defers_all_work(cli, run_checks, tmp_path):
    cli("generate", HERE / "tardy" / "schema.yaml", "-o", tmp_path)
    checks = ["streams", "staging", "device_kernels", "host_memory"]
    run_checks(tmp_path, "tardy", ["driver", "device"], checks)


def test_a_device_that_defers_work_on_memory_that_the_host_shares(cli, run_checks, tmp_path):
    cli("generate", HERE / "tardy" / "schema.yaml", "-o", tmp_path)
    run_checks(tmp_path, "tardy", ["driver"], ["streams", "host_memory"], TARDY_SHARES_MEMORY="1")


def test_opencl(ocl_project, run_checks):
    checks = ["streams", "staging", "training", "host_memory"]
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


def staged_operators(python, project, report, entries):
    """Run every check, and give what the plain forward and backward passes stage."""
    _, results = conform(python, project, report, "--op", entries, "--require-native")
    # The variant with a dtype asks for float64, which the kernels do not take.
    plain = [
        each
        for each in results
        if each["check"] in ("forward", "gradient") and each["operator"] != "log_softmax.with_dtype"
    ]
    assert len(plain) >= len(entries.split(","))
    assert all(each["calls"] for each in plain)
    return {name.removeprefix("aten::") for each in plain for name in each.get("staged", ())}


def test_conform_tells_staged_operators_from_device_kernels(ocl_project, python, tmp_path):
    reports = ("--junit", tmp_path / "junit", "--html", tmp_path / "html")
    selection = ("--op", "tanh,mm", "--check", "forward,strided,gradient", "--require-device")
    report = tmp_path / "json"
    output, results = conform(python, ocl_project, report, *selection, *reports, status=1)
    for result in results:
        expected = ("staged", True) if result["operator"] == "tanh" else ("native", False)
        assert (result["status"], "finding" in result) == expected
    assert "staged through the host: aten::tanh, aten::tanh_backward" in output
    assert "through the host: aten::tanh" in (tmp_path / "junit").read_text()
    assert "staged through the host: 2" in (tmp_path / "html").read_text()


@pytest.mark.slow
def test_the_opencl_kernels_conform(ocl_project, python, tmp_path):
    staged = staged_operators(python, ocl_project, tmp_path / "json", KERNEL_ENTRIES)
    assert staged == WITHOUT_A_KERNEL


@pytest.mark.slow
def test_an_opencl_kernel_that_always_declines_does_not_conform(ocl_project, python, tmp_path):
    project = shutil.copytree(ocl_project, tmp_path / "ocl")
    (source,) = project.rglob("pointwise.cpp")
    launch = 'pointwise(stream, "relu", {}, out, self)'
    source.write_text(source.read_text().replace(launch, "BG_DECLINED"))
    staged = staged_operators(python, project, tmp_path / "json", "relu,sqrt")
    assert staged - WITHOUT_A_KERNEL == {"relu"}
