"""`backendgen fuzz` on generated kernels, whose memory the host cannot address."""

import re
import shutil

import pytest

FUZZ = ("-c", "from backendgen._cli import main; main()", "fuzz")


# Nearly every call of a short run compiles a kernel, which takes OpenCL far longer.
@pytest.mark.parametrize(
    ("backend", "programs"),
    [
        pytest.param("cdev", 60, marks=pytest.mark.slow),
        pytest.param("ocl", 12, marks=pytest.mark.conformance),
    ],
)
def test_random_programs_are_right_and_mostly_on_the_device(request, python, backend, programs):
    project = request.getfixturevalue(f"{backend}_project")
    output = python(project, *FUZZ, f"torch_{backend}", "--programs", programs)
    on_device, staged = re.search(r"(\d+) on the device, (\d+) staged", output).groups()
    assert int(on_device) > 10 * int(staged) > 0


@pytest.mark.slow
def test_random_programs_are_right_when_compiled(cdev_project, python):
    output = python(cdev_project, *FUZZ, "torch_cdev", "--programs", 6, "--compiled")
    assert int(re.search(r"(\d+) on the device", output)[1]) > 60


@pytest.mark.slow
def test_compiled_mode_finds_a_fault_that_only_fused_kernels_have(cdev_project, python, tmp_path):
    project = shutil.copytree(cdev_project, tmp_path / "project")
    with (project / "torch_cdev" / "_sources" / "fused.h").open("a") as header:
        header.write("#undef LANEWISE\n#define LANEWISE if (0)\n")
    # This seed's program starts with an activation, so shrinking it is quick.
    options = ("--seed", 8, "--programs", 1, "--compiled")
    output = python(project, *FUZZ, "torch_cdev", *options, status=1)
    script = output[output.index("# Seed 8") : output.index("\nRan 1 ")]
    assert "@torch.compile" in script
    assert "AssertionError" in python(project, "-c", script, status=1)
    python(cdev_project, "-c", script)
