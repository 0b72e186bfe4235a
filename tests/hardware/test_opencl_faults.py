import subprocess
from pathlib import Path

ONLY_THE_CPU = """
import torch, torch_ocl
assert not torch.ocl.is_available()
torch.ocl.manual_seed(0), torch.ocl.seed_all(), torch.ocl.empty_cache()
for profile in (torch.profiler.profile(), torch.autograd.profiler.profile(use_device="ocl")):
    with profile as events:
        torch.ones(3, requires_grad=True).sum().backward()
    assert "aten::sum" in events.key_averages().table()
"""


def test_what_the_specification_allows(ocl_project, run_checks, tmp_path):
    source, library = Path(__file__).with_name("opencl_faults.cpp"), tmp_path / "faults.so"
    build = ["c++", "-std=c++20", "-shared", "-fPIC", source, "-lOpenCL", "-ldl", "-o", library]
    subprocess.run(build, check=True)
    pocl = {"POCL_DEVICES": "pthread pthread pthread", "POCL_MAX_WORK_GROUP_SIZE": "1"}
    run_checks(ocl_project, "ocl", [], ["opencl_faults"], LD_PRELOAD=str(library), **pocl)


def test_with_no_device_code_for_the_cpu_runs(ocl_project, python, tmp_path):
    output = python(ocl_project, "-c", ONLY_THE_CPU, OCL_ICD_VENDORS=str(tmp_path))
    assert "no device" not in output
