"""Fake tensors, subclasses, torch.cond and aot_eager on the reference backend."""

import pytest
import torch
import torch.nn.functional as F
import torch_npy  # noqa: F401
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def test_fake_tensors_carry_the_device_and_its_index():
    real = torch.ones(2, 4, device="npy:1")
    with FakeTensorMode() as mode:
        x = mode.from_tensor(real)
        result = (x.fused_rms_norm().swiglu(x) @ x.t() + torch.tensor(1.0)).sum()
        assert isinstance(result, FakeTensor) and result.is_npy
        assert result.device == real.device
        assert result.npy(0).device.index == 0
        with torch.npy.device(1):
            assert torch.empty(1, device="npy").device == real.device
        with pytest.raises(RuntimeError, match=r"different devices|same device"):
            x.swiglu(x.npy(0))


class Elsewhere(torch.Tensor):
    """A wrapper subclass that holds a CPU tensor, and reports its own device."""

    @staticmethod
    def __new__(cls, inner):
        return torch.Tensor._make_wrapper_subclass(
            cls, inner.shape, dtype=inner.dtype, device="npy:0", dispatch_device=True
        )

    def __init__(self, inner):
        self.inner = inner

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        if op is torch.ops.prim.device.default:
            return torch.device("npy:1")
        return cls(op(*(getattr(each, "inner", each) for each in args), **(kwargs or {})))


class Relabelled(torch.Tensor):
    @property
    def device(self):
        return torch.device("npy:1")


def test_subclasses_that_override_the_device():
    values = torch.randn(3)
    result = Elsewhere(values).swiglu(Elsewhere(values) + 1)
    assert result.device == torch.device("npy:1") and result.is_npy
    assert_close(result.inner, F.silu(values) * (values + 1))

    relabelled = values.npy(0).as_subclass(Relabelled).swiglu(values.npy(0))
    assert relabelled.device == torch.device("npy:1")
    assert_close(relabelled.as_subclass(torch.Tensor).cpu(), F.silu(values) * values)


@pytest.mark.parametrize("sign", [1, -1])
def test_cond_takes_the_branch_and_its_gradient(sign):
    def run(device):
        x = (sign * torch.tensor([1.0, 2.0])).to(device).requires_grad_()
        result = torch.cond(x.sum() > 0, lambda x: x.swiglu(x), torch.cos, (x,))
        return result.cpu(), torch.autograd.grad(result.sum(), x)[0].cpu()

    x = (sign * torch.tensor([1.0, 2.0])).requires_grad_()
    expected = F.silu(x) * x if sign > 0 else x.cos()
    assert_close(run("npy:1"), (expected, torch.autograd.grad(expected.sum(), x)[0]))


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, as_view):
        return x.view_as(x) if as_view else x

    @staticmethod
    def backward(ctx, grad):
        return 3 * grad, None


@pytest.mark.parametrize("as_view", [False, True])
def test_a_function_that_aliases_its_input_keeps_its_backward(as_view):
    x = torch.ones(2, device="npy", requires_grad=True)
    compiled = torch.compile(
        lambda x: Triple.apply(x, as_view), backend="aot_eager", fullgraph=True
    )
    compiled(x).sum().backward()
    assert x.grad.tolist() == [3, 3]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("present", [(), ("weight",), ("bias",), ("weight", "bias")])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_layer_norm_gives_each_gradient_its_parameter_s_dtype(dtype, present, compiled):
    def layer_norm(x, **parameters):
        return F.layer_norm(x, (8,), **parameters)

    def gradients(function, device, input_dtype):
        inputs = {name: values[name].to(device) for name in present}
        inputs["x"] = values["x"].to(device, input_dtype)
        leaves = [each.requires_grad_() for each in inputs.values()]
        result = function(**inputs)
        assert result.dtype == input_dtype
        return [each.cpu() for each in torch.autograd.grad(result, leaves, upstream.to(result))]

    torch.manual_seed(0)
    values = {"x": torch.randn(64, 8).to(dtype), "weight": torch.randn(8), "bias": torch.randn(8)}
    upstream = torch.randn(64, 8).to(dtype)
    ours = (
        torch.compile(layer_norm, backend="aot_eager", fullgraph=True) if compiled else layer_norm
    )
    with torch.npy.fallback("error"):
        actual = gradients(ours, "npy", dtype)
    *of_parameters, of_input = gradients(layer_norm, "cpu", torch.float32)
    # Each dtype has its own tolerance, so a float32 gradient that was rounded on the way fails.
    assert_close(actual, [*of_parameters, of_input.to(dtype)])
