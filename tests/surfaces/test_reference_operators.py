"""The fused operators of schemas/npy.yaml, against PyTorch's own on the CPU."""

import pytest
import torch
import torch.nn.functional as F
import torch_npy
from torch.testing import assert_close

CASES = {
    "rms_norm": (
        lambda x, weight: torch_npy.nn.FusedRMSNorm(eps=0.01)(x, weight),
        lambda x, weight: F.rms_norm(x, (8,), weight, 0.01),
    ),
    "swiglu": (lambda gate, up: gate.swiglu(up), lambda gate, up: F.silu(gate) * up),
}


def with_gradients(function, inputs):
    inputs = [each.requires_grad_() for each in inputs]
    result = function(*inputs)
    upstream = torch.linspace(-1, 2, result.numel()).reshape(result.shape).to(result)
    return [each.cpu() for each in (result, *torch.autograd.grad(result, inputs, upstream))]


@pytest.mark.parametrize("device", ["npy:1", "cpu"])
@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients(case, device):
    fused, reference = CASES[case]
    inputs = [torch.randn(8, 3, dtype=torch.float64).t(), torch.randn(8, dtype=torch.float64)]
    with torch.npy.fallback("error"):
        actual = with_gradients(fused, [each.to(device, copy=True) for each in inputs])
    assert_close(actual, with_gradients(reference, inputs))


def test_rms_norm_does_not_overflow_in_float16():
    fused, reference = CASES["rms_norm"]
    inputs = [(1000 * torch.linspace(-1, 3, 8)).half(), torch.ones(8).half()]
    actual = with_gradients(fused, [each.npy() for each in inputs])
    expected = with_gradients(reference, [each.float() for each in inputs])
    assert_close(actual, [each.half() for each in expected], rtol=5e-3, atol=1e-6)


@pytest.mark.parametrize("op", [torch_npy.ops.fused_rms_norm, torch_npy.ops.swiglu])
def test_opcheck_with_gradients(op):
    # On the CPU, because PyTorch's check of the autograd registration knows no other device.
    inputs = (torch.randn(2, 4, requires_grad=True), torch.randn(4, requires_grad=True))
    assert set(torch.library.opcheck(op, inputs).values()) == {"SUCCESS"}
