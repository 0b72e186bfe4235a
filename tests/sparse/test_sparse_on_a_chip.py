from pathlib import Path

import pytest
from backendgen._cli.generate import generate

HERE = Path(__file__).parent


@pytest.mark.slow
def test_a_chip_that_hides_its_memory_and_narrows_int64(python, tmp_path):
    generate(HERE.parents[1] / "examples" / "npu" / "pebble.yaml", tmp_path)
    checks = ("-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "test_sparse_tensors.py")
    python(tmp_path, *checks, BACKEND="pebble", TORCH_PEBBLE_JUNK_MEMORY="1")
