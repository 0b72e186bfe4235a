"""The checks in the folders here need backends of their own, and so a process each."""

import pytest


def test_a_backend_that_uses_every_key(run_on_backend):
    failed, passed, skipped = run_on_backend("acme")
    assert not failed, "\n\n".join(f"{name}\n{report}" for name, report in failed.items())
    assert "test_backward_formula_passes_gradcheck[acme::affine-bias]" in passed
    assert "test_custom_operator_passes_opcheck[acme::odd_rows]" in passed
    assert skipped == [
        "test_backward_formula_passes_gradcheck[aten::sign-self]",
        "test_backward_formulas_pass_gradgradcheck[aten::sign]",
    ]


def test_wrong_formulas_fail_by_name_and_nothing_else_does(run_on_backend):
    failed, passed, _ = run_on_backend("strict")
    assert set(failed) == {
        "test_backward_formula_passes_gradcheck[npy::forgets_scale-x]",
        "test_backward_formula_passes_gradcheck[aten::log-self]",
        "test_backward_formulas_pass_gradgradcheck[npy::detached]",
        "test_forward_formula_passes_gradcheck[npy::wrong_tangent]",
    }, "\n\n".join(failed.values())
    assert all("Jacobian" in report for report in failed.values())
    assert "test_the_backend_wide_mode_covers_other_libraries" in passed


@pytest.mark.parametrize("backend", ["acme", pytest.param("inductor", marks=pytest.mark.slow)])
def test_operators_agree_eager_and_compiled(run_on_backend, backend, tmp_path):
    settings = {"COMPILE_BACKEND": backend, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    failed, passed, _ = run_on_backend("traced", backend == "inductor", **settings)
    assert not failed, "\n\n".join(f"{name}\n{report}" for name, report in failed.items())
    assert "test_each_spelling_of_a_write" in passed
