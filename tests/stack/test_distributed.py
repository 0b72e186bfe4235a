import json
from pathlib import Path

import pytest
import torch_npy

ROOT = Path(__file__).parents[2]
NPY = Path(torch_npy.__file__).parents[1]


def test_collectives_messages_subgroups_and_a_dead_rank(run_python, tmp_path):
    run_python(Path(__file__).parent / "scripts" / "collectives.py", tmp_path)
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(3)]
    failures = [text for outcomes in ranks for text in outcomes.values() if text != "passed"]
    assert not failures, "\n".join(failures)
    assert ["a_dead_rank_is_an_error" in outcomes for outcomes in ranks] == [True, True, False]


@pytest.mark.slow
def test_the_example_trains_with_ddp_and_fsdp2_and_has_no_race(two_ranks):
    example = ROOT / "examples" / "distributed.py"
    settings = {"TORCH_NPY_FALLBACK": "error", "TORCH_NPY_SANITIZE": "1"}
    lines = two_ranks(NPY, example, **settings).splitlines()
    for name in ("DDP", "FSDP2"):
        losses = [float(line.split()[4][:-1]) for line in lines if line.startswith(name)]
        assert len(losses) == 5 and losses[-1] < losses[0] / 2
