"""Run by pytest, in a process of its own. The libraries are imported before the adapter."""

import importlib
import os

import accelerate
import peft
import pytest
import torch
import transformers
from huggingface_models import TOKENS, new_model, train
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, pipeline

NAME = os.environ["BACKEND"]
importlib.import_module(f"torch_{NAME}.adapters.huggingface")
FIRST, SECOND = f"{NAME}:0", f"{NAME}:1"
SPLIT = {
    "model.embed_tokens": 0,
    "model.rotary_emb": 0,
    "model.layers.0": SECOND,
    "model.layers.1": "cpu",
    "model.norm": 1,
    "lm_head": FIRST,
}


@pytest.fixture(autouse=True)
def fresh_accelerate():
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    new_model().save_pretrained(folder)
    return folder


def logits(model):
    with torch.no_grad():
        return model(TOKENS.to(model.device)).logits.cpu()


def places(model):
    return {str(parameter.device) for parameter in model.parameters()}


def test_a_default_trainer_has_the_cpus_losses(saved, tmp_path):
    expected = train(AutoModelForCausalLM.from_pretrained(saved), tmp_path, use_cpu=True)
    assert expected.outputs == {("cpu", torch.float32)}
    expected_loss = expected.trainer.evaluate()["eval_loss"]
    run = train(AutoModelForCausalLM.from_pretrained(saved), tmp_path)
    assert run.outputs == {(FIRST, torch.float32)} and run.trainer.args.n_gpu == 1
    assert run.losses == pytest.approx(expected.losses, rel=1e-5) and len(run.losses) == 6
    assert run.trainer.evaluate()["eval_loss"] == pytest.approx(expected_loss, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "dtype"),
    [({}, torch.float32), ({"bf16": True}, torch.bfloat16), ({"fp16": True}, torch.float16)],
)
def test_a_resumed_run_with_dropout_has_the_same_losses(tmp_path, options, dtype):
    run = train(new_model(0.5), tmp_path / "whole", **options)
    assert run.outputs == {(FIRST, dtype)} and run.losses[-1] < run.losses[0]
    if dtype == torch.float16:
        assert run.trainer.accelerator.scaler.get_scale() > 1
    half = tmp_path / "whole" / "checkpoint-3"
    assert train(new_model(0.5), tmp_path / "rest", half, **options).losses == run.losses


def test_resuming_without_the_devices_random_state_warns(tmp_path):
    run = train(new_model(0.5), tmp_path / "whole")
    half = tmp_path / "whole" / "checkpoint-3"
    (half / f"{NAME}_rng_state_0.pth").unlink()
    with pytest.warns(UserWarning, match="random numbers, such as dropout's, will differ"):
        assert train(new_model(0.5), tmp_path / "rest", half).losses != run.losses


@pytest.mark.parametrize(("cpu", "device"), [(True, "cpu"), (False, NAME)])
def test_accelerates_device(cpu, device):
    accelerator = accelerate.Accelerator(cpu=cpu)
    assert accelerator.prepare(torch.nn.Linear(1, 1)).weight.device.type == device


def test_accelerate_saves_the_random_state(tmp_path):
    accelerator = accelerate.Accelerator()
    accelerator.save_state(tmp_path)
    expected = torch.rand(4, device=NAME)
    accelerator.load_state(tmp_path)
    assert torch.equal(torch.rand(4, device=NAME), expected)


@pytest.mark.parametrize(
    ("device_map", "expected"),
    [
        (None, {"cpu"}),
        ("cpu", {"cpu"}),
        (NAME, {FIRST}),
        (SECOND, {SECOND}),
        (1, {SECOND}),
        # Layers that are kept on the CPU are "meta" between their calls.
        (SPLIT, {FIRST, SECOND, "meta"}),
    ],
)
def test_device_map(saved, device_map, expected):
    model = AutoModelForCausalLM.from_pretrained(saved, device_map=device_map)
    assert places(model) == expected
    torch.testing.assert_close(logits(model), logits(new_model()))


def test_an_automatic_device_map_fills_the_devices_in_turn(saved):
    assert places(AutoModelForCausalLM.from_pretrained(saved, device_map="auto")) <= {FIRST, SECOND}
    memory = {0: 24_000, 1: 100_000}
    model = AutoModelForCausalLM.from_pretrained(saved, device_map="auto", max_memory=memory)
    assert places(model) == {FIRST, SECOND}
    torch.testing.assert_close(logits(model), logits(new_model()))


def test_an_automatic_device_map_warns_of_a_device_of_unknown_size(saved, monkeypatch):
    def unknown(device):
        raise NotImplementedError("Set backend.capacity.")

    monkeypatch.setattr(torch.accelerator, "get_memory_info", unknown)
    with pytest.warns(UserWarning, match=f"puts nothing on {NAME}. Set backend.capacity"):
        assert places(AutoModelForCausalLM.from_pretrained(saved, device_map="auto")) == {"cpu"}


def test_accelerate_loads_and_dispatches(saved):
    model = accelerate.load_checkpoint_and_dispatch(new_model(), str(saved), device_map=SPLIT)
    assert places(model) == {FIRST, SECOND, "meta"}
    torch.testing.assert_close(logits(model), logits(new_model()))


@pytest.fixture(scope="module")
def tokenizer():
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({f"w{index}": index for index in range(40)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, FIRST),
        ({"device": 1}, SECOND),
        ({"device": SECOND}, SECOND),
        ({"device": -1}, "cpu"),
        ({"device_map": SECOND}, SECOND),
        ({"device_map": SPLIT}, FIRST),
    ],
)
def test_a_pipeline(saved, tokenizer, options, expected):
    def load(**options):
        return pipeline("text-generation", str(saved), tokenizer=tokenizer, **options)

    generator, reference = load(**options), load(device="cpu")
    assert str(generator.device) == str(generator.model.device) == expected
    greedy = {"max_new_tokens": 4, "do_sample": False}
    assert generator("w3 w7", **greedy) == reference("w3 w7", **greedy)


@pytest.mark.parametrize(
    ("device", "expected"),
    [(NAME, FIRST), (SECOND, SECOND), (torch.device(SECOND), SECOND), (1, SECOND), ("cpu", "cpu")],
)
def test_safetensors(saved, device, expected):
    weight = new_model().lm_head.weight
    with safe_open(saved / "model.safetensors", "pt", device) as file:
        assert isinstance(file, safe_open)
        opened = file.get_tensor("lm_head.weight")
    for loaded in (opened, load_file(saved / "model.safetensors", device)["lm_head.weight"]):
        assert str(loaded.device) == expected and torch.equal(loaded.cpu(), weight)


def with_lora(model):
    return peft.get_peft_model(model, peft.LoraConfig(init_lora_weights=False))


@pytest.mark.parametrize("device", ["cpu", SECOND])
def test_peft_loads_adapters(saved, tmp_path, device):
    tuned = with_lora(new_model())
    tuned.save_pretrained(tmp_path)
    assert not torch.allclose(logits(tuned), logits(new_model()), atol=1e-3)

    def base():
        return AutoModelForCausalLM.from_pretrained(saved, device_map=device)

    first, second, third = (
        peft.PeftModel.from_pretrained(base(), tmp_path),
        with_lora(base()),
        base(),
    )
    second.load_adapter(tmp_path, "loaded")
    second.set_adapter("loaded")
    third.load_adapter(str(tmp_path))
    for model in (first, second, third):
        assert places(model) == {device}
        torch.testing.assert_close(logits(model), logits(tuned))


def test_peft_trains_and_resumes(tmp_path):
    run = train(with_lora(new_model(0.5)), tmp_path / "whole")
    resumed = train(with_lora(new_model(0.5)), tmp_path / "rest", tmp_path / "whole/checkpoint-3")
    assert resumed.outputs == {(FIRST, torch.float32)} and resumed.losses == run.losses
