"""Small random models of other architectures give the CPU's results and gradients."""

import copy

import pytest
import torch
from torch.testing import assert_close

pytestmark = pytest.mark.pretrained

SMALL = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "vocab_size": 50,
}
DECODER = {**SMALL, "num_key_value_heads": 2}
SEQUENCE_TO_SEQUENCE = {
    "d_model": 16,
    "vocab_size": 50,
    "pad_token_id": 0,
    **{
        f"{half}_{name}": value
        for half in ("encoder", "decoder")
        for name, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
    },
}
STAGES = {"depths": [2, 2], "image_size": 32}

ARCHITECTURES = {
    "llama": (DECODER, ["text"]),
    "mixtral": (DECODER, ["text"]),
    "gemma2": ({**DECODER, "head_dim": 4, "sliding_window": 3}, ["text"]),
    "bloom": (SMALL, ["text"]),
    "deberta-v2": ({**SMALL, "relative_attention": True, "pos_att_type": "p2c|c2p"}, ["text"]),
    "mamba": (SMALL, ["text"]),
    "t5": ({"d_model": 16, "d_ff": 32, "d_kv": 4, "num_layers": 2}, ["text", "decoder"]),
    "bart": (SEQUENCE_TO_SEQUENCE, ["text", "decoder"]),
    "whisper": ({**SEQUENCE_TO_SEQUENCE, "max_source_positions": 8}, ["spectrum", "decoder"]),
    "wav2vec2": ({**SMALL, "conv_dim": [8] * 7, "num_conv_pos_embedding_groups": 2}, ["sound"]),
    "convnext": ({**STAGES, "num_stages": 2, "hidden_sizes": [8, 16]}, ["image"]),
    "swin": ({**STAGES, "embed_dim": 8, "num_heads": [2, 2], "window_size": 2}, ["image"]),
    "dinov2": ({**SMALL, "image_size": 48, "patch_size": 8}, ["image"]),
}


def make_inputs(kinds):
    tokens = torch.randint(3, 50, (2, 7))
    mask = (torch.arange(7) < torch.tensor([[7], [5]])).long()
    available = {
        "text": {"input_ids": tokens, "attention_mask": mask},
        "decoder": {"decoder_input_ids": tokens[:, :4]},
        "spectrum": {"input_features": torch.randn(2, 80, 16)},
        "sound": {"input_values": torch.randn(2, 2000)},
        "image": {"pixel_values": torch.randn(2, 3, 32, 32)},
    }
    return {name: tensor for kind in kinds for name, tensor in available[kind].items()}


def forward_and_backward(model, inputs, device):
    inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
    states = model.to(device)(**inputs).last_hidden_state
    states.backward(torch.arange(states.numel()).cos().view_as(states).to(device) / states.numel())
    return states, {name: weight.grad for name, weight in model.named_parameters()}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architecture(transformers, name):
    options, kinds = ARCHITECTURES[name]
    config = transformers.AutoConfig.for_model(name, **options)
    model, inputs = transformers.AutoModel.from_config(config).eval(), make_inputs(kinds)
    actual = forward_and_backward(copy.deepcopy(model), inputs, "npy")
    expected = forward_and_backward(model, inputs, "cpu")
    assert_close(actual, expected, rtol=1e-4, atol=1e-5, check_device=False)
