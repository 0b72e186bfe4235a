"""examples/cuda compiles. No test runs a kernel, since that needs a GPU."""

import pickle
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from backendgen._cli.generate import generate
from backendgen._runtime.kernels.declaration import declare
from backendgen._runtime.kernels.sources import Sources

TESTS = Path(__file__).parents[1]
EXAMPLE = TESTS.parent / "examples" / "cuda"
pytestmark = [
    pytest.mark.conformance,
    pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed"),
]
BATCH = 100
# Nothing runs these kernels, and optimising them takes half of the time.
UNOPTIMISED = ("-Xcicc=-O0", "-Xptxas=-O0")
# Each kernel is compiled for its most common dtypes. Its other variants are only sampled.
SAMPLED = 29
BUILD_ONE = """
#include <iostream>
#include "nvcc.h"
int main(int, char** words) { std::cout << build_cubin(words[1], "sm_80", words[2]); }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    generate(EXAMPLE / "schema.yaml", folder)
    return folder


@pytest.fixture(scope="module")
def sources(project):
    return Sources(project / "torch_nv" / "_sources", ".cu", run=1)


def chosen_programs(sources):
    others = []
    for kernel in sources.kernels():
        variants = list(sources.declaration(kernel).variants())
        usual = max(variants, key=lambda variant: variant.dtypes.count("float32"))
        yield sources.program(kernel, usual)
        others += [(kernel, variant) for variant in variants if variant != usual]
    yield from (sources.program(*each) for each in others[::SAMPLED])


def set_apart(program):
    """So that programs can share a file, and with it the second that nvcc takes to start."""
    macros = sorted(set(re.findall(r"(?m)^# *define (\w+)", program.source)))
    return "".join(
        [
            *(f'#pragma push_macro("{name}")\n' for name in macros),
            f'namespace of_{program.name} {{\n#line 1 "{program.name}"\n{program.source}\n}}\n',
            *(f'#undef {name}\n#pragma pop_macro("{name}")\n' for name in macros),
        ]
    )


def test_every_kernel_compiles(sources, tmp_path):
    programs = list(chosen_programs(sources))
    assert len(programs) > 300
    assert_compiled(programs, tmp_path)


def test_fused_kernels_run_with_one_element_to_an_item_and_compile(sources, tmp_path, python):
    languages = tmp_path / "overlay" / "languages"
    languages.mkdir(parents=True)
    overlay = (TESTS / "oclgrind" / "for_a_gpu" / "languages" / "opencl.jinja").read_text()
    (languages / "c.jinja").write_text(overlay.replace("opencl", "c"))
    schema = (TESTS / "portable" / "cdev.yaml").read_text().replace("cdev", "single")
    (tmp_path / "single.yaml").write_text(f"{schema}templates: overlay\n")
    generate(tmp_path / "single.yaml", tmp_path / "single")
    python(tmp_path / "single", TESTS / "hardware" / "fused_sources.py", tmp_path / "printed")
    programs = [
        sources.fused_program(name, source, declare(signature, {}), "float32")
        for name, source, signature in pickle.loads((tmp_path / "printed").read_bytes())
    ]
    assert len(programs) > 4
    assert_compiled(programs, tmp_path)


def assert_compiled(programs, folder):
    source, cubin = folder / "batch.cu", folder / "batch.cubin"
    for start in range(0, len(programs), BATCH):
        batch = programs[start : start + BATCH]
        source.write_text("".join(map(set_apart, batch)))
        command = [
            "nvcc",
            "--cubin",
            "--fmad=false",
            "-w",
            *UNOPTIMISED,
            "-arch=sm_80",
            "-o",
            cubin,
            source,
        ]
        finished = subprocess.run(command, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        built = cubin.read_bytes()
        assert [each.name for each in batch if f".text.{each.name}\0".encode() not in built] == []


def test_the_drivers_use_of_nvcc_builds_and_reports(sources, tmp_path):
    builder, cubin = tmp_path / "builder", tmp_path / "cubin"
    command = ["c++", "-xc++", "-", f"-I{EXAMPLE / 'driver'}", "-o", builder]
    subprocess.run(command, input=BUILD_ONE, text=True, check=True)
    complaint = subprocess.check_output([builder, "\nint x = absent;", cubin], text=True)
    assert '(2): error: identifier "absent"' in complaint and not cubin.exists()
    program = next(chosen_programs(sources))
    assert subprocess.check_output([builder, program.source, cubin]) == b""
    assert program.name.encode() in cubin.read_bytes()
    assert sorted(tmp_path.iterdir()) == [builder, cubin]


def test_the_driver_builds_and_loads(project, python):
    plan = subprocess.run(["nvcc", "--dryrun", "absent.cu"], capture_output=True, text=True).stderr
    home = re.search(r"#\$ TOP=(.*)", plan)[1]
    program = "import torch, torch_nv; print(torch.nv.is_available())"
    output = python(project, "-c", program, CUDA_HOME=home, CUDA_VISIBLE_DEVICES="")
    assert output.split()[-1] == "False" and "warning:" not in output
