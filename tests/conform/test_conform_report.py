"""The known-failures file, and the arithmetic of the table."""

import pytest
from backendgen._tools.conform.known import default_path, load_known
from backendgen._tools.conform.model import (
    Backend,
    Case,
    Check,
    ConformError,
    CoreOperator,
    Failure,
    Result,
    Status,
)
from backendgen._tools.conform.report import Report, judge, percent


def result(status, operator="add", check="forward", dtype="float32", **fields):
    return Result(Case(operator, dtype, Check(check)), Status(status), **fields)


def report(*results, core=(), counts_fallbacks=True):
    backend = Backend("torch_acme", "acme", "2.13.0", counts_fallbacks, counts_fallbacks)
    verdicts = tuple(judge(result, (), require_native=False) for result in results)
    return Report(backend, verdicts, core, require_native=False, seconds=1)


def known(tmp_path, text):
    (tmp_path / "known.yaml").write_text(text)
    return load_known(tmp_path / "known.yaml")


def test_opinfo_counts_once_by_the_worst_of_its_checks():
    exact, gradients, out = report(
        result("native"),
        result("wrong", check="strided"),
        result("decomposed", dtype="int64"),
        result("fallback", "mul"),
        result("native", "ones"),
        result("skipped", "ones", check="strided"),
        result("skipped", "to_sparse"),
        result("crash", check="gradient"),
        result("native", check="out"),
    ).rows
    assert (exact.total, exact.right, exact.native, exact.left_out) == (4, 3, 2, 1)
    assert (gradients.total, gradients.right, gradients.headline) == (1, 0, True)
    assert (out.total, out.native, out.headline) == (1, 1, False)


def test_native_is_unknown_without_fallback_counts():
    (row,) = report(result("right"), counts_fallbacks=False).rows
    assert (row.right, row.native, row.on_device) == (1, None, None)


def test_staged_is_native_but_not_on_the_device(tmp_path):
    staged = result("staged", check="strided")
    (row,) = report(result("decomposed"), staged, result("native", "mul")).rows
    assert (row.total, row.native, row.on_device) == (2, 2, 1)
    assert not judge(staged, (), require_native=True).finding
    assert judge(staged, (), require_native=True, require_device=True).finding
    listed = known(tmp_path, "- {op: add, status: staged, reason: No kernel yet.}")
    assert not judge(staged, listed, require_native=True, require_device=True).finding
    assert judge(result("native"), listed, require_native=True).finding


def test_percentage_never_rounds_up_to_a_target():
    assert percent(9999, 10000) == "99.9%"


def test_core_operator_is_not_native_if_it_lacks_a_kernel_or_falls_back():
    core = (
        CoreOperator("aten::abs", ("aten::abs", "aten::abs.out"), ()),
        CoreOperator("aten::mm", ("aten::mm",), ("aten::mm",)),
        CoreOperator("aten::neg", ("aten::neg",), ()),
        CoreOperator("aten::sub.Scalar", ("aten::sub.Scalar",), ()),
    )
    run = report(
        result("fallback", "abs", fallbacks=("aten::abs.out",)),
        result("fallback", "neg", check="errors", fallbacks=("aten::neg",)),
        result("fallback", "sub", fallbacks=("aten::sub.Tensor",)),
        core=core,
    )
    assert run.core_not_native == ["aten::abs", "aten::mm", "aten::sub.Scalar"]


@pytest.mark.parametrize(
    ("item", "status", "is_finding"),
    [
        ("op: add", "wrong", False),
        ("op: [mul, 'a*']", "error", False),
        ("op: add", "crash", True),
        ("op: add", "native", True),
        ("op: add", "fallback", True),
        ("op: add, dtype: int64", "wrong", True),
        ("op: add, check: [out, strided]", "wrong", True),
        ("op: add, status: fallback", "fallback", False),
        ("op: add, status: fallback", "wrong", True),
        ("op: add, status: fallback", "native", True),
        ("op: add, atol: 1e-3", "native", False),
        ("op: add, atol: 1e-3", "wrong", True),
        ("op: mul", "fallback", True),
    ],
)
def test_known_failure_excuses_only_what_it_describes(tmp_path, item, status, is_finding):
    listed = known(tmp_path, f"- {{{item}, reason: Because.}}")
    assert bool(judge(result(status), listed, require_native=True).finding) == is_finding


def test_known_failure_with_a_message_excuses_no_other_failure(tmp_path):
    listed = known(tmp_path, "- {op: add, message: has strides, reason: Because.}")
    strides, values = (
        Failure(0, "()", "result has strides (1,)"),
        Failure(1, "()", "result differs"),
    )
    assert not judge(result("wrong", failures=(strides,)), listed, False).finding
    assert judge(result("wrong", failures=(strides, values)), listed, False).finding


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("add: wrong", "1:1: expected a list"),
        ("- op: add", "1:3: this known failure has no 'reason'"),
        ("- op: add\n  reasn: x", "2:3: unknown key 'reasn'. Did you mean 'reason'?"),
        ("- {op: add, op: mul, reason: x}", "'op' is given twice"),
        ("- {op: add, check: gradients, reason: x}", "Did you mean 'gradient'?"),
        ("- {op: add, dtype: [], reason: x}", "expected text for the dtype"),
        ("- {op: add, rtol: big, reason: x}", "rtol must be a number"),
        ("- {op: add, rtol: 1, status: wrong, reason: x}", "not both"),
        ("- {op: add", "known.yaml:1:11: "),
    ],
)
def test_mistake_in_the_file_is_located(tmp_path, text, message):
    with pytest.raises(ConformError) as error:
        known(tmp_path, text)
    assert message in str(error.value)


def test_file_may_be_utf_16(tmp_path):
    (tmp_path / "known.yaml").write_text("- {op: add, reason: Größe.}", encoding="utf-16")
    assert [each.reason for each in load_known(tmp_path / "known.yaml")] == ["Größe."]


def test_file_is_found_beside_the_package(tmp_path, monkeypatch):
    (tmp_path / "torch_beside").mkdir()
    (tmp_path / "torch_beside/__init__.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    assert default_path("torch_beside") is None
    (tmp_path / "known_failures.yaml").touch()
    assert default_path("torch_beside") == tmp_path / "known_failures.yaml"
