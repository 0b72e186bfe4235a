"""`backendgen fuzz` on a backend whose memory the host cannot address."""

import re


def test_random_programs_are_right_on_the_device_and_staged(ocl_project, python):
    command = ("-c", "from backendgen._cli import main; main()", "fuzz", "torch_ocl")
    output = python(ocl_project, *command, "--programs", 40)
    on_device, staged = re.search(r"(\d+) on the device, (\d+) staged", output).groups()
    assert int(on_device) > 100 and int(staged) > 30
