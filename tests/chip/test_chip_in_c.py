"""tests/chip/slate has the schema keys of examples/npu, with a C driver and NumPy kernels."""

from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "scripts"


@pytest.mark.parametrize(
    "memory",
    [{}, pytest.param({"SLATE_SHARES_MEMORY": "1"}, marks=pytest.mark.slow)],
    ids=["hidden", "shared"],
)
def test_its_dtypes_layouts_and_kernels(slate, run_checks, memory):
    run_checks(slate, "slate", ["device"], ["dtypes", "layouts", "kernels"], **memory)


@pytest.mark.slow
def test_its_graph_compiler_and_fused_composites(slate, run_checks):
    run_checks(slate, "slate", [], ["compiler_hook", "composites"])


@pytest.mark.slow
def test_collectives_in_c_and_in_python(slate, two_ranks):
    kinds = ("of_strided_ids", "between_queued_work", "in_a_subgroup", "as_a_function")
    own = [*(f"all_reduce_{kind}" for kind in kinds), "reduce_scatter", "all_to_all"]
    assert "all are right" in two_ranks(slate, SCRIPTS / "own_collectives.py", "slate", *own)
