"""The CUDA adapter. It stays on for a process, so its checks run in their own."""

import pytest
from library_runs import NPY, SCRIPTS, variables

AS_CUDA = ("-m", "torch_npy.adapters.cuda")


def test_code_written_for_cuda(run_checks):
    run_checks(NPY, "npy", [], ["cuda_code"])


@pytest.mark.slow
def test_a_script_that_compiles(python, tmp_path):
    environment = variables() | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    output = python(NPY, *AS_CUDA, SCRIPTS / "cuda_training.py", **environment)
    assert "trained on device(type='npy', index=0)" in output
    assert "Give it a script" in python(NPY, *AS_CUDA, "missing.py", status=1)


@pytest.mark.slow
def test_a_script_for_nccl(two_ranks, tmp_path):
    output = two_ranks(NPY, *AS_CUDA, SCRIPTS / "cuda_ranks.py", tmp_path, **variables())
    for rank in (0, 1):
        assert f"rank {rank} trained on device(type='npy', index={rank})" in output


STARTS_CHILDREN = """
import subprocess, sys, torch

def report(name):
    print(name, "is on", repr(torch.ones(1).cuda().device), torch.cuda.is_available())

if __name__ == "__main__":
    torch.multiprocessing.spawn(report)
    imports_it_too = "import torch_npy.adapters.cuda, script; script.report(1)"
    subprocess.run([sys.executable, "-c", imports_it_too], check=True, cwd=sys.path[0])
"""


@pytest.mark.slow
def test_the_processes_that_a_script_starts_have_the_adapter(python, tmp_path):
    (tmp_path / "script.py").write_text(STARTS_CHILDREN)
    output = python(NPY, *AS_CUDA, tmp_path / "script.py")
    for child in (0, 1):
        assert f"{child} is on device(type='npy', index=0) True" in output
