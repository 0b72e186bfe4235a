"""The checks of the generated kernels, in each language."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
CHECKS = sorted(path.stem.removeprefix("check_") for path in HERE.glob("checks/check_*.py"))
# The checks that `make test` runs. The others compile hundreds of kernels.
QUICK = {("cdev", "launches")}
# These check loops that all languages share, and OpenCL takes minutes to build them.
OF_ANY_LANGUAGE = {"compiled_programs", "convolution", "indexing", "layers", "linalg"}
OF_ANY_LANGUAGE |= {"optimizers", "random", "reductions", "scans", "sorting", "windows"}
CHECKS.remove("owned_kernels")  # It needs its own backend: see test_owned_kernels.py.


def marks(backend, check):
    if check == "transformers":
        return pytest.mark.pretrained
    if backend == "ocl" and check in OF_ANY_LANGUAGE:
        return pytest.mark.conformance
    return () if (backend, check) in QUICK else pytest.mark.slow


@pytest.mark.parametrize(
    ("backend", "check"),
    [pytest.param(b, c, marks=marks(b, c)) for b in ("cdev", "ocl") for c in CHECKS],
)
def test_checks_pass(request, run_checks, backend, check):
    run_checks(request.getfixturevalue(f"{backend}_project"), backend, [], [check])
