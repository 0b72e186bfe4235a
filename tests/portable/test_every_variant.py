"""A wheel builds each kernel for all of its dtypes, and no other test reaches most of those."""

import shutil

import pytest

CHECK = """
import subprocess
from torch_cdev._sources import SOURCES

command = ["c++", "-fsyntax-only", *SOURCES.host_flags, "-xc", "-"]
for kernel in SOURCES.kernels():
    for variant in SOURCES.declaration(kernel).variants():
        program = SOURCES.program(kernel, variant)
        finished = subprocess.run(command, input=program.source, capture_output=True, text=True)
        print(program.name, finished.stderr if finished.returncode else "is valid")
"""
WITH_CLANG = """
import subprocess
from torch_cdev._sources import SOURCES

variant = next(SOURCES.declaration("softmax.forward").variants())
source = SOURCES.program("softmax.forward", variant).source
command = ["clang++", "-xc", "-", "-xnone", *SOURCES.host_flags, "-Werror", "-shared", "-fPIC"]
subprocess.run([*command, "-o", library], input=source, text=True, check=True)
"""


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
def test_clang_prints_no_warnings(cdev_project, python, tmp_path):
    python(cdev_project, "-c", f"library = {str(tmp_path / 'kernel.so')!r}{WITH_CLANG}")


@pytest.mark.conformance
def test_every_variant_is_valid_c(cdev_project, python):
    lines = python(cdev_project, "-c", CHECK).splitlines()
    variants = [line for line in lines if line.startswith("bg_")]
    assert len(variants) > 2000
    assert [line for line in variants if not line.endswith("is valid")] == []
