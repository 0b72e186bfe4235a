"""Models of transformers train and generate with nothing staged."""

import copy
import functools

import pytest
import torch
import transformers
from parity import DEVICE, module, nothing_staged
from torch.testing import assert_close

SMALL = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
TEXT = {**SMALL, "vocab_size": 64, "bos_token_id": 1, "eos_token_id": 2}
MODELS = {
    "llama": ("CausalLM", {**TEXT, "num_key_value_heads": 2}),
    "gpt2": ("CausalLM", TEXT),
    "bert": ("MaskedLM", TEXT),
    "vit": ("ImageClassification", {**SMALL, "image_size": 32, "patch_size": 8}),
    "resnet": ("ImageClassification", {"hidden_sizes": [16, 32], "depths": [1, 1]}),
}
STEPS = 8


@pytest.fixture(autouse=True)
def on_the_device_alone():
    torch.manual_seed(0)
    with nothing_staged():
        yield


def build(name):
    task, options = MODELS[name]
    config = transformers.AutoConfig.for_model(name, **options)
    return getattr(transformers, f"AutoModelFor{task}").from_config(config)


def batch_for(name):
    if MODELS[name][0] == "ImageClassification":
        return {"pixel_values": torch.randn(4, 3, 32, 32), "labels": torch.tensor([0, 1, 1, 0])}
    tokens = torch.randint(3, 64, (4, 12))
    mask = (torch.arange(12) < torch.tensor([[12], [9], [12], [5]])).long()
    return {"input_ids": tokens, "attention_mask": mask, "labels": tokens.where(mask == 1, -100)}


def without_dropout(model):
    """Turn dropout off, since devices draw different masks, but leave batch norm in training."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train()
    return model


def train(model, batch, device, half=False, wrap=lambda model: model, **options):
    model = wrap(copy.deepcopy(model).to(device))
    batch = {key: tensor.to(device) for key, tensor in batch.items()}
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, **options)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=half):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses)


@pytest.mark.parametrize("name", MODELS)
def test_training_follows_the_cpu(name):
    model, batch = without_dropout(build(name)), batch_for(name)
    expected = train(model, batch, "cpu")
    assert expected[-1] < expected[0]
    assert_close(train(model, batch, DEVICE), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("options", [{"foreach": False}, {"fused": True}], ids=["loop", "fused"])
def test_the_other_forms_of_adamw(options):
    model, batch = build("llama"), batch_for("llama")
    expected = train(model, batch, "cpu", **options)
    assert_close(train(model, batch, DEVICE, **options), expected, rtol=1e-4, atol=1e-5)


def test_compiled_training_follows_the_cpu(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    model, batch = build("llama"), batch_for("llama")
    actual = train(model, batch, DEVICE, wrap=functools.partial(torch.compile, fullgraph=True))
    assert_close(actual, train(model, batch, "cpu"), rtol=1e-4, atol=1e-5)
    assert module.device_kernel_counts()[f"{DEVICE}_compiled::fused_kernel"] > 10 * STEPS


def test_training_under_autocast():
    model, batch = build("llama"), batch_for("llama")
    expected = train(model, batch, "cpu", half=True)
    assert_close(train(model, batch, DEVICE, half=True), expected, rtol=1e-2, atol=0)


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_training_with_dropout_learns(name):
    losses = train(build(name).train(), batch_for(name), DEVICE)
    assert losses[-1] < losses[0] - 0.1


def generate(model, device, **options):
    prompts = torch.tensor([[0, 0, 5, 9], [7, 3, 11, 4]]).to(device)
    options |= {"min_new_tokens": 12, "max_new_tokens": 12, "pad_token_id": 0}
    return model.to(device).generate(prompts, attention_mask=prompts != 0, **options).tolist()


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_search_gives_the_tokens_of_the_cpu(name, beams):
    model = build(name).eval()
    options = {"do_sample": False, "num_beams": beams, "repetition_penalty": 1.2}
    assert generate(model, DEVICE, **options) == generate(model, "cpu", **options)


@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_sampling_follows_the_seed(name):
    model = build(name).eval()

    def sample(seed, top_k=20):
        torch.manual_seed(seed)
        return generate(model, DEVICE, do_sample=True, top_k=top_k, top_p=0.9, temperature=0.8)

    assert sample(1) == sample(1) != sample(2)
    assert sample(3, top_k=1) == generate(model, "cpu", do_sample=False)


def test_distilgpt2_gives_the_greedy_tokens_of_the_cpu():
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    prompt = transformers.AutoTokenizer.from_pretrained(name)("The quick fox", return_tensors="pt")
    options = {"max_new_tokens": 32, "do_sample": False, "pad_token_id": 0}
    expected = model.generate(**prompt, **options)
    actual = model.to(DEVICE).generate(**prompt.to(DEVICE), **options)
    assert actual.device.type == DEVICE
    assert actual.tolist() == expected.tolist()
