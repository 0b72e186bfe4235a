"""Run a function under plain torch.compile, and count the kernels that serve it."""

import contextlib
from collections import Counter

import pytest
import torch
from parity import DEVICE, module, nothing_staged, on_device
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def afresh(tmp_path, monkeypatch):
    # A graph from an earlier run's cache would not test this code.
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()


@contextlib.contextmanager
def kernels():
    """Yield a counter of the block's device kernel calls by operator, or under "fused"."""
    counts, before = Counter(), Counter(module.device_kernel_counts())
    with nothing_staged():
        yield counts
    for name, count in (Counter(module.device_kernel_counts()) - before).items():
        counts[name.partition("::")[2].replace("fused_kernel", "fused")] = count


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, **options)


def assert_eager_bits(function, *inputs, **options):
    """Assert that the compiled call equals the eager one exactly, and return its kernel counts."""
    inputs = [each.to(DEVICE) if torch.is_tensor(each) else each for each in inputs]
    with kernels() as counts:
        actual = compiled(function, **options)(*inputs)
    assert_close(actual, function(*inputs), rtol=0, atol=0, equal_nan=True)
    return counts


def assert_follows_cpu(function, *inputs, optimized=None, **tolerances):
    """Compare the results, the inputs afterwards, and the gradients of all floating inputs."""

    def whole(function):
        def run(*given):
            leaves = [each.clone().requires_grad_(each.is_floating_point()) for each in given]
            copies = [each.clone() for each in leaves]
            result = function(*copies)
            weights = torch.linspace(0.5, 1.5, result.numel()).view(result.shape).to(result)
            wanted = [each for each in leaves if each.requires_grad]
            return result, copies, torch.autograd.grad(result, wanted, weights)

        return run

    actual = on_device(whole(optimized or compiled(function)), *inputs)
    assert_close(actual, whole(function)(*inputs), equal_nan=True, **tolerances)
