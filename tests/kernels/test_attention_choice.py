"""Attention uses a fused operator only if the backend's entries make that the best choice."""

import os
import subprocess
import sys

import pytest
from backendgen._cli.generate import generate

FLASH = "_scaled_dot_product_flash_attention_for_cpu"
OVERRIDEABLE = "_scaled_dot_product_fused_attention_overrideable"
OWN_PRODUCT = "dispatch: {PrivateUse1: '(self[..., None] * mat2[:, None]).sum(2)'}"

PROGRAM = """
import torch
import torch_acme
from torch.nn.attention import SDPBackend

def attend(x):
    result = torch.nn.functional.scaled_dot_product_attention(x.requires_grad_(), x, x)
    return result.cpu(), torch.autograd.grad(result, x, result)[0].cpu()

for dtype in (torch.float32, torch.float64):
    x = torch.randn(2, 2, 3, 4, dtype=dtype)
    print(SDPBackend(torch._fused_sdp_choice(*[x.acme()] * 3)).name)
    torch.testing.assert_close(attend(x.acme()), attend(x))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entries", "choices"),
    [
        ([f"{FLASH}: {{dtypes: [float64]}}"], ["OVERRIDEABLE", "FLASH_ATTENTION"]),
        ([f"{FLASH}_backward: null", f"{OVERRIDEABLE}: null"], ["MATH", "MATH"]),
        (
            [f"bmm: {{kernel: null, expr: null, {OWN_PRODUCT}}}", "_safe_softmax: null"],
            ["MATH"] * 2,
        ),
    ],
)
def test_the_choice_follows_the_entries(entries, choices, tmp_path):
    header = "schema_version: 1\nbackend: {name: acme}\nextends: numpy\nfallback: error\nops:"
    (tmp_path / "acme.yaml").write_text("\n  ".join([header, *entries]))
    generate(tmp_path / "acme.yaml", tmp_path / "acme")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "acme")}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert printed.split() == choices
