"""What plain torch.compile fuses. check_compiled_programs.py has the harder cases."""

import pytest
import torch
import torch.nn.functional as F
from compiling import afresh, assert_eager_bits, assert_follows_cpu, compiled, kernels  # noqa: F401
from parity import DEVICE, module
from torch._inductor.utils import run_and_get_code
from torch.testing import assert_close

SPECIAL = torch.tensor([0.0, -0.0, 1e-30, 65504, -3e38, torch.inf, -torch.inf, torch.nan])


def test_a_norm_and_what_follows_it_are_one_kernel_whose_source_is_shown():
    def function(x, weight):
        normed = F.layer_norm(x, x.shape[-1:], weight)
        return (torch.sigmoid(normed * 1.5) * normed - x).tanh().abs() + 1

    x, weight = torch.randn(5, 2100), torch.randn(2100)
    with kernels() as counts:
        actual, (code,) = run_and_get_code(compiled(function), x.to(DEVICE), weight.to(DEVICE))
    assert_close(actual.cpu(), function(x, weight))
    assert counts == {"fused": 1}
    assert code.count("empty_strided(") == 1
    assert "// aten::tanh, from portable/pointwise.yaml:" in code and "return tanh(self);" in code


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_pointwise_operators_give_the_bits_of_eager_mode(dtype):
    def function(x, y, scale):
        z = F.gelu(x * 0.1 + y) / scale - F.silu(y).clamp(max=0.3)
        return torch.where(z > 0.1, z // 0.3, 1 - z**2), (z * 50).clamp(
            -300, 300
        ).nan_to_num().char()

    x = torch.cat([torch.randn(2000), SPECIAL]).to(dtype)
    inputs = x.view(4, -1), x[-502:], torch.tensor(1.001)
    assert set(assert_eager_bits(function, *inputs)) == {"fused"}


def test_one_graph_trains_at_every_size():
    def function(x, weight, bias):
        hidden = F.rms_norm(F.gelu(x @ weight + bias), weight.shape[1:], eps=1e-5)
        return torch.cat([hidden.log_softmax(-1), x[:, 1:] / x.size(0)], 1)

    optimized = compiled(function, dynamic=True)
    for rows, inner, width in [(3, 4, 5), (37, 6, 300)]:
        inputs = torch.randn(rows, inner), torch.randn(inner, width), torch.randn(width)
        with torch.compiler.set_stance("default" if rows == 3 else "fail_on_recompile"):
            assert_follows_cpu(function, *inputs, optimized=optimized, rtol=1e-4, atol=1e-4)


def test_writes_to_inputs_and_their_views():
    def function(x, y):
        before = x.flip(0) * 1
        x.mul_(2).sub_(x.mean(1, keepdim=True))
        x[1:, ::2] += y[:2, :2]
        x.diagonal().zero_()
        y.t()[0].neg_()
        y.copy_(y.roll(1, 1) + before)
        return before + x

    assert_follows_cpu(function, torch.randn(3, 4), torch.randn(3, 4))


def test_dropout_follows_the_seed_and_backward_has_its_mask():
    optimized = compiled(lambda x: F.dropout(x + 1, 0.25))
    x = torch.full((20_000,), 2.0, device=DEVICE, requires_grad=True)
    torch.manual_seed(1)
    with kernels() as counts:
        first = optimized(x)
    first.sum().backward()
    assert counts["fused"] == 1 and "native_dropout" not in counts
    assert_close(x.grad * 3, first.detach())
    assert abs(first.count_nonzero().item() - 15_000) < 300
    assert not torch.equal(optimized(x), first)
    torch.manual_seed(1)
    assert torch.equal(optimized(x), first)


def test_sanitize_sees_what_a_fused_kernel_reads():
    function, x = compiled(lambda x: x * 2 + 1), torch.ones(4, device=DEVICE)
    with module.sanitize(), kernels() as counts:
        function(x)
        x.add_(1)
        with module.Stream(), pytest.raises(module.RaceError, match="aten::add_") as raised:
            function(x)
    assert "\n    function, x = compiled(" in str(raised.value)
    assert counts["fused"] == 2
