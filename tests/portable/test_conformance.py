"""The operator database on generated kernels: how much is on the device, and that it is right."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FLOORS = {"float32: forward and strided": 0.92, "float32: gradients": 0.91}
RIGHT = ("native", "decomposed", "staged")


@pytest.mark.conformance
@pytest.mark.parametrize("backend", ["cdev", "ocl"])
def test_share(request, python, backend):
    path = ROOT / "build" / f"conform-{backend}.json"
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    command = ("-c", "from backendgen._cli import main; main()", "conform", f"torch_{backend}")
    known = ROOT / "tests/conform/npy_known_failures.yaml"
    options = ("--require-device", "--known", known, "--json", path)
    # Each staged case is a finding, so the command itself fails.
    project = request.getfixturevalue(f"{backend}_project")
    output = python(project, *command, *options, status=1, timeout=3600)
    print(output[output.index(f"torch_{backend} on PyTorch") :])

    report = json.loads(path.read_text())
    shares = {row["title"]: row["on_device"] / row["total"] for row in report["table"]}
    assert {title: shares[title] for title in FLOORS if shares[title] < FLOORS[title]} == {}
    # Every failure here must be one that the reference device has too, with the same status.
    findings = [each for each in report["results"] if "finding" in each]
    assert [each for each in findings if each["status"] not in RIGHT] == []
