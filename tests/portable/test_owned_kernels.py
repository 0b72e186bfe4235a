"""Plain torch.compile on a backend whose owner has replaced some generated kernels."""

import shutil
from pathlib import Path

import pytest
from backendgen._cli.generate import generate

HERE = Path(__file__).parent


@pytest.mark.slow
def test_fusion_passes_over_none_of_them(tmp_path, run_checks):
    generate(HERE / "owned" / "schema.yaml", tmp_path)
    shutil.copy(HERE / "owned" / "own.py", tmp_path / "torch_owned" / "driver")
    run_checks(tmp_path, "owned", [], ["owned_kernels"])
