"""`backendgen fuzz` on generated kernels, whose memory the host cannot address."""

import re

import pytest


# Nearly every call of a short run compiles a kernel, which takes OpenCL far longer.
@pytest.mark.slow
@pytest.mark.parametrize(("backend", "programs"), [("cdev", 100), ("ocl", 20)])
def test_random_programs_are_right_and_mostly_on_the_device(request, python, backend, programs):
    command = ("-c", "from backendgen._cli import main; main()", "fuzz", f"torch_{backend}")
    output = python(request.getfixturevalue(f"{backend}_project"), *command, "--programs", programs)
    on_device, staged = re.search(r"(\d+) on the device, (\d+) staged", output).groups()
    assert int(on_device) > 10 * int(staged) > 0
