"""The CUDA adapter. It stays on for a process, so its checks run in their own."""

from library_runs import NPY


def test_code_written_for_cuda(run_checks):
    run_checks(NPY, "npy", [], ["cuda_code"])
