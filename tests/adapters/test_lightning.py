import pytest
from library_runs import NPY, PYTEST, SCRIPTS, variables

pytestmark = pytest.mark.pretrained


def test_the_trainer_and_fabric_in_one_process(python):
    python(NPY, *PYTEST, SCRIPTS / "lightning_one_process.py", **variables())


@pytest.mark.parametrize(
    ("package", "strategy", "runs"),
    [
        ("lightning.pytorch", "ddp", ["Trainer in 32-true", "Trainer in bf16-mixed", "Fabric"]),
        ("pytorch_lightning", "ddp_spawn", ["Trainer in 32-true"]),
    ],
    ids=["ddp", "ddp_spawn"],
)
def test_two_ranks(python, tmp_path, package, strategy, runs):
    output = python(NPY, SCRIPTS / "lightning_ranks.py", package, strategy, tmp_path, **variables())
    for line in (f"{run} on rank {rank}" for run in runs for rank in (0, 1)):
        assert line in output


def test_lightning_and_transformers_on_the_cpu_with_no_adapter(two_ranks, tmp_path):
    two_ranks(NPY, SCRIPTS / "libraries_without_adapters.py", tmp_path, **variables())
