"""`make oclgrind` fails on a fault that PoCL forgives."""

import shutil
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed"),
]
GRIND = Path(__file__).with_name("grind.py")


def test_a_read_just_past_the_end_is_reported(ocl_project, python, tmp_path):
    assert "kernels ran" in python(ocl_project, GRIND, ocl_project, "nn.functional.relu")
    project = shutil.copytree(ocl_project, tmp_path / "ocl")
    (source,) = project.rglob("relu.cpp")
    # The value is not used, so every result is still right.
    overrun = "  const float unused = self[end];\n  for (; i < end;"
    source.write_text(source.read_text().replace("  for (; i < end;", overrun))
    output = python(project, GRIND, project, "nn.functional.relu", status=1)
    assert "Invalid read of size 4" in output and "disagrees" not in output
