"""torch.compile does not fuse away any kernel that owned/schema.yaml overrides."""

import warnings

import pytest
import torch
import torch.nn.functional as F
from compiling import afresh, assert_eager_bits, assert_follows_cpu, compiled, kernels  # noqa: F401
from parity import DEVICE, module, on_device
from torch.testing import assert_close
from torch_owned.driver.own import asked


def test_hand_written_kernels_stay_calls_in_the_dtypes_that_they_take():
    def function(x):
        return F.gelu(x @ x + x).softmax(1).sum(0) * 2

    asked.clear()
    assert_eager_bits(function, torch.randn(4, 4))
    assert asked == 2 * ["mm", "gelu", "softmax", "sum"]
    doubles = torch.randn(4, 4, dtype=torch.float64, device=DEVICE)
    with kernels() as counts:
        compiled(function)(doubles)
    assert set(counts) == {"fused", "addmm"}


def test_the_owners_launcher_and_formula_are_what_runs():
    result = on_device(compiled(lambda x: F.hardswish(F.layer_norm(x, (3,))) + 1), torch.ones(3))
    assert result.tolist() == [108] * 3


def test_a_custom_formula_fuses_with_its_neighbours_both_ways():
    x = torch.randn(50, device=DEVICE, requires_grad=True)
    weights = torch.randn(50, device=DEVICE)
    with kernels() as counts:
        result = compiled(lambda x: torch.ops.owned.scaled_tanh(x * 2, 3.0) + 1)(x)
        (gradient,) = torch.autograd.grad(result, x, weights)
    assert counts == {"fused": 2}
    assert_close((result, gradient), (3 * (2 * x).tanh() + 1, 6 * weights / (2 * x).cosh() ** 2))


def test_a_numpy_kernel_is_staged_and_counted_as_in_eager_mode():
    optimized, x = compiled(lambda x: (x + 1).cos() * 2), torch.zeros(3)
    before = module.staging_counts().get("aten::cos", 0)
    assert_close(optimized(x.to(DEVICE)).cpu(), (x + 1).cos() * 2)
    assert module.staging_counts()["aten::cos"] == before + 1
    with pytest.raises(NotImplementedError, match="aten::cos"):
        on_device(optimized, x)


def test_a_kernel_from_torch_library_counts_even_after_the_graph_was_cached():
    def run():
        torch.compiler.reset()
        return on_device(compiled(lambda x: x.sinh() + 1), torch.zeros(1)).item()

    assert run() == 1
    with torch.library._scoped_library("aten", "IMPL") as library:
        with warnings.catch_warnings(action="ignore"):
            library.impl("sinh", lambda x: x + 41, "PrivateUse1", allow_override=True)
        assert run() == 42
