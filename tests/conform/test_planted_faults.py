"""`backendgen conform` on a backend whose faults are known, because they were put there."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch_npy  # noqa: F401  (builds the bridge before any worker needs it)
from backendgen._cli import app
from backendgen._errors import BackendgenError
from typer.testing import CliRunner

FAULTS = [
    ("tanh", "forward", "wrong", "result differs in"),
    ("neg", "strided", "wrong", "result differs in"),
    ("sqrt", "forward", "wrong", "has dtype float64, not float32"),
    ("aminmax", "forward", "wrong", "result 1 differs in"),
    ("rsqrt", "forward", "wrong", "has shape [1, "),
    ("log", "forward", "wrong", "is on cpu, not on npy"),
    ("tril", "forward", "wrong", "has strides"),
    ("ceil", "layout", "wrong", "has strides"),
    ("exp", "forward", "wrong", "changed its input"),
    ("cos", "strided", "crash", "killed by signal 11"),
    ("sinh", "forward", "error", "no sinh"),
    ("sigmoid", "gradient", "wrong", "gradient of tensor 0 differs"),
    ("nn.Sigmoid", "module", "wrong", "gradient of tensor 0 differs"),
    ("floor", "inplace", "wrong", "result differs in"),
    ("trunc", "out", "wrong", "wrote outside the elements"),
    ("trace", "errors", "wrong", "raised nothing"),
    ("dot", "forward", "wrong", "result differs in"),
    ("exponential", "forward", "wrong", "has another distribution"),
    ("cauchy", "forward", "wrong", "not the same after the same torch.manual_seed"),
    ("nn.functional.dropout", "gradient", "wrong", "agreement of the gradient"),
    ("linalg.qr", "forward", "wrong", "Q R differs"),
    ("mm", "forward", "wrong", "result differs in"),
]
# The database's own samples pass these.
SUBTLE_FAULTS = {
    "softmax": "[values times 32]",
    "nn.functional.embedding": "gradient of tensor 0 differs",
    "bmm": "grown to",
    "nn.functional.relu": "[with NaN]",
    "var": "[values plus 1024]",
}


@pytest.fixture(scope="module", autouse=True)
def planted_faults_on_path():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent)
        yield


def conform(*arguments, package="planted_faults"):
    words = ["conform", package, "--jobs", "1", *map(str, arguments)]
    run = CliRunner().invoke(app, words)
    if not isinstance(run.exception, SystemExit | BackendgenError | None):
        raise run.exception
    return run


def results_in(path):
    return {(r["operator"], r["check"]): r for r in json.loads(path.read_text())["results"]}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    operators = [fault[0] for fault in FAULTS] + ["uniform", "linalg.eigh", "erf", "sin"]
    formats = [word for kind in ("json", "junit", "html") for word in (f"--{kind}", folder / kind)]
    run = conform("--op", ",".join(operators), *formats)
    return run, folder, results_in(folder / "json")


@pytest.mark.parametrize(("operator", "check", "status", "message"), FAULTS)
def test_fault_is_reported(sweep, operator, check, status, message):
    run, _, results = sweep
    result = results[operator, check]
    assert result["status"] == status
    assert message in result["failures"][0]["message"]
    assert f"{status:<8} {operator} float32 {check}" in run.output
    assert run.exit_code == 1


@pytest.mark.parametrize(
    "operator", ["neg", "ceil", "cos", "sigmoid", "floor", "trace", "uniform", "linalg.eigh", "sin"]
)
def test_right_answer_is_accepted(sweep, operator):
    assert sweep[2][operator, "forward"]["status"] == "native"


def test_harder_samples_find_what_the_database_misses(tmp_path):
    selection = ("--op", ",".join(SUBTLE_FAULTS), "--check", "forward,gradient,stress")
    conform(*selection, "--json", tmp_path / "json")
    results = results_in(tmp_path / "json")
    for operator, message in SUBTLE_FAULTS.items():
        statuses = [results[operator, each]["status"] for each in ("forward", "gradient", "stress")]
        assert statuses == ["native", "native", "wrong"], operator
        assert any(message in each["message"] for each in results[operator, "stress"]["failures"])
    rows = json.loads((tmp_path / "json").read_text())["table"]
    assert [row["right"] == row["total"] for row in rows] == [row["headline"] for row in rows]


def test_ties_may_be_broken_either_way():
    run = conform("--op", "kthvalue", "--dtype", "int64", "--check", "forward")
    assert run.exit_code == 0, run.output


def test_crash_costs_one_case_and_names_its_call(sweep):
    results = sweep[2]
    failure = results["cos", "strided"]["failures"][0]
    assert "strides" in failure["arguments"]
    assert "in crashes" in failure["traceback"]
    assert results["cos", "inplace"]["status"] == "native"


def test_hang_costs_one_case(tmp_path):
    conform("--op", "cosh,sin", "--check", "forward", "--timeout", 3, "--json", tmp_path / "json")
    results = results_in(tmp_path / "json")
    assert results["cosh", "forward"]["status"] == "timeout"
    assert "in hangs" in results["cosh", "forward"]["failures"][0]["traceback"]
    assert results["sin", "forward"]["status"] == "native"


def test_fallback_is_right_but_not_native(sweep):
    result = sweep[2]["erf", "forward"]
    assert (result["status"], result["fallbacks"]) == ("fallback", ["aten::erf"])
    assert "finding" not in result
    run = conform("--op", "erf", "--check", "forward", "--require-native")
    assert run.exit_code == 1
    assert "ran on the CPU: aten::erf" in run.output


def test_backend_that_counts_nothing_is_never_called_native(tmp_path, monkeypatch):
    source = "import torch, torch_npy\ndel torch.npy.fallback_counts\n"
    (tmp_path / "torch_silent.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    run = conform("--op", "sin", "--check", "forward", package="torch_silent")
    assert run.exit_code == 0
    assert "1 right" in run.output
    assert "may have been computed on the CPU" in run.output
    run = conform("--op", "sin", "--require-device", package="torch_silent")
    assert "--require-device needs torch.npy.fallback_counts()" in str(run.exception)


def test_junit_lists_the_findings(sweep):
    _, folder, results = sweep
    suite = ElementTree.parse(folder / "junit").find("testsuite")
    findings = sum("finding" in result for result in results.values())
    assert int(suite.get("tests")) == len(results)
    assert int(suite.get("failures")) + int(suite.get("errors")) == findings
    assert suite.find("testcase[@classname='cos'][@name='strided[float32]']/error") is not None


def test_page_stands_alone_and_keeps_messages_as_text(sweep):
    page = (sweep[1] / "html").read_text()
    assert "no sinh" in page
    assert "</script><b>" not in page
    assert " src=" not in page
    assert " href=" not in page


def test_script_reproduces_its_failure(sweep):
    failure = sweep[2]["neg", "strided"]["failures"][0]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run(
        [sys.executable, "-c", failure["script"]], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 1
    assert failure["message"] in run.stderr


def test_known_failures_run_and_must_fail(tmp_path):
    known = tmp_path / "known.yaml"
    known.write_text("- {op: sqrt, reason: Widens.}\n- {op: tanh, rtol: 2e-3, reason: A table.}\n")
    run = conform("--op", "sqrt,tanh", "--check", "forward", "--known", known)
    assert run.exit_code == 0, run.output
    assert "In the known-failures file: 2, 1 of them right only within" in run.output

    known.write_text("- {op: sin, reason: Used to be wrong.}\n")
    run = conform("--op", "sin", "--check", "forward", "--known", known)
    assert run.exit_code == 1
    assert f"native now, but listed at {known}:1:3" in run.output

    known.write_text("- {op: [sin, sqrt], sometimes: true, reason: Depends on the processor.}\n")
    run = conform("--op", "sin,sqrt", "--check", "forward", "--known", known)
    assert run.exit_code == 0 and "1 native, 1 wrong" in run.output, run.output


def test_rerun_repeats_only_what_was_not_native(sweep, tmp_path):
    _, folder, before = sweep
    document = json.loads((folder / "json").read_text())
    for result in document["results"]:
        if result["operator"] == "sin":
            result["seconds"] = 999
            result["status"] = "wrong" if result["check"] == "forward" else result["status"]
    report = tmp_path / "json"
    report.write_text(json.dumps(document))

    conform("--rerun", report, "--op", "sin", "--json", report)
    after = results_in(report)
    assert after.keys() == before.keys()
    assert after["sin", "forward"]["status"] == "native"
    assert after["sin", "strided"]["seconds"] == 999
    assert after["tanh", "forward"] == before["tanh", "forward"]


def test_report_that_does_not_tell_what_was_staged(sweep, tmp_path):
    document = json.loads((sweep[1] / "json").read_text())
    del document["backend"]["counts_staging"]
    report = tmp_path / "json"
    report.write_text(json.dumps(document))
    run = conform("--rerun", report, "--op", "sin", "--require-device")
    assert "does not tell what was staged" in str(run.exception)
    conform("--rerun", report, "--op", "sin", "--json", report)
    assert {row["on_device"] for row in json.loads(report.read_text())["table"]} == {None}


@pytest.mark.parametrize(
    ("package", "arguments", "status", "message"),
    [
        ("torch_nowhere", [], 1, "no package 'torch_nowhere'"),
        ("json", [], 1, "registered no PrivateUse1 device"),
        ("build/npy", [], 2, "not an import name"),
        ("torch_npy", ["--op", "sigmiod"], 1, "Did you mean 'sigmoid'"),
        ("torch_npy", ["--op", "gcd"], 1, "No case is left"),
        ("torch_npy", ["--dtype", "flaot32"], 2, "'float32'"),
        ("torch_npy", ["--rerun", __file__], 1, "is not a report"),
        ("torch_npy", ["--json", Path(__file__).parent], 1, "it is a folder"),
    ],
)
def test_bad_request_is_explained(package, arguments, status, message):
    run = conform(*arguments, "--check", "forward", package=package)
    assert run.exit_code == status
    assert message in run.output + str(run.exception)
