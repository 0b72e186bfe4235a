"""`verify` on backends with planted faults. Each needs a process of its own."""

import functools
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from backendgen._cli.generate import generate

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "verify"


@pytest.fixture
def run(run_python, tmp_path):
    """Run Python in `tmp_path`, with the project `acme` of that folder on its path."""
    return functools.partial(run_python, path=tmp_path / "acme", cwd=tmp_path)


def generate_faulty(folder):
    generate(HERE / "faulty" / "schema.yaml", folder / "acme")
    driver = folder / "acme/torch_acme/driver"
    shutil.copy(HERE / "faulty" / "kernels.c", driver)
    addition = """\
  BgStatus copy_writing_zeros(int32_t, BgStream, const BgTensor*, const BgTensor*);
  driver.copy_tensor = copy_writing_zeros;
  return &driver;"""
    skeleton = (driver / "driver.c").read_text()
    (driver / "driver.c").write_text(skeleton.replace("  return &driver;", addition))


def test_conform_honours_the_same_accuracy(run, tmp_path):
    generate_faulty(tmp_path)
    command = ("-c", "from backendgen._cli import main; main()", "conform", "torch_acme")
    selection = ("--op", "exp,exp2,cosh,tanh", "--check", "forward", "--jobs", "1")
    run(*command, *selection, "--json", "report.json", status=1)
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    statuses = {result["operator"]: result["status"] for result in results}
    assert statuses == {"exp": "staged", "cosh": "staged", "exp2": "wrong", "tanh": "wrong"}


def test_each_kind_of_fault(run, tmp_path):
    generate_faulty(tmp_path)
    options = ("-q", "--noconftest", "-p", "no:cacheprovider", "-c", os.devnull)
    run("-m", "pytest", *options, HERE / "faulty" / "check_faults.py")


def test_a_fault_in_the_middle_of_a_transformers_backward(run, tmp_path):
    generate(EXAMPLE / "acme.yaml", tmp_path / "acme")
    stopped = run(EXAMPLE / "train.py", TORCH_ACME_VERIFY="1", status=1)
    assert stopped.stdout == ""
    report = stopped.stderr.rpartition("VerificationError: ")[2]
    assert report.startswith("aten::gelu_backward on acme disagrees with the CPU")
    assert 1e-7 < float(re.search(r"an error of (\S+),", report)[1]) < 1e-5
    assert re.search(r"GeluBackward0, the backward of .*train.py:12\n +logits = model", report)

    schema = tmp_path / "mended.yaml"
    schema.write_text((EXAMPLE / "acme.yaml").read_text().partition("ops:")[0])
    generate(schema, tmp_path / "acme")
    (script,) = tmp_path.glob("acme-verify/*/reproduce.py")
    assert run(script).stdout == "It agrees with the CPU.\n"
