import ast
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "finetune.py"


@pytest.mark.pretrained
def test_a_resumed_run_reaches_the_same_loss(run_python, tmp_path):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    tokenizer.save_pretrained(tmp_path)
    config = transformers.GPT2Config(n_layer=1, n_head=2, n_embd=16, resid_pdrop=0.3)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)

    output = run_python(EXAMPLE, "--model", tmp_path, "--steps", 6).stdout
    assert output.count("Trained on npy:0 in bf16") == 2
    first, second = (ast.literal_eval(line.partition(": ")[2]) for line in output.splitlines()[-2:])
    assert first == second and len(set(first)) == 6
