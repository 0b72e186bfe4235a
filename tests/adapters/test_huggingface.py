import pytest
from backendgen._cli.generate import generate
from library_runs import NPY, PYTEST, SCRIPTS, variables

pytestmark = pytest.mark.pretrained


def test_the_libraries_in_one_process(python):
    python(NPY, *PYTEST, SCRIPTS / "huggingface_one_process.py", **variables())


def test_accelerate_and_the_trainer_on_two_ranks(two_ranks, tmp_path):
    output = two_ranks(NPY, SCRIPTS / "huggingface_ranks.py", tmp_path, **variables())
    for rank in (0, 1):
        assert f"accelerate on rank {rank} and npy:{rank}" in output
        assert f"Trainer on rank {rank}" in output


def test_accelerate_alone_on_two_ranks_that_share_a_device(two_ranks, tmp_path):
    schema = tmp_path / "acme.yaml"
    schema.write_text("schema_version: 1\nbackend: {name: acme, devices: 1}\nextends: numpy\n")
    generate(schema, tmp_path / "acme")
    script = SCRIPTS / "accelerate_ranks.py"
    output = two_ranks(tmp_path / "acme", script, **variables("acme"))
    assert all(f"accelerate on rank {rank} and acme:0" in output for rank in (0, 1))


def test_transformers_alone(python, tmp_path):
    script = f"""
import sys
sys.modules.update(accelerate=None, peft=None)
import torch_npy.adapters.huggingface
import transformers
sizes = dict(n_layer=1, n_head=1, n_embd=4, vocab_size=8, bos_token_id=0, eos_token_id=0)
transformers.GPT2Model(transformers.GPT2Config(**sizes)).save_pretrained({str(tmp_path)!r})
print("Training on", transformers.AutoModel.from_pretrained({str(tmp_path)!r}).npy().train().device)
"""
    assert "Training on npy:0" in python(NPY, "-c", script, **variables())
