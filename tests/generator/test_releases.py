"""Generating under another PyTorch release, simulated by editing this release's operators."""

import copy

import pytest
from backendgen._aten.catalog import Aten, installed_aten
from backendgen._cli import check as check_command
from backendgen._plan import backend, releases
from backendgen._project import update
from backendgen._schema.load import BUILT_IN


@pytest.fixture
def upgrade(monkeypatch):
    def apply(edit):
        groups = copy.deepcopy(installed_aten()._groups)
        edit(groups)
        for module in (backend, check_command):
            monkeypatch.setattr(module, "installed_aten", lambda: Aten(groups))
        for module in (update, check_command, releases):
            monkeypatch.setattr(module, "torch_version", lambda: "2.99.0")

    return apply


def check(work):
    return work.run("check", "acme.yaml", "-o", "out")


def test_check_lists_what_changed_even_if_the_schema_no_longer_fits(work, upgrade):
    def edit(groups):
        del groups["dot"], groups["vdot"]
        groups["trace"][0][2] = "(Tensor input) -> Tensor"
        groups["take"][0][5] = ["CompositeExplicitAutograd"]
        groups["abs"][0][5] = ["CPU"]

    names = ("abs", "dot", "sin", "take", "trace")
    work.generate("ops:\n" + "".join(f"  {name}: {{expr: '0'}}\n" for name in names))
    assert "From PyTorch" not in check(work).out
    upgrade(edit)
    result = check(work)
    assert result.status == 1 and "unknown operator 'dot'" in result.err
    assert result.out.partition(" to ")[2].splitlines() == [
        "2.99.0, in the schema's operators:",
        "  aten::dot: removed",
        "  aten::take: now served by PyTorch's composite",
        "  aten::trace: changed",
        "    from (Tensor self) -> Tensor",
        "    to   (Tensor input) -> Tensor",
        "  aten::abs: now takes the kernel of its group",
    ]


def test_check_passes_if_only_other_operators_changed(work, upgrade):
    work.generate("ops: {sin: {expr: np.sin(self)}}")
    upgrade(lambda groups: groups.pop("dot"))
    result = check(work)
    assert result.status == 0 and "\n  no change\n" in result.out


def test_an_entry_for_an_operator_that_went_costs_one_warning(work, upgrade):
    upgrade(lambda groups: groups.pop("cholesky", None))
    result = work.generate("extends: numpy\nops: {'aten::cholesky': {expr: self}}")
    assert result.err.count("\n") == 1 and result.err.endswith("left out: cholesky\n")
    assert "aten::cholesky" not in work.rows() and "aten::cholesky_inverse" in work.rows()


def test_built_in_operators_that_became_one_do_not_stop_generation(work, upgrade, monkeypatch):
    entries = "schema_version: 1\nops: {sin: {expr: self}, sin_: {expr: self}}"
    monkeypatch.setitem(BUILT_IN, "numpy", work.write("set/all.yaml", entries))
    upgrade(lambda groups: None)
    assert work.generate("extends: numpy").err.endswith("left out: sin_\n")
    assert list(work.rows()) == ["aten::sin"]
