import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
import yaml
from backendgen._aten.catalog import installed_aten
from backendgen._cli.generate import generate
from backendgen._plan.backend import plan_backend
from backendgen._plan.device_dtypes import DeviceDTypes
from backendgen._tools.scan.model import Need, Outcome, Recording, Usage, Way
from backendgen._tools.scan.recorder import Recorder
from backendgen._tools.scan.remaining import find_gaps
from backendgen._tools.scan.report import Report, to_text
from backendgen._tools.scan.routes import Routes

PROGRAM = Path(__file__).with_name("program.py")
BARE = "schema_version: 1\nbackend: {name: acme}\nfallback: allow\n"
COMMAND = ("-c", "from backendgen._cli import main; main()", "scan", "acme.yaml")


@pytest.fixture
def python(tmp_path):
    (tmp_path / "acme.yaml").write_text(BARE)

    def run(*arguments, status=0):
        finished = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "acme"), "COLUMNS": "200"},
            capture_output=True,
            text=True,
        )
        assert finished.returncode == status, finished.stderr
        return finished

    return run


@pytest.fixture
def scan(python, tmp_path):
    def run(target, *arguments):
        finished = python(*COMMAND, target, "--json", "scan.json", *arguments)
        report = json.loads((tmp_path / "scan.json").read_text())
        assert not report["untraced"]
        return report, finished.stdout

    return run


def names(rows):
    return {row["operator"] for row in rows}


def really_lacking(python):
    ran = json.loads(python(PROGRAM, "acme").stdout)
    return {installed_aten().group(name)[0].name for name in ran["fell_back"]}, ran["results"]


def test_a_scan_on_the_cpu_foretells_what_a_device_lacks(python, scan, tmp_path):
    report, printed = scan(PROGRAM, "--fragment", "needed.yaml", "--", "cpu")
    assert sum(row["share"] for row in report["operators"]) == pytest.approx(1)
    shares = [row["share"] for row in report["to_write"]]
    assert shares == sorted(shares, reverse=True)
    assert "aten::addcmul" in names(report["to_decompose"])
    assert f"Kernels left to write, costliest first ({len(shares)})" in printed

    # With the decompositions that the scan offers, the device lacks exactly the kernels it lists.
    fragment = (tmp_path / "needed.yaml").read_text().splitlines()
    decomposed = "".join(f"{line}\n" for line in fragment if "decompose" in line)
    (tmp_path / "acme.yaml").write_text(f"{BARE}ops:\n{decomposed}")
    generate(tmp_path / "acme.yaml", tmp_path / "acme")
    assert really_lacking(python)[0] == names(report["to_write"])

    (tmp_path / "acme.yaml").write_text(f"{BARE}extends: needed.yaml")
    generate(tmp_path / "acme.yaml", tmp_path / "acme")
    stubs = (tmp_path / "acme/torch_acme/kernels/scanned.py").read_text()
    assert stubs.count("\ndef ") == len(shares)


@pytest.mark.slow
def test_a_scan_on_the_device_changes_no_result(python, scan, tmp_path):
    generate(tmp_path / "acme.yaml", tmp_path / "acme")
    report, printed = scan(PROGRAM, "--", "acme")
    lacking, results = really_lacking(python)
    assert report["device"] == "acme"
    assert names(report["to_write"] + report["to_decompose"]) == lacking
    assert json.loads(printed.splitlines()[0])["results"] == pytest.approx(results, rel=1e-5)


def test_what_serves_each_operator_of_a_model(scan, tmp_path):
    (tmp_path / "acme.yaml").write_text(f"""{BARE}extends: numpy
ops:
  gelu: {{kernel: null, dispatch: {{PrivateUse1: self * torch.sigmoid(1.702 * self)}}}}
  addcmul: {{kernel: null, decompose: true}}
  bmm: {{dtypes: [float64]}}
  sigmoid: null
""")
    options = ("--input", "4,3,10", "--steps", "2", "--fragment", "needed.yaml")
    report, _ = scan(f"{PROGRAM}:model", *options)
    rows = {row["operator"].removeprefix("aten::"): row for row in report["operators"]}
    served = {name: rows[name]["served_by"] for name in ("mm", "gelu", "addcmul", "ones_like", "t")}
    assert list(served.values()) == ["kernel", "expression", "decomposition", "composite", "bridge"]
    assert rows["gelu"]["uses"] == ["aten::mul.Tensor", "aten::sigmoid"]
    assert rows["bmm"]["calls"] == {"forward": 4, "backward": 8, "optimizer": 0}
    assert rows["addcmul"]["calls"] == {"forward": 0, "backward": 0, "optimizer": 32}
    assert "uniform" not in rows
    assert "  bmm: {dtypes: [float32, float64]}" in (tmp_path / "needed.yaml").read_text()
    assert names(report["to_write"] + report["to_decompose"]) == {"aten::bmm", "aten::sigmoid"}


def test_the_device_kernels_that_are_left(python, scan, tmp_path):
    schema = f"""{BARE}extends: [numpy]
driver: {{sources: [driver.c]}}
ops:
  mm: {{device_kernel: {{function: acme_mm, dtypes: [float32]}}}}
"""
    (tmp_path / "acme.yaml").write_text(schema)
    (tmp_path / "small.py").write_text(
        "import torch\nx = torch.eye(3)\n(x @ x).max(0), x.gather(0, x.long()), x.nonzero()\n"
        "torch.ops.aten._histogramdd_bin_edges(x, [2, 2, 2])"
    )
    report, _ = scan("small.py", "--device-kernels", "--fragment", "needed.yaml")
    assert {row["operator"]: row["served_by"] for row in report["operators"]}.items() >= {
        ("aten::mm", "device kernel"),
        ("aten::gather", "kernel"),
    }
    assert names(report["to_write"]) == {
        "aten::eye.m",
        "aten::max.dim",
        "aten::gather",
        "aten::nonzero",
        "aten::_histogramdd_bin_edges",
    }
    fragment = (tmp_path / "needed.yaml").read_text()
    assert "dtypes_of: {index: [int64]}" in fragment
    assert "\n  nonzero: {device_kernel: {function: acme_nonzero," in fragment
    assert "# Unfinished: a device kernel cannot return Tensor[]" in fragment
    (tmp_path / "acme.yaml").write_text(schema.replace("[numpy]", "[numpy, needed.yaml]"))
    generate(tmp_path / "acme.yaml", tmp_path / "acme")
    assert "acme_max_dim(" in (tmp_path / "acme/torch_acme/driver/driver.c").read_text()


def test_two_operators_are_never_left_to_serve_each_other():
    costs = {"dear": 3.0, "cheap": 1.0, "needy": 2.0}
    needs = {"dear": "cheap", "cheap": "dear", "needy": "unused"}
    recording = Recording(
        {(name, Way.FALLBACK): Usage(name, Way.FALLBACK, seconds=costs[name]) for name in costs},
        {name: {Need(needs[name], "int64", Way.FALLBACK)} for name in needs},
    )
    gaps = [(g.operator, g.dtypes, g.decomposes_into) for g in find_gaps(recording, [Way.FALLBACK])]
    assert gaps == [("dear", {"int64"}, None), ("needy", set(), None), ("cheap", set(), {"dear"})]


@pytest.mark.slow
def test_a_program_that_fails_leaves_no_file(python, tmp_path):
    (tmp_path / "fails.py").write_text("import torch\ntorch.ones(2).sin()\nraise KeyError('oh')")
    finished = python(*COMMAND, "fails.py", "--fragment", "needed.yaml", status=1)
    assert "sin" in finished.stdout
    assert "KeyError: 'oh'" in finished.stderr and "scan is incomplete" in finished.stderr
    assert not (tmp_path / "needed.yaml").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.py"], 1, "no script 'absent.py'"),
        ([PROGRAM, "--fragment", "acme.yaml"], 1, "acme.yaml already exists"),
        ([f"{PROGRAM}:model", "--input", "3x3"], 2, "'3x3' is not like"),
    ],
)
def test_bad_arguments(python, arguments, status, message):
    assert message in python(*COMMAND, *arguments, status=status).stderr


MIXED = PROGRAM.with_name("mixed_dtypes.py")
WITH_DRIVER = f"""{BARE}extends: [numpy, own.yaml]
driver: {{sources: [driver.c]}}
"""
OWN_KERNELS = """schema_version: 1
ops:
  lt.Scalar: {device_kernel: {function: acme_less, dtypes: [float32]}}
  mm:
    device_kernel:
      - {function: acme_mm, dtypes: [float32], contiguous: false, accuracy: {atol: 1e-5}}
      - {function: acme_mm_double, dtypes: [float64]}
"""


@pytest.mark.parametrize("base", ["numpy, ", pytest.param("", marks=pytest.mark.slow)])
def test_every_scanned_call_reaches_a_device_kernel(python, scan, tmp_path, base):
    (tmp_path / "own.yaml").write_text(OWN_KERNELS)
    (tmp_path / "acme.yaml").write_text(WITH_DRIVER.replace("numpy, ", base))
    report, printed = scan(MIXED, "--device-kernels", "--fragment", "needed.yaml", "--", "cpu")
    fragment = (tmp_path / "needed.yaml").read_text()
    assert "Unfinished" not in fragment
    assert "copy_tensor" in printed and "copy_tensor" in fragment
    assert {"float16", "float32", "int64"} <= set(report["copy_tensor"]["dtypes"])
    entries = yaml.safe_load(fragment)["ops"]
    assert entries["mm"]["device_kernel"] == [
        yaml.safe_load(OWN_KERNELS.replace("1e-5", "1.0e-5"))["ops"]["mm"]["device_kernel"][0],
        {"function": "acme_mm_double", "dtypes": ["float64"]},
        {"function": "acme_mm_float16", "dtypes": ["float16"]},
    ]

    # A stub that claims to have done its work leaves nothing to NumPy or the CPU.
    schema = WITH_DRIVER.replace("numpy, own.yaml", f"{base}own.yaml, needed.yaml")
    (tmp_path / "acme.yaml").write_text(schema)
    generate(tmp_path / "acme.yaml", tmp_path / "acme")
    driver = tmp_path / "acme/torch_acme/driver/driver.c"
    driver.write_text(driver.read_text().replace("return BG_DECLINED", "return BG_OK"))
    counts = "print(*torch.acme.staging_counts(), *torch.acme.fallback_counts())"
    ran = python("-c", f"{MIXED.read_text()}\n{counts}", "acme")
    assert ran.stdout.split() == ["aten::copy_"]


def test_copy_tensor_is_work_only_where_a_copy_is_more_than_bytes():
    x = torch.eye(3)
    plain = [x.clone, x.t().clone, lambda: x.clone().copy_(x), lambda: x + x, x.t]
    more = [x.half, x.t().contiguous, lambda: x.clone().copy_(x[0]), x[:, :2].clone, x.t().sin]
    more += [lambda: x + x[0], lambda: x * 2, lambda: x + torch.eye(3, dtype=torch.int64)]

    def copies(function):
        with Recorder(Routes("", DeviceDTypes())) as recorder:
            function()
        return recorder.recordings["cpu"].copies.total()

    assert list(map(copies, plain + more)) == [0] * len(plain) + [1] * len(more)


def test_a_driver_that_has_copy_tensor_is_not_asked_for_it(tmp_path):
    (tmp_path / "acme.yaml").write_text(f"{BARE}driver: {{sources: [driver.c]}}")
    outcome = Outcome(Recording(copies=Counter({frozenset({"float32"}): 3})), "cpu", finished=True)
    schemas = (tmp_path / "acme.yaml", PROGRAM.parents[2] / "schemas/ocl.yaml")
    asked = [
        "copy_tensor" in to_text(Report(plan_backend(each), outcome, True)) for each in schemas
    ]
    assert asked == [True, False]


@pytest.mark.slow
def test_sparse_calls_are_listed_apart_and_ask_for_no_kernel(scan, tmp_path):
    (tmp_path / "graph.py").write_text(
        "import torch\n"
        "x = torch.eye(3).to_sparse().sin()\n"
        "(x @ torch.nn.Embedding(3, 2, sparse=True)(torch.arange(3))).sum().backward()\n"
    )
    report, printed = scan("graph.py")
    assert report["sparse"] == {"aten::_to_sparse": 1, "aten::mm": 2}
    assert "Calls on sparse tensors" in printed
    assert "aten::sin" in names(report["to_write"])
    assert not [name for name in names(report["to_write"]) if "sparse" in name or "mm" in name]
