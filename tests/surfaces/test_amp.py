"""torch.autocast with CUDA's policies, and GradScaler, on the reference backend."""

import pytest
import torch
import torch.nn.functional as F
import torch_npy  # noqa: F401
from torch.testing import assert_close

LOW = "the autocast dtype"

# What is called on a float32 and a low-precision matrix, and the dtype that CUDA's list gives it.
POLICIES = {
    "mm": (lambda full, low: full @ full, LOW),
    "linear": (lambda full, low: F.linear(low, full, full[0]), LOW),
    "conv": (lambda full, low: F.conv1d(full[None], full[..., None]), LOW),
    "attention": (lambda full, low: F.scaled_dot_product_attention(full, low, full), LOW),
    "exp": (lambda full, low: low.exp(), torch.float32),
    "layer_norm": (lambda full, low: F.layer_norm(low, (4,)), torch.float32),
    "mse_loss": (lambda full, low: F.mse_loss(low, low), torch.float32),
    "softmax": (lambda full, low: low.softmax(0), torch.float32),
    "sum": (lambda full, low: low.sum(), torch.float32),
    "sum, dtype given": (lambda full, low: low.sum(dtype=low.dtype), LOW),
    "norm": (lambda full, low: torch.ops.aten.norm.Scalar(low, 2), torch.float32),
    "dot, mixed": (lambda full, low: full[0].dot(low[0]), torch.float32),
    "dot, low": (lambda full, low: low[0].dot(low[0]), LOW),
    "no policy": (lambda full, low: low.relu(), LOW),
    "float64": (lambda full, low: full.double() @ full.double(), torch.float64),
    "cpu": (lambda full, low: full.cpu() @ full.cpu(), torch.float32),
    "fused_rms_norm": (lambda full, low: low.fused_rms_norm(), torch.float32),
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("case", POLICIES)
def test_each_policy_gives_its_dtype(case, dtype):
    call, expected = POLICIES[case]
    full = torch.randn(4, 4, device="npy")
    with torch.autocast("npy", dtype):
        assert call(full, full.to(dtype)).dtype == (dtype if expected is LOW else expected)


def test_the_operands_are_cast_and_gradients_come_back_in_float32():
    x = torch.tensor([[1.001, -1.0]], device="npy", requires_grad=True)
    ones = torch.ones(2, 1, device="npy")
    with torch.autocast("npy", torch.bfloat16):
        result = x @ ones
        with torch.autocast("npy", enabled=False):
            assert (x @ ones).item() > 0
    assert result.item() == 0
    result.backward()
    assert_close(x.grad, torch.ones_like(x))


def test_binary_cross_entropy_is_banned_as_on_cuda():
    x = torch.full((2,), 0.5, device="npy")
    with torch.autocast("npy"), pytest.raises(RuntimeError, match="autocast"):
        F.binary_cross_entropy(x, x)


@pytest.mark.parametrize("options", [{}, {"foreach": True}, {"fused": True}])
def test_grad_scaler_skips_an_overflowed_step_and_then_grows(options):
    weight = torch.nn.Parameter(torch.ones(1, 2, device="npy:1"))
    optimizer = torch.optim.SGD([weight], lr=0.25, **options)
    scaler = torch.amp.GradScaler("npy", init_scale=2.0**16, growth_interval=2)
    history = []
    with torch.npy.fallback("error"):
        for _ in range(3):
            optimizer.zero_grad()
            with torch.autocast("npy", torch.float16):
                loss = F.linear(torch.ones(1, 2, device="npy:1"), weight).sum()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            history.append((weight[0, 0].item(), scaler.get_scale()))
    # 2**16 is just beyond float16.
    assert history == [(1.0, 2.0**15), (0.75, 2.0**15), (0.5, 2.0**16)]


def test_the_spellings_of_torch_cuda_amp():
    from torch.npy.amp import GradScaler, autocast, custom_bwd, custom_fwd

    seen = []

    class Product(torch.autograd.Function):
        @staticmethod
        @custom_fwd
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @custom_bwd
        def backward(ctx, grad):
            seen.append((grad.float() @ grad.float()).dtype)
            return grad

    class Exact(Product):
        forward = staticmethod(custom_fwd(cast_inputs=torch.float32)(lambda ctx, x: x @ x))

    x = torch.ones(2, 2, device="npy", requires_grad=True)
    with autocast(dtype=torch.bfloat16):
        low, exact = Product.apply(x), Exact.apply(x.bfloat16())
        assert torch.npy.amp.autocast(False)(torch.mm)(x, x).dtype == torch.float32
    assert (low.dtype, exact.dtype) == (torch.bfloat16, torch.float32)
    assert autocast()(torch.mm)(x, x).dtype == torch.float16
    GradScaler(4.0).scale(low.sum()).backward()
    assert seen == [torch.bfloat16] and x.grad.tolist() == [[4, 4], [4, 4]]
