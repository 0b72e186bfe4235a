"""Published models, downloaded by name, give the CPU's results with no fallback."""

import copy

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

pytestmark = pytest.mark.pretrained

GPT = "distilbert/distilgpt2"
TEXTS = ["The quick brown fox jumps over the lazy dog.", "A second device for PyTorch"]


@pytest.fixture
def gpt(transformers):
    return transformers.AutoModelForCausalLM.from_pretrained(GPT)


@pytest.fixture
def prompts(transformers):
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    return tokenizer(TEXTS, padding=True, return_tensors="pt")


def on(device, inputs):
    return {name: tensor.to(device) for name, tensor in inputs.items()}


def assert_logits_match(model, inputs):
    with torch.no_grad():
        expected = model(**inputs).logits
        actual = model.to("npy")(**on("npy", inputs)).logits
    assert actual.device.type == "npy"
    assert_close(actual.cpu(), expected, rtol=1e-4, atol=1e-4)


def test_distilgpt2_generates_the_same_tokens(gpt, prompts):
    options = {"max_new_tokens": 32, "do_sample": False, "pad_token_id": gpt.config.eos_token_id}
    expected = gpt.generate(**prompts, **options)
    actual = gpt.to("npy").generate(**on("npy", prompts), **options)
    assert actual.device.type == "npy"
    assert actual.tolist() == expected.tolist()
    assert gpt.lm_head.weight is gpt.transformer.wte.weight


def test_distilgpt2_takes_the_same_fine_tuning_step(gpt, prompts):
    labels = prompts["input_ids"].masked_fill(prompts["attention_mask"] == 0, -100)

    def device_loss(model):
        return model(**on("npy", {**prompts, "labels": labels})).loss

    def exact_loss(model):
        """The model's own loss casts to float32, in which the CPU misses this test's tolerance.

        With AVX2, its log_softmax over the vocabulary costs the gradients a digit.
        """
        logits = model(**prompts).logits
        return cross_entropy(logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten())

    def step(model, loss):
        # The model stays in evaluation mode, since each device draws its own dropout masks.
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
        before = loss(model)
        before.backward()
        optimizer.step()
        with torch.no_grad():
            after = loss(model)
        assert after < before
        assert model.lm_head.weight is model.transformer.wte.weight
        return before, after, {name: weight.grad for name, weight in model.named_parameters()}

    actual = step(copy.deepcopy(gpt).to("npy"), device_loss)
    expected = step(gpt.double(), exact_loss)
    assert_close(actual, expected, rtol=1e-4, atol=1e-4, check_device=False, check_dtype=False)


def test_bert(transformers):
    name = "google-bert/bert-base-uncased"
    inputs = transformers.AutoTokenizer.from_pretrained(name)(
        TEXTS, padding=True, return_tensors="pt"
    )
    assert_logits_match(transformers.AutoModelForMaskedLM.from_pretrained(name), inputs)


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_image_classifier(transformers, name):
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    assert_logits_match(model, {"pixel_values": torch.randn(1, 3, 224, 224)})
