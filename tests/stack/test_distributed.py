import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_collectives_messages_subgroups_and_a_dead_rank(python, tmp_path):
    python(Path(__file__).parent / "scripts" / "collectives.py", tmp_path)
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(3)]
    failures = [text for outcomes in ranks for text in outcomes.values() if text != "passed"]
    assert not failures, "\n".join(failures)
    assert ["a_dead_rank_is_an_error" in outcomes for outcomes in ranks] == [True, True, False]


@pytest.mark.slow
def test_the_example_trains_with_ddp_and_fsdp2_and_has_no_race(python):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    example = ROOT / "examples" / "distributed.py"
    settings = {"TORCH_NPY_FALLBACK": "error", "TORCH_NPY_SANITIZE": "1"}
    lines = python(*launch, *rendezvous, example, **settings).stdout.splitlines()
    for name in ("DDP", "FSDP2"):
        losses = [float(line.split()[4][:-1]) for line in lines if line.startswith(name)]
        assert len(losses) == 5 and losses[-1] < losses[0] / 2
