"""Run one call on the CPU and on the device, with no fallback, and compare."""

import tracemalloc

import pytest
import torch
import torch_npy  # noqa: F401
from torch.utils._pytree import tree_map_only


def on_device(function, *args, **kwargs):
    args, kwargs = tree_map_only(torch.Tensor, lambda t: t.to("npy"), (args, kwargs))
    with torch.npy.fallback("error"):
        result = function(*args, **kwargs)
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, result)


def assert_matches_cpu(function, *args, **kwargs):
    # The device goes first, since `function` may write to its arguments.
    actual = on_device(function, *args, **kwargs)
    expected = function(*args, **kwargs)
    torch.testing.assert_close(actual, expected, equal_nan=True)
    return actual, expected


def temporaries(function, *args, **kwargs):
    """The peak memory, in bytes, of the NumPy temporaries of a call on the device."""
    args, kwargs = tree_map_only(torch.Tensor, lambda t: t.to("npy"), (args, kwargs))
    with torch.npy.fallback("error"):
        # The first call imports what the operator needs.
        function(*args, **kwargs)
        tracemalloc.start()
        try:
            function(*args, **kwargs)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def assert_both_refuse(message, function, *args):
    with pytest.raises(RuntimeError, match=message):
        on_device(function, *args)
    with pytest.raises(RuntimeError, match=message):
        function(*args)


def changed_since_2_13(changed, what):
    """Expect a failure if this release's CPU differs from 2.13's, which the kernels follow."""
    return pytest.mark.xfail(bool(changed), reason=f"this release's CPU {what}", strict=True)
